/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Two connected QPs of the test's own, each with its own PD and pool, for cases
 * that use <rdma/rchunk_mr.h> without the transport. All of this is for a case's
 * thread, and is undone when the case ends.
 */
#ifndef CONSUMER_PAIR_H
#define CONSUMER_PAIR_H

#include <rdma/rdma_cm.h>

#include "buffer.h"

#define PAIR_SGES	4

/* A work request that is being waited for. */
struct outcome {
	struct ib_cqe cqe;
	struct ib_wc wc;
	struct completion done;
};

struct end {
	struct end *other;
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct rchunk_limits limits;
	struct rchunk_pool *pool;
	struct rchunk_waiter waiter;
	unsigned long events;		/* a bit for each enum rdma_cm_event_type seen */
	struct outcome sent, received;
};

/* Returns one end. On both, "mr_pages" lowers that limit, and only "gaps=1" allows SG_GAPS. */
struct end *pair_connect(void);

struct rchunk_chain empty_chain(void);

/* Post a chain, and return whether its last work request succeeded. */
bool end_post(struct end *end, struct rchunk_chain *chain);

void end_post_recv(struct end *end, struct ib_recv_wr *wr);

/* Post a Send, and return whether it filled the Receive that the other end has posted. */
bool end_send(struct end *end, struct ib_send_wr *wr);

/*
 * A buffer and its region. The last three fields are what the device was told of
 * the first MR.
 */
struct area {
	struct end *end;
	struct buffer *buffer;
	struct rchunk_region *region;
	u32 seed;
	u32 key;
	u64 iova;
	int access;
};

struct area_spec {
	enum rchunk_role role;
	u32 len;
	u32 offset;
	enum buffer_kind kind;
	u32 flags;
	u32 seed;
};

/* The region gets its MRs. A source holds the pattern, and a sink holds guards. */
struct area *area_map(struct end *end, struct area_spec spec);
void area_register(struct area *area, enum rchunk_iova_mode mode, u64 iova);

/* Both of the above, at the default iova. */
struct area *area_create(struct end *end, struct area_spec spec);

void area_invalidate(struct area *area);

/* Invalidate and unmap or, on a device that cannot, revoke. */
void area_release(struct area *area);

/* Release a sink, and check that the pattern fills it. */
void area_expect_filled(struct area *area);

/*
 * Read into sinks, or Write from sources. Returns the number of work requests
 * once the data is in place, or 0 if the other end's device refused.
 */
unsigned int areas_move(struct area *const *local, unsigned int nr_local, bool write,
			const struct rchunk_segment *remote, unsigned int nr_remote);

/* The option "iova", which has 64 bits; 0 if it is absent. */
u64 opt_iova(void);

#endif
