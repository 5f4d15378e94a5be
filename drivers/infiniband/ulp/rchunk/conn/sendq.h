/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_SENDQ_H
#define _RCHUNK_CONN_SENDQ_H

#include <rdma/ib_verbs.h>
#include <rdma/rchunk_mr.h>

struct rchunk_link;

/* Work requests are numbered from 0 in the order in which they are queued. */
struct rchunk_sendq {
	spinlock_t lock;		/* all below, but see rchunk_sendq_done() */
	bool stopped;
	bool watched;			/* the watchdog is armed */

	struct rchunk_sq_slot *slots;	/* for those from @retired to @posted */
	u32 slot_mask;
	u64 queued;
	u64 posted;
	u64 completed;			/* past the highest that has completed */
	u64 retired;			/* those before this are wholly done */
	struct ib_send_wr *pending;	/* those from @posted to @queued */
	struct ib_send_wr **pending_end;
	u32 held;			/* Sends among them that wait for more work */
	u32 quiet_wrs;			/* since the last signalled one */
	u32 awaited;			/* completions to come */
	unsigned long progress;		/* when one last came, or became due */

	/* send.c */
	u32 buffer_size;
	u32 nr_buffers;
	u32 nr_free;
	struct list_head all;
	struct list_head free;
	u32 quiet_sends;
	bool starved;
};

void rchunk_sendq_init(struct rchunk_sendq *sendq);
int rchunk_sendq_alloc(struct rchunk_link *link);
void rchunk_sendq_stop(struct rchunk_link *link);
void rchunk_sendq_free(struct rchunk_link *link);

void rchunk_sendq_append(struct rchunk_link *link, struct rchunk_chain *chain, bool hold);
void rchunk_sendq_post(struct rchunk_link *link, struct rchunk_chain *chain, struct ib_cqe *owner);
void rchunk_sendq_flush(struct rchunk_link *link);
bool rchunk_sendq_may_have_sent(struct rchunk_link *link, u64 ticket, bool registers);
bool rchunk_sendq_is_awaited(struct rchunk_link *link);
unsigned long rchunk_sendq_progress(struct rchunk_link *link);

#endif /* _RCHUNK_CONN_SENDQ_H */
