// SPDX-License-Identifier: GPL-2.0-only
/*
 * placed-link ADDRESS PORT NAME
 *
 * Read a symlink in the root of an NFSv4.0 server, and print what the server placed in the
 * call's Write chunk. Linux's client offers none for READLINK.
 */

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "endpoint.h"

#define XID		1
#define NFS_PROGRAM	100003
#define AUTH_SYS	1

enum { COMPOUND = 1 };
enum { OP_LOOKUP = 15, OP_PUTROOTFH = 24, OP_READLINK = 27 };

/* Positions of words in the reply's transport header. */
enum { TYPE = 3, HAS_WRITES = 5, LENGTH = 8 };

/*
 * siw accepts by sending its MPA reply, and only then takes the socket over. A call that lands
 * between the two lies unread until more bytes follow, which an empty Write supplies.
 */
static void await_reply(struct endpoint *end)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(end->id->recv_cq, 1, &wc) != 1) {
		usleep(100000);
		await_posted(end, rdma_post_write(end->id, NULL, end->memory.out, 0, end->mr, 0,
						  0, 0));
	}
	if (wc.status)
		errx(1, "the connection has ended");
}

int main(int argc, char **argv)
{
	static struct endpoint end;
	uint32_t *in = end.memory.in, *to = end.memory.out;
	uint64_t iova = (uintptr_t)end.memory.data;
	size_t len;

	if (argc != 4 || strlen(argv[3]) > 255)
		errx(2, "see the top of placed-link.c for the usage");
	open_endpoint(&end, resolve(argv[1], argv[2], 0));
	if (rdma_connect(end.id, NULL))
		err(1, "connecting");

	to = PUT(to, XID, 1, 1, RDMA_MSG, 0);
	to = PUT(to, 1, 1, end.mr->rkey, MAX_DATA, iova >> 32, iova, 0, 0);
	to = PUT(to, XID, 0, 2, NFS_PROGRAM, 4, COMPOUND, AUTH_SYS, 20, 0, 0, 0, 0, 0, 0, 0);
	len = strlen(argv[3]);
	to = PUT(to, 0, 0, 3, OP_PUTROOTFH, OP_LOOKUP, len);
	memcpy(to, argv[3], len);
	to = PUT(to + (len + 3) / 4, OP_READLINK);
	send_out(&end, (to - end.memory.out) * 4);

	await_reply(&end);
	if (ntohl(in[TYPE]) != RDMA_MSG || !in[HAS_WRITES] || ntohl(in[LENGTH]) > MAX_DATA)
		errx(1, "the reply does not return the Write chunk");
	fwrite(end.memory.data, 1, ntohl(in[LENGTH]), stdout);
	rdma_disconnect(end.id);
	return 0;
}
