/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_RECVQ_H
#define _RCHUNK_CONN_RECVQ_H

#include <linux/kref.h>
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
	u64 number;			/* in the order of posting */
	struct list_head all_entry;
	struct ib_recv_wr wr;
	struct ib_sge sge;
	struct ib_cqe cqe;

	u8 private[] __aligned(8);	/* the owner's */
};

/* Receive buffers and the PD that they are on: one link's own, or shared through an SRQ. */
struct rchunk_recvq {
	struct kref ref;		/* each link's, for as long as its memory lasts */
	struct ib_pd *pd;
	struct ib_srq *srq;
	bool loses_buffers;
	u32 size;

	/* Under the lock of the set of SRQs. */
	struct list_head entry;
	u32 nr_links;

	spinlock_t lock;		/* all below, each buffer's @lent, and each member */
	bool stopped;
	bool unmapped;
	u32 heard;			/* counts the first few messages */
	u32 buffer_size;
	u32 private_size;
	u32 nr_buffers;
	u32 nr_posted;
	u32 nr_free;
	u32 nr_reserved;		/* the members' sum, and the suspects */
	u32 nr_shares;			/* likewise */
	struct list_head all;
	struct ib_recv_wr *free;	/* chained, ready to post */

	/* For @loses_buffers. Those that left and are not cleared are the suspects. */
	u64 next_number;
	u64 next_expected;
	u64 links_left;
	u64 links_cleared;
	u64 mark;			/* once the buffers before this number are gone... */
	u64 mark_left;			/* ...this many links are cleared */
};

/* A link's part in its queue. */
struct rchunk_recvq_member {
	u32 reserved;			/* posted Receives that no other link may count on */
	u32 share;			/* of an SRQ's size */
	u64 left_before;		/* the queue's @links_left when it joined */
	bool drained;			/* every Receive that its QP completed was seen */
};

struct rchunk_recvq *rchunk_recvq_create(struct ib_device *device, u32 size, bool shared);
void rchunk_recvq_destroy(struct rchunk_recvq *recvq);
void rchunk_recvq_put(struct rchunk_recvq *recvq);
bool rchunk_recvq_join(struct rchunk_recvq *recvq, struct rchunk_link *link);
void rchunk_recvq_leave(struct rchunk_link *link);
void rchunk_recvq_start(struct rchunk_link *link, u32 buffer_size, u32 private_size);
void rchunk_recvq_stop(struct rchunk_recvq *recvq);

u32 rchunk_recvq_share(struct rchunk_link *link, u32 wanted);
int rchunk_recvq_stock(struct rchunk_link *link, u32 wanted, gfp_t gfp);
u32 rchunk_recvq_fill(struct rchunk_link *link, u32 wanted);
u32 rchunk_recvq_bytes(const struct rchunk_recvq *recvq);
void rchunk_recv_put(struct rchunk_recv *recv);

#endif /* _RCHUNK_CONN_RECVQ_H */
