/* SPDX-License-Identifier: GPL-2.0-only */
/* An RPC-over-RDMA endpoint that has one message under way, with thresholds of 1 KiB. */
#ifndef _NFS_ENDPOINT_H
#define _NFS_ENDPOINT_H

#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdint.h>

#define THRESHOLD	1024
#define MAX_DATA	8192

enum { RDMA_MSG, RDMA_NOMSG };

struct endpoint {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct {
		uint32_t in[THRESHOLD / 4], out[THRESHOLD / 4], data[MAX_DATA / 4];
	} memory;
};

static inline struct rdma_cm_id *resolve(const char *host, const char *port, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *info;
	struct ibv_qp_init_attr attr = { .cap = { 2, 2, 1, 1 }, .sq_sig_all = 1 };
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(host, port, &hints, &info) || rdma_create_ep(&id, info, NULL, &attr))
		err(1, "%s port %s", host, port);
	rdma_freeaddrinfo(info);
	return id;
}

static inline void post_receive(struct endpoint *end)
{
	if (rdma_post_recv(end->id, NULL, end->memory.in, THRESHOLD, end->mr))
		err(1, "posting a Receive");
}

static inline void open_endpoint(struct endpoint *end, struct rdma_cm_id *id)
{
	end->id = id;
	end->mr = rdma_reg_write(id, &end->memory, sizeof(end->memory));
	if (!end->mr)
		err(1, "registering");
	post_receive(end);
}

/* Returns the length of the next message. */
static inline size_t receive(struct endpoint *end)
{
	struct ibv_wc wc;

	if (rdma_get_recv_comp(end->id, &wc) != 1 || wc.status)
		errx(1, "the connection has ended");
	return wc.byte_len;
}

static inline void await_posted(struct endpoint *end, int refused)
{
	struct ibv_wc wc;

	if (refused || rdma_get_send_comp(end->id, &wc) != 1 || wc.status)
		errx(1, "a Send or a Write failed");
}

static inline void send_out(struct endpoint *end, size_t len)
{
	await_posted(end, rdma_post_send(end->id, NULL, end->memory.out, len, end->mr, 0));
}

/* Encode @count words at @to, and return where the next goes. */
static inline uint32_t *put_words(uint32_t *to, const uint32_t *words, size_t count)
{
	while (count--)
		*to++ = htonl(*words++);
	return to;
}

#define PUT(to, ...) \
	put_words(to, (uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }) / 4)

#endif /* _NFS_ENDPOINT_H */
