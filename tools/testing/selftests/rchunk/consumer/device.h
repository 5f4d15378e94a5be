/* SPDX-License-Identifier: GPL-2.0-only */
/* The device at "addr", for cases whose outcome depends on it. */
#ifndef CONSUMER_DEVICE_H
#define CONSUMER_DEVICE_H

#include <rdma/ib_verbs.h>
#include <rdma/rchunk_mr.h>

/* The device stays until the case ends, so a case that removes it must not call this. */
struct ib_device *device_hold(struct rchunk_limits *limits);

struct rchunk_limits device_limits(void);

/* DMA goes through a bounce buffer, where no byte keeps its offset in a page. */
bool device_bounces(struct ib_device *device);

/* An IOMMU gives scattered pages DMA addresses that adjoin. */
bool device_merges(struct ib_device *device);

#endif
