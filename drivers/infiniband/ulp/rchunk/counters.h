/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_COUNTERS_H
#define _RCHUNK_COUNTERS_H

#include <linux/percpu.h>
#include <rdma/rchunk.h>

struct rchunk_counters {
	u64 values[RCHUNK_NR_COUNTERS];
};

static inline void rchunk_count(struct rchunk_counters __percpu *counters,
				enum rchunk_counter counter, u32 amount)
{
	this_cpu_add(counters->values[counter], amount);
}

#endif /* _RCHUNK_COUNTERS_H */
