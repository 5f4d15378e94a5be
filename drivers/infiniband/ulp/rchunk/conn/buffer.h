/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory of a Send or a Receive, mapped once and synced for each use. */
#ifndef _RCHUNK_CONN_BUFFER_H
#define _RCHUNK_CONN_BUFFER_H

#include <linux/slab.h>

#include "dma.h"

/* Fills in @sge, and returns the buffer or NULL. */
static inline void *rchunk_buffer_alloc(struct ib_pd *pd, struct ib_sge *sge, u32 size,
					enum dma_data_direction direction, gfp_t gfp)
{
	void *data = kmalloc(size, gfp | __GFP_NOWARN);

	if (!data)
		return NULL;
	sge->addr = rchunk_dma_map_single(pd->device, data, size, direction);
	if (rchunk_dma_mapping_error(pd->device, sge->addr)) {
		kfree(data);
		return NULL;
	}
	sge->length = size;
	sge->lkey = pd->local_dma_lkey;
	return data;
}

#endif /* _RCHUNK_CONN_BUFFER_H */
