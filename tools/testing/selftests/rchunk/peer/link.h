/* SPDX-License-Identifier: GPL-2.0-only */
/* The peer's end of an RDMA connection. It knows nothing of RPC-over-RDMA. */
#ifndef PEER_LINK_H
#define PEER_LINK_H

#include <rdma/rdma_cma.h>

#include "bytes.h"

extern bool on_iwarp;
extern struct sockaddr_storage local_address;

struct link_options {
	struct bytes private_data;
	u32 receive_size;		/* a longer Send breaks the link */
	bool no_receives;		/* and have the other end retry for ever */
	bool no_reads;			/* offer to serve none */
	bool no_handshake;		/* ask to connect, and then say no more */
};

struct segment {
	u32 handle;
	u32 len;
	u64 offset;
};

struct arrival {
	struct arrival *next;
	struct bytes bytes;
	u32 invalidated;		/* the handle, or 0; siw does not tell user space */
};

struct link {
	struct link *next;
	struct link_options options;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *local;		/* Receive buffers, then staging */
	struct ibv_mr *window;		/* what link_lend() hands out */
	struct ibv_mr *mrs[4];
	struct ibv_mw *mws[4];
	u32 nr_keys;
	u32 staged;
	u32 lent;
	u32 pending;			/* on the send queue */

	bool resolved;
	bool established;
	bool ended;			/* by an event of rdma_cm */
	bool refused;
	bool failed_work;		/* on the send queue */
	const char *broken;		/* the first sign of that, or NULL */
	struct rdma_conn_param asked;	/* by the end that connected */
	struct bytes private_data;	/* from the other end */
	struct arrival *inbox;
	struct arrival **inbox_end;
};

struct port;

bool open_device(const char *address);
bool poll_links(void);

/* How often rxe has found no Receive for a Send, which rchunk lets its peers try again. */
u32 rnr_naks(void);
void describe_links(void);
void close_links(void);

struct port *port_open(struct sockaddr_storage *address);
bool port_has_request(const struct port *port);
struct link *link_accept(struct port *port, const struct link_options *options);

/* The link may come back refused. */
struct link *link_connect(const struct sockaddr_storage *address,
			  const struct link_options *options);
void link_disconnect(struct link *link);

/* Guarded memory that the other end can read and write. Its offset is its address. */
struct segment link_lend(struct link *link, u32 len);
struct bytes segment_memory(const struct segment *segment);

/* The same under a handle of its own, which either end can invalidate. */
struct segment link_lend_alone(struct link *link, u32 len);
void link_revoke_all(struct link *link);

/* These do not wait for their completion, and may break the link. */
void link_send(struct link *link, struct bytes bytes);
void link_send_invalidating(struct link *link, struct bytes bytes, u32 handle);
void link_write(struct link *link, const struct segment *to, struct bytes bytes);

/* Wait for all that was posted. False if any of it failed, or the link broke. */
bool link_flush(struct link *link);

/* The result has no data if the Read failed. */
struct bytes link_read(struct link *link, const struct segment *from);

/* Returns the memory, cleared, in which the bytes will land. */
struct bytes link_start_read(struct link *link, const struct segment *from);
struct arrival *link_receive(struct link *link);

#endif
