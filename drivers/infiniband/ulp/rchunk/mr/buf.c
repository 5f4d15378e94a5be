// SPDX-License-Identifier: GPL-2.0-only
/* The four kinds of buffer, seen alike as runs of physically contiguous bytes. */

#include <linux/bvec.h>
#include <linux/export.h>
#include <linux/highmem.h>
#include <linux/scatterlist.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "mr/buf.h"

struct rchunk_run {
	phys_addr_t phys;
	u32 len;
};

static struct page *rchunk_run_page(const struct rchunk_run *run)
{
	return pfn_to_page(PHYS_PFN(run->phys));
}

static void rchunk_run_skip(struct rchunk_run *run, u32 len)
{
	run->phys += len;
	run->len -= len;
}

/*
 * Takes the first run off @rest, which must not be empty. A run is never empty.
 * Inlined because it is most of what mapping a page costs.
 */
static __always_inline struct rchunk_run rchunk_buf_next(struct rchunk_buf *rest)
{
	struct rchunk_run run;
	struct page *page;
	u32 start, len;

	switch (rest->kind) {
	case RCHUNK_BUF_PAGES:
		rest->pages += rest->offset >> PAGE_SHIFT;
		page = *rest->pages++;
		start = offset_in_page(rest->offset);
		len = PAGE_SIZE - start;
		break;
	case RCHUNK_BUF_BVEC:
		for (; rest->offset >= rest->bvec->bv_len; rest->bvec++)
			rest->offset -= rest->bvec->bv_len;
		page = rest->bvec->bv_page;
		start = rest->bvec->bv_offset + rest->offset;
		len = rest->bvec->bv_len - rest->offset;
		rest->bvec++;
		break;
	case RCHUNK_BUF_SGL:
		for (; rest->offset >= rest->sgl->length; rest->sgl = sg_next(rest->sgl))
			rest->offset -= rest->sgl->length;
		page = sg_page(rest->sgl);
		start = rest->sgl->offset + rest->offset;
		len = rest->sgl->length - rest->offset;
		if (len < rest->len)
			rest->sgl = sg_next(rest->sgl);
		break;
	default:
		rest->addr += rest->offset;
		start = offset_in_page(rest->addr);
		if (is_vmalloc_addr(rest->addr)) {
			page = vmalloc_to_page(rest->addr);
			len = PAGE_SIZE - start;
		} else {
			page = virt_to_page(rest->addr);
			len = rest->len;
		}
		rest->addr += len;
	}

	run.phys = PFN_PHYS(page_to_pfn(page)) + start;
	run.len = min(len, rest->len);
	rest->offset = 0;
	rest->len -= run.len;
	return run;
}

bool rchunk_buf_valid(const struct rchunk_buf *buf)
{
	u64 end = (u64)buf->offset + buf->len;

	if ((unsigned int)buf->kind > RCHUNK_BUF_SGL || end > SZ_4G)
		return false;
	if (!buf->len)
		return true;
	if (!buf->addr)
		return false;
	return buf->kind != RCHUNK_BUF_SGL || sg_nents_for_len(buf->sgl, end) > 0;
}
EXPORT_SYMBOL_GPL(rchunk_buf_valid);

bool rchunk_buf_mappable(const struct rchunk_buf *buf)
{
	struct page *page;
	void *first;

	if (buf->kind != RCHUNK_BUF_VIRT || !buf->len)
		return true;

	first = buf->addr + buf->offset;
	if (object_is_on_stack(first))
		return false;
	if (is_vmalloc_addr(first))
		page = vmalloc_to_page(first);
	else if (virt_addr_valid(first) && virt_addr_valid(first + buf->len - 1))
		page = virt_to_page(first);
	else
		return false;

	/* The kernel's image passes for linear or vmalloc memory, but its pages are reserved. */
	return page && (!PageReserved(page) || is_zone_device_page(page));
}
EXPORT_SYMBOL_GPL(rchunk_buf_mappable);

