// SPDX-License-Identifier: GPL-2.0-only
/*
 * PDs, MRs and keys. As on an adapter, ib_map_mr_sg() only writes a list in the driver's memory,
 * and a key leads there once a REG_MR has run. A key is checked again for each packet, under its
 * MR's lock, so nothing reaches the memory after an invalidation.
 */

#include <linux/delay.h>

#include "compat.h"
#include "mr.h"

#define SIMNIC_REMOTE	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)
#define SIMNIC_WRITES	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)

struct simnic_pd {
	struct ib_pd ib;
};

struct simnic_extent {
	u64 addr;
	u64 end;		/* the bytes in this extent and all before it */
};

struct simnic_list {
	u64 iova;		/* as ib_map_mr_sg() set it */
	u32 first_offset;	/* of the MR's first byte, in the first extent */
	u32 count;
	struct simnic_extent *extents;
};

struct simnic_mr {
	struct ib_mr ib;
	struct rcu_head rcu;
	u32 capacity;
	bool gaps;

	/* The consumer's, who must leave them alone while a REG_MR is queued. */
	struct simnic_list mapped;
	u32 mappings;

	spinlock_t lock;	/* all below */
	bool valid;
	bool destroyed;
	struct simnic_registration registration;
	struct simnic_list live;

	struct simnic_extent extents[];
};

static struct simnic_mr *simnic_mr_of(struct ib_mr *ib)
{
	return container_of(ib, struct simnic_mr, ib);
}

/* Returns the MR that has the key's index, or NULL. The caller holds the RCU read lock. */
static struct simnic_mr *simnic_mr_find(struct ib_pd *pd, u32 key)
{
	return xa_load(&simnic_device_of(pd->device)->mrs, key >> 8);
}

static enum simnic_rule simnic_mr_check_pd(struct simnic_mr *mr, struct ib_pd *pd)
{
	lockdep_assert_held(&mr->lock);

	if (mr->destroyed)
		return SIMNIC_RULE_KEY;
	return mr->ib.pd == pd ? SIMNIC_KEPT : SIMNIC_RULE_PD;
}

void simnic_registration_init(struct simnic_registration *registration, const struct ib_reg_wr *wr)
{
	*registration = (struct simnic_registration){
		.iova = wr->mr->iova,
		.len = wr->mr->length,
		.key = wr->key,
		.access = wr->access,
		.mapping = simnic_mr_of(wr->mr)->mappings,
	};
}

static enum simnic_rule simnic_mr_register(struct simnic_mr *mr,
					   const struct simnic_registration *wanted)
{
	const struct simnic_list *list = &mr->mapped;
	struct simnic_extent *extents = mr->live.extents;

	if (mr->valid || wanted->mapping != READ_ONCE(mr->mappings) || !list->count)
		return SIMNIC_RULE_MR_STATE;
	if (wanted->access & IB_ACCESS_REMOTE_WRITE && !(wanted->access & IB_ACCESS_LOCAL_WRITE))
		return SIMNIC_RULE_ACCESS;
	if (list->first_offset + wanted->len > list->extents[list->count - 1].end)
		return SIMNIC_RULE_BOUNDS;
	if ((!mr->gaps && (wanted->iova & (PAGE_SIZE - 1)) != list->first_offset) ||
	    wanted->iova + wanted->len - 1 < wanted->iova)
		return SIMNIC_RULE_IOVA;

	mr->live = *list;
	mr->live.extents = memcpy(extents, list->extents, list->count * sizeof(*extents));
	mr->registration = *wanted;
	mr->valid = true;
	if (mr->gaps)
		atomic_inc(&simnic_device_of(mr->ib.device)->gaps_registrations);
	return SIMNIC_KEPT;
}

static enum simnic_rule simnic_mr_invalidate(struct simnic_mr *mr, u32 key, bool by_peer)
{
	if (key != mr->registration.key)
		return SIMNIC_RULE_KEY;
	if (by_peer && !mr->valid)
		return SIMNIC_RULE_MR_STATE;
	if (by_peer && !(mr->registration.access & SIMNIC_REMOTE))
		return SIMNIC_RULE_ACCESS;
	mr->valid = false;
	return SIMNIC_KEPT;
}

