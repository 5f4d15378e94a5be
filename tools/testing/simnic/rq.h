/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SIMNIC_RQ_H
#define _SIMNIC_RQ_H

#include "device.h"

struct simnic_recv {
	u64 wr_id;
	u32 nr_sges;
	struct ib_sge sges[SIMNIC_RECV_SGES];	/* the queue stores only its own number */
};

/* A QP's own receive queue, or a shared one. */
struct simnic_rq {
	struct ib_pd *pd;
	u32 size;
	u32 max_sges;
	atomic_t used;		/* posted, and not yet polled */

	spinlock_t lock;	/* all below */
	u32 first;
	u32 count;
	void *ring;
};

extern const struct ib_device_ops simnic_srq_ops;

int simnic_rq_init(struct simnic_rq *rq, struct ib_pd *pd, u32 size, u32 max_sges);
void simnic_rq_free(struct simnic_rq *rq);
int simnic_rq_post(struct simnic_rq *rq, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad);
bool simnic_rq_take(struct simnic_rq *rq, struct simnic_recv *recv);
struct simnic_rq *simnic_srq_queue(struct ib_srq *ib);

#endif /* _SIMNIC_RQ_H */
