/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_SEND_H
#define _RCHUNK_CONN_SEND_H

#include <rdma/ib_verbs.h>
#include <rdma/rchunk_mr.h>

struct rchunk_link;

/* A buffer for one Send. */
struct rchunk_send {
	void *data;

	struct list_head all_entry;
	struct list_head free_entry;
	struct ib_send_wr wr;
	struct ib_sge sge;
	struct ib_sge inline_sge;	/* with the CPU's address, for IB_SEND_INLINE */
	struct ib_cqe retired;
	struct ib_cqe *owner;
	bool last_free;
};

int rchunk_sends_start(struct rchunk_link *link, u32 buffer_size);
void rchunk_sends_free(struct rchunk_link *link);

struct rchunk_send *rchunk_send_get(struct rchunk_link *link, gfp_t gfp);
void rchunk_send_put(struct rchunk_link *link, struct rchunk_send *send);
void rchunk_send_invalidates(struct rchunk_send *send, u32 key);
u64 rchunk_send_post(struct rchunk_link *link, struct rchunk_send *send, u32 len,
		     struct rchunk_chain *chain, struct ib_cqe *owner, bool more);

#endif /* _RCHUNK_CONN_SEND_H */