static enum simnic_rule simnic_list_copy(const struct simnic_list *list, struct device *dma,
					 u64 offset, void *packet, u32 len, bool to_memory)
{
	u32 low = 0, high = list->count - 1;

	offset += list->first_offset;
	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (list->extents[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	for (; len; low++) {
		const struct simnic_extent *extent = &list->extents[low];
		u32 piece = min_t(u64, len, extent->end - offset);
		u64 start = low ? extent[-1].end : 0;

		if (!simnic_dma_copy(dma, extent->addr + offset - start, packet, piece, to_memory))
			return SIMNIC_RULE_DMA;
		offset += piece;
		packet += piece;
		len -= piece;
	}
	return SIMNIC_KEPT;
}

static enum simnic_rule simnic_mr_access(struct simnic_mr *mr, const struct ib_sge *sge, u32 access,
					 void *packet)
{
	struct simnic_device *device = simnic_device_of(mr->ib.device);
	const struct simnic_registration *registration = &mr->registration;
	u64 offset = sge->addr - registration->iova;

	if (device->profile->lkey_keeps_mapped_iova && !(access & SIMNIC_REMOTE))
		offset = sge->addr - mr->live.iova;

	if (sge->lkey != registration->key)
		return SIMNIC_RULE_KEY;
	if (!mr->valid)
		return SIMNIC_RULE_MR_STATE;
	if (access & ~registration->access)
		return SIMNIC_RULE_ACCESS;
	if (offset > registration->len || sge->length > registration->len - offset)
		return SIMNIC_RULE_BOUNDS;
	if (!packet)
		return SIMNIC_KEPT;
	return simnic_list_copy(&mr->live, device->dma, offset, packet, sge->length,
				access & SIMNIC_WRITES);
}

enum simnic_rule simnic_key_register(struct ib_pd *pd,
				     const struct simnic_registration *registration)
{
	enum simnic_rule rule = SIMNIC_RULE_KEY;
	struct simnic_mr *mr;

	rcu_read_lock();
	mr = simnic_mr_find(pd, registration->key);
	if (mr) {
		spin_lock(&mr->lock);
		rule = simnic_mr_check_pd(mr, pd) ?: simnic_mr_register(mr, registration);
		spin_unlock(&mr->lock);
	}
	rcu_read_unlock();
	return rule;
}

enum simnic_rule simnic_key_invalidate(struct ib_pd *pd, u32 key, bool by_peer)
{
	enum simnic_rule rule = SIMNIC_RULE_KEY;
	struct simnic_mr *mr;

	rcu_read_lock();
	mr = simnic_mr_find(pd, key);
	if (mr) {
		spin_lock(&mr->lock);
		rule = simnic_mr_check_pd(mr, pd) ?: simnic_mr_invalidate(mr, key, by_peer);
		spin_unlock(&mr->lock);
	}
	rcu_read_unlock();
	return rule;
}

/* With no @packet, this only checks. An empty access needs no key. */
static enum simnic_rule simnic_key_access(const struct simnic_span *span, const struct ib_sge *sge,
					  void *packet)
{
	struct device *dma = simnic_device_of(span->pd->device)->dma;
	enum simnic_rule rule = SIMNIC_RULE_KEY;
	struct simnic_mr *mr;

	if (!sge->length)
		return SIMNIC_KEPT;
	if (sge->lkey == SIMNIC_DMA_LKEY) {
		if (span->access & SIMNIC_REMOTE)
			return SIMNIC_RULE_ACCESS;
		if (packet && !simnic_dma_copy(dma, sge->addr, packet, sge->length, span->access))
			return SIMNIC_RULE_DMA;
		return SIMNIC_KEPT;
	}

	rcu_read_lock();
	mr = simnic_mr_find(span->pd, sge->lkey);
	if (mr) {
		spin_lock(&mr->lock);
		rule = simnic_mr_check_pd(mr, span->pd) ?:
		       simnic_mr_access(mr, sge, span->access, packet);
		spin_unlock(&mr->lock);
	}
	rcu_read_unlock();
	return rule;
}

enum simnic_rule simnic_span_check(const struct simnic_span *span)
{
	enum simnic_rule rule = SIMNIC_KEPT;
	u32 i;

	for (i = 0; i < span->nr_sges && !rule; i++)
		rule = simnic_key_access(span, &span->sges[i], NULL);
	return rule;
}

/* Move @len bytes between @packet and the span, which is long enough, from @offset on. */
enum simnic_rule simnic_span_copy(const struct simnic_span *span, u32 offset, void *packet, u32 len)
{
	enum simnic_rule rule = SIMNIC_KEPT;
	const struct ib_sge *sge;

	for (sge = span->sges; len && !rule; sge++) {
		u32 skipped = min(offset, sge->length);
		struct ib_sge piece = {
			sge->addr + skipped, min(len, sge->length - skipped), sge->lkey
		};

		rule = simnic_key_access(span, &piece, packet);
		offset -= skipped;
		packet += piece.length;
		len -= piece.length;
	}
	return rule;
}

static int simnic_list_add(struct simnic_mr *mr, u64 addr, u32 len)
{
	struct simnic_list *list = &mr->mapped;
	struct simnic_extent *extent = &list->extents[list->count];

	if (list->count == mr->capacity)
		return -ENOMEM;
	extent->addr = addr;
	extent->end = (list->count ? extent[-1].end : 0) + len;
	list->count++;
	return 0;
}

static int simnic_set_page(struct ib_mr *ib, u64 addr)
{
	return simnic_list_add(simnic_mr_of(ib), addr, PAGE_SIZE);
}

static int simnic_map_gaps(struct simnic_mr *mr, struct scatterlist *sg, int nents, u32 offset)
{
	int count;

	mr->ib.iova = sg_dma_address(sg) + offset;
	mr->ib.length = 0;
	for (count = 0; count < nents; count++, sg = sg_next(sg), offset = 0) {
		if (simnic_list_add(mr, sg_dma_address(sg) + offset, sg_dma_len(sg) - offset))
			break;
		mr->ib.length += sg_dma_len(sg) - offset;
	}
	return count;
}

static int simnic_map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int nents,
			    unsigned int *offset)
{
	struct simnic_mr *mr = simnic_mr_of(ib);
	int count;

	might_sleep_if(simnic_device_of(ib->device)->profile->mapping_sleeps);
	if (ib->page_size != PAGE_SIZE || nents <= 0)
		return -EINVAL;

	WRITE_ONCE(mr->mappings, mr->mappings + 1);
	mr->mapped.count = 0;
	if (mr->gaps) {
		count = simnic_map_gaps(mr, sg, nents, offset ? *offset : 0);
		if (offset)
			*offset = 0;
	} else {
		count = ib_sg_to_pages(ib, sg, nents, offset, simnic_set_page);
	}
	mr->mapped.iova = ib->iova;
	mr->mapped.first_offset = mr->gaps ? 0 : ib->iova & (PAGE_SIZE - 1);
	return count;
}

static struct ib_mr *simnic_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 capacity)
{
	struct simnic_device *device = simnic_device_of(pd->device);
	u32 index, delay_ms = READ_ONCE(device->controls.mr_delay_ms);
	struct simnic_mr *mr;
	int err;

