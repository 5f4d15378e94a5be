/* SPDX-License-Identifier: GPL-2.0-only */
/* Every DMA mapping goes through here, so that a test build can stand in for it. */
#ifndef _RCHUNK_DMA_H
#define _RCHUNK_DMA_H

#include <rdma/ib_verbs.h>

/* The longest scatterlist entry. Bounce buffers have a limit of their own. */
static inline size_t __rchunk_dma_max_entry(struct ib_device *device)
{
	size_t max = ib_dma_max_seg_size(device);

	return ib_uses_virt_dma(device) ? max : min(max, dma_max_mapping_size(device->dma_device));
}

/* For a buffer that the CPU owns already, and may have changed. */
static inline void __rchunk_dma_unmap_single_nosync(struct ib_device *device, u64 addr, size_t size,
						    enum dma_data_direction dir)
{
	if (!ib_uses_virt_dma(device))
		dma_unmap_single_attrs(device->dma_device, addr, size, dir, DMA_ATTR_SKIP_CPU_SYNC);
}

static inline void __rchunk_dma_sync_sg_for_cpu(struct ib_device *device, struct scatterlist *sgl,
						int nents, enum dma_data_direction dir)
{
	if (!ib_uses_virt_dma(device))
		dma_sync_sg_for_cpu(device->dma_device, sgl, nents, dir);
}

static inline void __rchunk_dma_sync_sg_for_device(struct ib_device *device,
						   struct scatterlist *sgl, int nents,
						   enum dma_data_direction dir)
{
	if (!ib_uses_virt_dma(device))
		dma_sync_sg_for_device(device->dma_device, sgl, nents, dir);
}

#ifdef CONFIG_RCHUNK_DEBUG

/* mr/shadow.c. A sync must start where its mapping does. Process or atomic context. */
int rchunk_shadow_enable(bool enable);
u64 rchunk_dma_map_single(struct ib_device *device, void *memory, size_t size,
			  enum dma_data_direction dir);
int rchunk_dma_mapping_error(struct ib_device *device, u64 addr);
void rchunk_dma_unmap_single(struct ib_device *device, u64 addr, size_t size,
			     enum dma_data_direction dir);
void rchunk_dma_unmap_single_nosync(struct ib_device *device, u64 addr, size_t size,
				    enum dma_data_direction dir);
void rchunk_dma_sync_single_for_cpu(struct ib_device *device, u64 addr, size_t size,
				    enum dma_data_direction dir);
void rchunk_dma_sync_single_for_device(struct ib_device *device, u64 addr, size_t size,
				       enum dma_data_direction dir);
size_t rchunk_dma_max_entry(struct ib_device *device);
int rchunk_dma_map_sg(struct ib_device *device, struct scatterlist *sgl, int nents,
		      enum dma_data_direction dir);
void rchunk_dma_unmap_sg(struct ib_device *device, struct scatterlist *sgl, int nents,
			 enum dma_data_direction dir);
void rchunk_dma_sync_sg_for_cpu(struct ib_device *device, struct scatterlist *sgl, int nents,
				enum dma_data_direction dir);
void rchunk_dma_sync_sg_for_device(struct ib_device *device, struct scatterlist *sgl, int nents,
				   enum dma_data_direction dir);

#else

#define rchunk_dma_map_single		ib_dma_map_single
#define rchunk_dma_mapping_error	ib_dma_mapping_error
#define rchunk_dma_unmap_single		ib_dma_unmap_single
#define rchunk_dma_unmap_single_nosync	__rchunk_dma_unmap_single_nosync
#define rchunk_dma_sync_single_for_cpu	ib_dma_sync_single_for_cpu
#define rchunk_dma_sync_single_for_device ib_dma_sync_single_for_device
#define rchunk_dma_max_entry		__rchunk_dma_max_entry
#define rchunk_dma_map_sg		ib_dma_map_sg
#define rchunk_dma_unmap_sg		ib_dma_unmap_sg
#define rchunk_dma_sync_sg_for_cpu	__rchunk_dma_sync_sg_for_cpu
#define rchunk_dma_sync_sg_for_device	__rchunk_dma_sync_sg_for_device

#endif

#endif /* _RCHUNK_DMA_H */
