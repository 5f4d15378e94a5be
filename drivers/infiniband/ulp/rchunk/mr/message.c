// SPDX-License-Identifier: GPL-2.0-only
/* The SGEs of a Send or a Receive, which unlike a Write cannot be divided. */

#include "region.h"

/* Appends part of a region to @list. On error the first *@count entries are as they were. */
static int rchunk_sges_add(struct ib_sge *list, int *count, unsigned int max_sges,
			   const struct rchunk_region *region, u32 offset, u32 len)
{
	const struct ib_sge *from = region->sges;
	unsigned int used = *count;

	if (!rchunk_region_ready(region) || offset > region->len || len > region->len - offset)
		return -EINVAL;
	if (!len)
		return 0;

	for (; offset >= from->length; from++)
		offset -= from->length;

	for (; len; from++, offset = 0) {
		u32 some = min(from->length - offset, len);

		if (used >= max_sges)
			return -E2BIG;
		list[used++] = (struct ib_sge){ from->addr + offset, some, from->lkey };
		len -= some;
	}
	*count = used;
	return 0;
}

static u64 rchunk_sges_len(const struct ib_sge *list, int count)
{
	u64 len = 0;

	while (count--)
		len += list[count].length;
	return len;
}

int rchunk_send_add(struct ib_send_wr *wr, unsigned int max_sges,
		    const struct rchunk_region *region, u32 offset, u32 len)
{
	const struct rchunk_limits *limits = &region->pool->limits;
	u64 total = rchunk_sges_len(wr->sg_list, wr->num_sge) + len;
	int err;

	if (region->role != RCHUNK_LOCAL_SOURCE || total > RCHUNK_REGION_MAX_LEN)
		return -EINVAL;
	err = rchunk_sges_add(wr->sg_list, &wr->num_sge, min(max_sges, limits->send_sges), region,
			      offset, len);
	if (!err && limits->lends_pages && total >= PAGE_SIZE)
		wr->send_flags |= IB_SEND_SIGNALED;
	return err;
}
EXPORT_SYMBOL_GPL(rchunk_send_add);

int rchunk_recv_add(struct ib_recv_wr *wr, unsigned int max_sges,
		    const struct rchunk_region *region, u32 offset, u32 len)
{
	u64 total = rchunk_sges_len(wr->sg_list, wr->num_sge) + len;

	if (region->role != RCHUNK_LOCAL_SINK || total > RCHUNK_REGION_MAX_LEN)
		return -EINVAL;
	return rchunk_sges_add(wr->sg_list, &wr->num_sge,
			       min(max_sges, region->pool->limits.recv_sges), region, offset, len);
}
EXPORT_SYMBOL_GPL(rchunk_recv_add);
