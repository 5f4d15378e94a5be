// SPDX-License-Identifier: GPL-2.0-only
/*
 * The DMA API for test builds. Software providers use memory in place, so they
 * work just as well without a sync or an unmap. With shadow_dma set they are
 * given a copy, as if through a bounce buffer, and a missing call loses data.
 */

#include <linux/hashtable.h>
#include <linux/sizes.h>

#include "dma.h"
#include "modparam.h"
#include "visibility.h"

/* The DMA API's default segment size. Shadows are allocated atomically, and in one piece. */
#define RCHUNK_SHADOW_MAX_ENTRY	SZ_64K

/* Fills a shadow's pages on either side of the mapping, to catch stray writes. */
#define RCHUNK_SHADOW_GUARD	0xa5

#define RCHUNK_SHADOW_ERROR	U64_MAX

struct rchunk_shadow {
	struct hlist_node node;
	struct ib_device *device;
	void *memory;
	void *copy;			/* at the same in-page offset */
	size_t size;
	enum dma_data_direction dir;
	int nents;			/* of its scatterlist, or 0 */
};

static DEFINE_SPINLOCK(rchunk_shadow_lock);	/* the three below */
static DEFINE_HASHTABLE(rchunk_shadows, 12);
static unsigned long rchunk_virt_mappings;	/* shadowed or not */
static bool shadow_dma;				/* fixed while there are any */

/* Returns -EBUSY if anything is mapped on a software provider. */
int rchunk_shadow_enable(bool enable)
{
	int err = 0;

	spin_lock_bh(&rchunk_shadow_lock);
	if (rchunk_virt_mappings && enable != shadow_dma)
		err = -EBUSY;
	else
		WRITE_ONCE(shadow_dma, enable);
	spin_unlock_bh(&rchunk_shadow_lock);
	return err;
}
EXPORT_SYMBOL_FOR_TESTS(rchunk_shadow_enable);

static int rchunk_shadow_param_set(const char *value, const struct kernel_param *param)
{
	bool enable;

	if (kstrtobool(value, &enable))
		return rchunk_modparam_refuse(param, "0 or 1");
	return rchunk_shadow_enable(enable);
}

static const struct kernel_param_ops rchunk_shadow_param_ops = {
	.set = rchunk_shadow_param_set,
	.get = param_get_bool,
};

module_param_cb(shadow_dma, &rchunk_shadow_param_ops, &shadow_dma, 0644);
MODULE_PARM_DESC(shadow_dma, "Give software providers a copy of memory that only syncs update");

static bool rchunk_shadowed(struct ib_device *device)
{
	return ib_uses_virt_dma(device) && READ_ONCE(shadow_dma);
}

static void rchunk_mappings_add(struct ib_device *device, int change)
{
	if (!ib_uses_virt_dma(device))
		return;

	spin_lock_bh(&rchunk_shadow_lock);
	if (!WARN_ONCE(change < 0 && !rchunk_virt_mappings, "rchunk: unbalanced DMA unmap\n"))
		rchunk_virt_mappings += change;
	spin_unlock_bh(&rchunk_shadow_lock);
}

/* Copies in either direction, as swiotlb does: what the device leaves alone must survive. */
static u64 rchunk_shadow_map(struct ib_device *device, void *memory, size_t size,
			     enum dma_data_direction dir, int nents)
{
	size_t offset = offset_in_page(memory), total = PAGE_ALIGN(offset + size);
	struct rchunk_shadow *shadow;
	void *pages;

	if (WARN_ONCE(!size || !virt_addr_valid(memory), "rchunk: memory cannot be DMA-mapped\n"))
		return RCHUNK_SHADOW_ERROR;

	shadow = kmalloc(sizeof(*shadow), GFP_ATOMIC | __GFP_NOWARN);
	pages = shadow ? alloc_pages_exact(total, GFP_ATOMIC | __GFP_NOWARN) : NULL;
	if (!pages) {
		kfree(shadow);
		return RCHUNK_SHADOW_ERROR;
	}
	*shadow = (struct rchunk_shadow){
		.device = device, .memory = memory, .copy = pages + offset,
		.size = size, .dir = dir, .nents = nents,
	};
	memset(pages, RCHUNK_SHADOW_GUARD, offset);
	memcpy(shadow->copy, memory, size);
	memset(shadow->copy + size, RCHUNK_SHADOW_GUARD, total - offset - size);

