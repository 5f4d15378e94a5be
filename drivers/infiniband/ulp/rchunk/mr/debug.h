/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_MR_DEBUG_H
#define _RCHUNK_MR_DEBUG_H

#include <rdma/ib_verbs.h>
#include <rdma/rchunk_mr.h>

#ifdef CONFIG_RCHUNK_DEBUG

void rchunk_debug_narrow(struct rchunk_limits *limits);
u64 rchunk_debug_high_bits(struct ib_device *device);
u64 rchunk_debug_iova(u64 iova);

#else

static inline void rchunk_debug_narrow(struct rchunk_limits *limits)
{
}

static inline u64 rchunk_debug_high_bits(struct ib_device *device)
{
	return 0;
}

static inline u64 rchunk_debug_iova(u64 iova)
{
	return iova;
}

#endif

#endif /* _RCHUNK_MR_DEBUG_H */
