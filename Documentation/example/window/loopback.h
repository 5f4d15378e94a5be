/* SPDX-License-Identifier: GPL-2.0-only */
/* Both ends of one connection, in plain rdma_cm and verbs. Every call sleeps. */
#ifndef WINDOW_LOOPBACK_H
#define WINDOW_LOOPBACK_H

#include <rdma/rchunk_mr.h>
#include <rdma/rdma_cm.h>

/* Something that one thread waits for. */
struct event {
	struct ib_cqe cqe;
	struct completion done;
	int err;
};

struct end {
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct rchunk_limits limits;
	struct rchunk_pool *pool;
	struct event cm, sent, received;
};

int loopback_connect(const char *address, struct end *client, struct end *server);

/* Call it on both ends, even if they failed to connect. */
void end_close(struct end *end);

/* Post a chain and wait for all of it. */
int end_post(struct end *end, struct rchunk_chain *chain);

int end_post_recv(struct end *end, struct ib_recv_wr *wr);
int end_wait_recv(struct end *end);

/* For a chain's other work requests: if one fails, so does the last. */
extern struct ib_cqe ignored;

#endif