	spin_lock_bh(&rchunk_shadow_lock);
	hash_add(rchunk_shadows, &shadow->node, (uintptr_t)shadow->copy);
	spin_unlock_bh(&rchunk_shadow_lock);
	return (uintptr_t)shadow->copy;
}

/* The mapping that starts at @addr, or NULL and a warning if the arguments do not fit one. */
static struct rchunk_shadow *rchunk_shadow_find(struct ib_device *device, u64 addr, size_t size,
						enum dma_data_direction dir, int nents)
{
	struct rchunk_shadow *shadow;

	spin_lock_bh(&rchunk_shadow_lock);
	hash_for_each_possible(rchunk_shadows, shadow, node, (uintptr_t)addr)
		if ((uintptr_t)shadow->copy == addr)
			break;
	spin_unlock_bh(&rchunk_shadow_lock);

	if (WARN_ONCE(!shadow, "rchunk: DMA sync or unmap of memory that is not mapped\n"))
		return NULL;
	if (WARN_ONCE(shadow->device != device || shadow->dir != dir || shadow->nents != nents ||
		      shadow->size < size, "rchunk: DMA sync or unmap differs from its mapping\n"))
		return NULL;
	return shadow;
}

static void rchunk_shadow_to_cpu(const struct rchunk_shadow *shadow, size_t size)
{
	if (shadow && shadow->dir != DMA_TO_DEVICE)
		memcpy(shadow->memory, shadow->copy, size);
}

static void rchunk_shadow_to_device(const struct rchunk_shadow *shadow, size_t size)
{
	if (shadow && shadow->dir != DMA_FROM_DEVICE)
		memcpy(shadow->copy, shadow->memory, size);
}

static void rchunk_shadow_unmap(struct rchunk_shadow *shadow, size_t size, bool sync)
{
	size_t offset, total;

	if (!shadow)
		return;
	offset = offset_in_page(shadow->copy);
	total = PAGE_ALIGN(offset + shadow->size);

	WARN_ONCE(size != shadow->size, "rchunk: DMA unmap of part of a mapping\n");
	WARN_ONCE(memchr_inv(shadow->copy - offset, RCHUNK_SHADOW_GUARD, offset) ||
		  memchr_inv(shadow->copy + shadow->size, RCHUNK_SHADOW_GUARD,
			     total - offset - shadow->size),
		  "rchunk: the device wrote outside a DMA mapping\n");
	if (sync)
		rchunk_shadow_to_cpu(shadow, size);

	spin_lock_bh(&rchunk_shadow_lock);
	hash_del(&shadow->node);
	spin_unlock_bh(&rchunk_shadow_lock);
	free_pages_exact(shadow->copy - offset, total);
	kfree(shadow);
}

u64 rchunk_dma_map_single(struct ib_device *device, void *memory, size_t size,
			  enum dma_data_direction dir)
{
	u64 addr;

	rchunk_mappings_add(device, 1);
	if (!rchunk_shadowed(device))
		return ib_dma_map_single(device, memory, size, dir);

	addr = rchunk_shadow_map(device, memory, size, dir, 0);
	if (addr == RCHUNK_SHADOW_ERROR)
		rchunk_mappings_add(device, -1);
	return addr;
}

int rchunk_dma_mapping_error(struct ib_device *device, u64 addr)
{
	return addr == RCHUNK_SHADOW_ERROR ? -ENOMEM : ib_dma_mapping_error(device, addr);
}

void rchunk_dma_unmap_single(struct ib_device *device, u64 addr, size_t size,
			     enum dma_data_direction dir)
{
	if (rchunk_shadowed(device))
		rchunk_shadow_unmap(rchunk_shadow_find(device, addr, size, dir, 0), size, true);
	else
		ib_dma_unmap_single(device, addr, size, dir);
	rchunk_mappings_add(device, -1);
}

