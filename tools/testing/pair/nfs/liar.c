// SPDX-License-Identifier: GPL-2.0-only
/*
 * liar ADDRESS PORT
 *
 * A faulty NFSv3 server for one connection. It passes inline calls to the local nfsd over
 * TCP, and spoils two kinds of reply:
 *
 * - The data of a READ has no padding. If the call offers a Write chunk, the data is claimed
 *   to be there, and is not.
 * - The reply to a READLINK says GARBAGE_ARGS, so that the client tries again with the
 *   same memory. The next claims as much of the Reply chunk, but fills only the start.
 *   If the link starts with 'h', the bytes left out begin with an NFS status of
 *   NFS3ERR_ACCES, in the reply's head. Otherwise they are the link, in its page.
 */

#include <linux/nfs3.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "endpoint.h"

#define NFS_PORT	2049
#define LAST_FRAGMENT	0x80000000U
#define GARBAGE_ARGS	4
#define NFS3ERR_ACCES	13

/* Positions of words in a call's transport header, in the call, and in replies. */
enum { HAS_READS = 4, HAS_WRITES, HAS_REPLY, NR_SEGMENTS, KEY, LENGTH, IOVA };
enum { PROCEDURE = 5 };
enum { ACCEPT_STATUS = 5, NFS_STATUS, LINK = 30, READ_LENGTH = 31, READ_DATA };

static struct endpoint end;

static int reach_nfsd(void)
{
	struct sockaddr_in addr = { AF_INET, htons(NFS_PORT), { htonl(INADDR_LOOPBACK) }, {} };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || bindresvport(fd, NULL) || connect(fd, (struct sockaddr *)&addr, sizeof(addr)))
		err(1, "reaching nfsd");
	return fd;
}

/* Returns the length of the reply, which is in the endpoint's data. */
static size_t ask_nfsd(int fd, const uint32_t *call, size_t len)
{
	uint32_t mark = htonl(LAST_FRAGMENT | len);

	if (send(fd, &mark, 4, MSG_MORE) != 4 || send(fd, call, len, 0) != (ssize_t)len ||
	    recv(fd, &mark, 4, MSG_WAITALL) != 4)
		err(1, "calling nfsd");
	len = ntohl(mark) & ~LAST_FRAGMENT;
	if (len > MAX_DATA || recv(fd, end.memory.data, len, MSG_WAITALL) != (ssize_t)len)
		errx(1, "cannot take a reply of %zu bytes", len);
	return len;
}

static void reply_inline(size_t len)
{
	uint32_t *to = PUT(end.memory.out, ntohl(end.memory.data[0]), 1, 1, RDMA_MSG, 0, 0, 0);
	size_t header_len = (to - end.memory.out) * 4;

	if (header_len + len > THRESHOLD)
		errx(1, "a reply of %zu bytes does not fit", len);
	memcpy(to, end.memory.data, len);
	send_out(&end, header_len + len);
}

/* Fill @written bytes of the Reply chunk that @header offers, and claim @claimed. */
static void reply_long(const uint32_t *header, size_t written, size_t claimed)
{
	uint32_t count = ntohl(header[NR_SEGMENTS]), *to;
	char *from = (char *)end.memory.data;

	to = PUT(end.memory.out, ntohl(header[0]), 1, 1, RDMA_NOMSG, 0, 0, 1, count);
	for (; count--; header += 4) {
		uint32_t key = ntohl(header[KEY]), room = ntohl(header[LENGTH]);
		uint32_t high = ntohl(header[IOVA]), low = ntohl(header[IOVA + 1]);
		size_t len = written < room ? written : room;

		if (len)
			await_posted(&end, rdma_post_write(end.id, NULL, from, len, end.mr, 0,
							   (uint64_t)high << 32 | low, key));
		from += len;
		written -= len;
		len = claimed < room ? claimed : room;
		claimed -= len;
		to = PUT(to, key, len, high, low);
	}
	send_out(&end, (to - end.memory.out) * 4);
}

/* The Write chunk that @header offers has one segment. */
static void reply_unwritten(const uint32_t *header)
{
	const uint32_t *segment = header + HAS_WRITES + 2;
	uint32_t *reply = end.memory.data, *to;

	to = PUT(end.memory.out, ntohl(header[0]), 1, 1, RDMA_MSG, 0, 1, 1, ntohl(segment[0]),
		 ntohl(reply[READ_LENGTH]), ntohl(segment[2]), ntohl(segment[3]), 0, 0);
	memcpy(to, reply, 4 * READ_DATA);
	send_out(&end, (to + READ_DATA - end.memory.out) * 4);
}

static void reply_to_readlink(const uint32_t *header, size_t len)
{
	uint32_t *reply = end.memory.data;
	bool in_head = *(char *)&reply[LINK] == 'h';
	static uint32_t refused_xid;

	if (reply[0] == refused_xid) {
		reply_long(header, 4 * (in_head ? NFS_STATUS : LINK), len);
		return;
	}
	refused_xid = reply[0];
	reply[ACCEPT_STATUS] = htonl(GARBAGE_ARGS);
	if (in_head)
		reply[NFS_STATUS] = htonl(NFS3ERR_ACCES);
	reply_long(header, len, len);
}

static void serve_one(int nfsd)
{
	uint32_t header[THRESHOLD / 4], *call = header + NR_SEGMENTS;
	size_t len = receive(&end);

	memcpy(header, end.memory.in, sizeof(header));
	post_receive(&end);
	if (header[HAS_READS] || (header[HAS_WRITES] && ntohl(header[HAS_WRITES + 1]) != 1))
		errx(1, "a call has a Read chunk, or a long Write chunk");
	if (header[HAS_WRITES])
		call += 2 + 4;
	else if (header[HAS_REPLY])
		call += 1 + 4 * ntohl(header[NR_SEGMENTS]);
	len = ask_nfsd(nfsd, call, len - (call - header) * 4);

	if (header[HAS_WRITES] && ntohl(call[PROCEDURE]) == NFS3PROC_READ)
		reply_unwritten(header);
	else if (ntohl(call[PROCEDURE]) == NFS3PROC_READLINK && header[HAS_REPLY])
		reply_to_readlink(header, len);
	else if (ntohl(call[PROCEDURE]) == NFS3PROC_READ)
		reply_inline(4 * READ_DATA + ntohl(end.memory.data[READ_LENGTH]));
	else
		reply_inline(len);
}

int main(int argc, char **argv)
{
	struct rdma_conn_param terms = { .rnr_retry_count = 7 };
	struct rdma_cm_id *listener, *id;
	int nfsd = reach_nfsd();

	if (argc != 3)
		errx(2, "see the top of liar.c for the usage");
	listener = resolve(argv[1], argv[2], RAI_PASSIVE);
	if (rdma_listen(listener, 1) || puts("listening") < 0 || fflush(stdout) ||
	    rdma_get_request(listener, &id))
		err(1, "listening");
	open_endpoint(&end, id);
	if (rdma_accept(id, &terms))
		err(1, "accepting");
	for (;;)
		serve_one(nfsd);
}
