/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_BUDGET_H
#define _RCHUNK_RPC_BUDGET_H

#include <linux/atomic.h>
#include <linux/spinlock.h>
#include <rdma/rchunk_mr.h>

struct rchunk_budget {
	atomic_t used;
	int limit;
	spinlock_t lock;		/* @waiters, and each one's fields */
	struct list_head waiters;
};

void rchunk_budget_init(struct rchunk_budget *budget, u32 limit);
bool rchunk_budget_charge(struct rchunk_budget *budget, u32 bytes, struct rchunk_waiter *waiter);
void rchunk_budget_refund(struct rchunk_budget *budget, u32 bytes);
void rchunk_budget_cancel(struct rchunk_budget *budget, struct rchunk_waiter *waiter);

#endif /* _RCHUNK_RPC_BUDGET_H */
