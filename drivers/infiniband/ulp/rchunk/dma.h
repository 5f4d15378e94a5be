/* SPDX-License-Identifier: GPL-2.0-only */
/* Every DMA mapping goes through here, so that a test build can stand in for it. */
#ifndef _RCHUNK_DMA_H
#define _RCHUNK_DMA_H

#include <rdma/ib_verbs.h>

#define rchunk_dma_map_single		ib_dma_map_single
#define rchunk_dma_mapping_error	ib_dma_mapping_error
#define rchunk_dma_unmap_single		ib_dma_unmap_single
#define rchunk_dma_sync_single_for_cpu	ib_dma_sync_single_for_cpu
#define rchunk_dma_sync_single_for_device ib_dma_sync_single_for_device

#endif /* _RCHUNK_DMA_H */
