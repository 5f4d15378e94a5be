/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_RECVQ_H
#define _RCHUNK_CONN_RECVQ_H

#include <rdma/ib_verbs.h>

/* Spare buffers that a busy queue keeps, so that it can post several at once. */
#define RCHUNK_RECV_BATCH	8

struct rchunk_link;

/* A received message. While its owner has it, it holds the link's memory. */
struct rchunk_recv {
	struct rchunk_link *link;
	void *data;
	u32 len;
	bool invalidated;		/* it came as a Send With Invalidate... */
	u32 invalidated_key;		/* ...of this key */

	bool lent;
	struct list_head all_entry;
	struct ib_recv_wr wr;
	struct ib_sge sge;
	struct ib_cqe cqe;

	u8 private[] __aligned(8);	/* the owner's */
};

struct rchunk_recvq {
	spinlock_t lock;		/* all below but the sizes, and each buffer's @lent */
	bool stopped;
	bool unmapped;
	bool heard;			/* a message has arrived */
	u32 buffer_size;
	u32 private_size;
	u32 nr_buffers;
	u32 nr_posted;
	u32 nr_free;
	struct list_head all;
	struct ib_recv_wr *free;	/* chained, ready to post */
};

void rchunk_recvq_init(struct rchunk_recvq *recvq);
void rchunk_recvq_start(struct rchunk_link *link, u32 buffer_size, u32 private_size);
void rchunk_recvq_stop(struct rchunk_link *link);
void rchunk_recvq_free(struct rchunk_link *link);

int rchunk_recvq_stock(struct rchunk_link *link, u32 wanted, gfp_t gfp);
u32 rchunk_recvq_fill(struct rchunk_link *link, u32 wanted);
u32 rchunk_recvq_bytes(const struct rchunk_link *link);
void rchunk_recv_put(struct rchunk_recv *recv);

#endif /* _RCHUNK_CONN_RECVQ_H */