void rchunk_dma_unmap_single_nosync(struct ib_device *device, u64 addr, size_t size,
				    enum dma_data_direction dir)
{
	if (rchunk_shadowed(device))
		rchunk_shadow_unmap(rchunk_shadow_find(device, addr, size, dir, 0), size, false);
	else
		__rchunk_dma_unmap_single_nosync(device, addr, size, dir);
	rchunk_mappings_add(device, -1);
}

void rchunk_dma_sync_single_for_cpu(struct ib_device *device, u64 addr, size_t size,
				    enum dma_data_direction dir)
{
	if (rchunk_shadowed(device))
		rchunk_shadow_to_cpu(rchunk_shadow_find(device, addr, size, dir, 0), size);
	else
		ib_dma_sync_single_for_cpu(device, addr, size, dir);
}

void rchunk_dma_sync_single_for_device(struct ib_device *device, u64 addr, size_t size,
				       enum dma_data_direction dir)
{
	if (rchunk_shadowed(device))
		rchunk_shadow_to_device(rchunk_shadow_find(device, addr, size, dir, 0), size);
	else
		ib_dma_sync_single_for_device(device, addr, size, dir);
}

size_t rchunk_dma_max_entry(struct ib_device *device)
{
	return rchunk_shadowed(device) ? RCHUNK_SHADOW_MAX_ENTRY : __rchunk_dma_max_entry(device);
}

static struct rchunk_shadow *rchunk_shadow_of(struct ib_device *device, struct scatterlist *sg,
					      int nents, enum dma_data_direction dir)
{
	return rchunk_shadow_find(device, sg_dma_address(sg), sg->length, dir, nents);
}

int rchunk_dma_map_sg(struct ib_device *device, struct scatterlist *sgl, int nents,
		      enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i, done;

	rchunk_mappings_add(device, 1);
	if (!rchunk_shadowed(device))
		return ib_dma_map_sg(device, sgl, nents, dir);

	for_each_sg(sgl, sg, nents, done) {
		u64 addr = rchunk_shadow_map(device, sg_virt(sg), sg->length, dir, nents);

		if (addr == RCHUNK_SHADOW_ERROR)
			goto unmap;
		sg_dma_address(sg) = addr;
		sg_dma_len(sg) = sg->length;
	}
	return nents;

unmap:
	for_each_sg(sgl, sg, done, i)
		rchunk_shadow_unmap(rchunk_shadow_of(device, sg, nents, dir), sg->length, false);
	rchunk_mappings_add(device, -1);
	return 0;
}

void rchunk_dma_unmap_sg(struct ib_device *device, struct scatterlist *sgl, int nents,
			 enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	if (rchunk_shadowed(device)) {
		for_each_sg(sgl, sg, nents, i)
			rchunk_shadow_unmap(rchunk_shadow_of(device, sg, nents, dir), sg->length,
					    true);
	} else {
		ib_dma_unmap_sg(device, sgl, nents, dir);
	}
	rchunk_mappings_add(device, -1);
}

void rchunk_dma_sync_sg_for_cpu(struct ib_device *device, struct scatterlist *sgl, int nents,
				enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	if (rchunk_shadowed(device)) {
		for_each_sg(sgl, sg, nents, i)
			rchunk_shadow_to_cpu(rchunk_shadow_of(device, sg, nents, dir), sg->length);
	} else {
		__rchunk_dma_sync_sg_for_cpu(device, sgl, nents, dir);
	}
}

void rchunk_dma_sync_sg_for_device(struct ib_device *device, struct scatterlist *sgl, int nents,
				   enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	if (rchunk_shadowed(device)) {
		for_each_sg(sgl, sg, nents, i)
			rchunk_shadow_to_device(rchunk_shadow_of(device, sg, nents, dir),
						sg->length);
	} else {
		__rchunk_dma_sync_sg_for_device(device, sgl, nents, dir);
	}
}