/* One page at a time, since that is all that highmem can map. */
static void rchunk_buf_copy(struct rchunk_buf rest, void *flat, u32 total, bool to_buf)
{
	rest.len = total;
	while (rest.len) {
		struct rchunk_run run = rchunk_buf_next(&rest);

		while (run.len) {
			u32 offset = rchunk_page_offset(run.phys);
			u32 len = min_t(u32, run.len, PAGE_SIZE - offset);

			if (to_buf)
				memcpy_to_page(rchunk_run_page(&run), offset, flat, len);
			else
				memcpy_from_page(flat, rchunk_run_page(&run), offset, len);
			flat += len;
			rchunk_run_skip(&run, len);
		}
	}
}

void rchunk_buf_copy_out(const struct rchunk_buf *buf, void *to, u32 len)
{
	len = min(len, buf->len);
	if (buf->kind != RCHUNK_BUF_VIRT)
		rchunk_buf_copy(*buf, to, len, false);
	else if (len)
		memcpy(to, buf->addr + buf->offset, len);
}
EXPORT_SYMBOL_GPL(rchunk_buf_copy_out);

void rchunk_buf_copy_in(const struct rchunk_buf *buf, const void *from, u32 len)
{
	len = min(len, buf->len);
	if (buf->kind != RCHUNK_BUF_VIRT)
		rchunk_buf_copy(*buf, (void *)from, len, true);
	else if (len)
		memcpy(buf->addr + buf->offset, from, len);
}
EXPORT_SYMBOL_GPL(rchunk_buf_copy_in);

static unsigned int rchunk_pages_spanned(unsigned long start, u32 len)
{
	return (offset_in_page(start) + (u64)len + PAGE_SIZE - 1) >> PAGE_SHIFT;
}

/* How many runs a valid, mappable buffer has, before any are merged. */
unsigned int rchunk_buf_nr_runs(const struct rchunk_buf *buf)
{
	struct rchunk_buf rest = *buf;
	unsigned int runs;

	if (!buf->len)
		return 0;
	if (buf->kind == RCHUNK_BUF_PAGES)
		return rchunk_pages_spanned(buf->offset, buf->len);
	if (rchunk_buf_is_vmalloc(buf))
		return rchunk_pages_spanned((unsigned long)buf->addr + buf->offset, buf->len);

	for (runs = 0; rest.len; runs++)
		rchunk_buf_next(&rest);
	return runs;
}

/*
 * An entry's struct pages must be consecutive as well as its memory. Device
 * memory is mapped according to its owner, which may change from page to page.
 */
static bool rchunk_sg_extend(struct rchunk_sg_builder *builder, const struct rchunk_run *run)
{
	struct scatterlist *last;
	struct page *page;
	u32 end;

	if (run->phys != builder->end || !builder->nents)
		return false;

	last = &builder->sgl[builder->nents - 1];
	page = rchunk_run_page(run);
	end = last->offset + last->length;
	if (run->len > builder->max_entry - end || page != sg_page(last) + (end >> PAGE_SHIFT) ||
	    is_zone_device_page(page) || is_zone_device_page(sg_page(last)))
		return false;

	last->length += run->len;
	return true;
}

/* A long run is cut at page boundaries, so that no IOMMU turns the cut into a gap. */
static void rchunk_sg_append(struct rchunk_sg_builder *builder, struct rchunk_run run)
{
	do {
		struct scatterlist *sg = &builder->sgl[builder->nents++];
		u32 offset = rchunk_page_offset(run.phys);
		u32 len = min(run.len, builder->max_entry - offset);

		memset(sg, 0, sizeof(*sg));
		sg_set_page(sg, rchunk_run_page(&run), len, offset);
		rchunk_run_skip(&run, len);
	} while (run.len);
}

/* Appends a valid, mappable buffer. The caller marks the end of the list. */
void rchunk_buf_to_sg(const struct rchunk_buf *buf, struct rchunk_sg_builder *builder)
{
	struct rchunk_sg_builder local = *builder;
	struct rchunk_buf rest = *buf;

	/* Working on copies lets the compiler keep both in registers. */
	while (rest.len) {
		struct rchunk_run run = rchunk_buf_next(&rest);

		if (!rchunk_sg_extend(&local, &run))
			rchunk_sg_append(&local, run);
		local.end = run.phys + run.len;
	}
	*builder = local;
}