	if (type != IB_MR_TYPE_MEM_REG && !(type == IB_MR_TYPE_SG_GAPS && device->profile->gaps))
		return ERR_PTR(-EOPNOTSUPP);
	if (!capacity || capacity > device->profile->mr_pages)
		return ERR_PTR(-EINVAL);
	if (delay_ms)
		msleep(delay_ms);
	if (READ_ONCE(device->dead))
		return ERR_PTR(-EIO);

	mr = kvzalloc(struct_size(mr, extents, size_mul(2, capacity)), GFP_KERNEL | __GFP_NOWARN);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&mr->lock);
	mr->ib.device = pd->device;
	mr->ib.pd = pd;
	mr->capacity = capacity;
	mr->gaps = type == IB_MR_TYPE_SG_GAPS;
	mr->mapped.extents = mr->extents;
	mr->live.extents = mr->extents + capacity;

	err = xa_alloc_cyclic(&device->mrs, &index, mr, XA_LIMIT(SIMNIC_FIRST_MR, SIMNIC_LAST_MR),
			      &device->next_mr, GFP_KERNEL);
	if (err < 0) {
		kvfree(mr);
		return ERR_PTR(err);
	}
	mr->registration.key = index << 8;
	mr->ib.lkey = mr->registration.key;
	mr->ib.rkey = mr->registration.key;
	return &mr->ib;
}

static int simnic_dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct simnic_mr *mr = simnic_mr_of(ib);

	spin_lock(&mr->lock);
	mr->destroyed = true;
	spin_unlock(&mr->lock);
	xa_erase(&simnic_device_of(ib->device)->mrs, mr->registration.key >> 8);
	kvfree_rcu(mr, rcu);
	return 0;
}

/* ib_core takes no device for kernel consumers that lacks the next two operations. */
static struct ib_mr *simnic_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *simnic_reg_user_mr(struct ib_pd *pd, u64 start, u64 len, u64 iova, int access,
					SIMNIC_REG_USER_MR_TAIL)
{
	return ERR_PTR(-EOPNOTSUPP);
}

/* A PD is only an identity, which its address gives. */
static int simnic_touch_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

const struct ib_device_ops simnic_mr_ops = {
	.alloc_mr	= simnic_alloc_mr,
	.alloc_pd	= simnic_touch_pd,
	.dealloc_pd	= simnic_touch_pd,
	.dereg_mr	= simnic_dereg_mr,
	.get_dma_mr	= simnic_get_dma_mr,
	.map_mr_sg	= simnic_map_mr_sg,
	.reg_user_mr	= simnic_reg_user_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, simnic_pd, ib),
};
