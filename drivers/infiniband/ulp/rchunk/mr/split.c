// SPDX-License-Identifier: GPL-2.0-only
/*
 * Dividing a mapped region among MRs or SGEs. This goes by DMA addresses, since
 * an IOMMU or a bounce buffer can both close gaps and open them.
 *
 * An ordinary MR is a list of pages, so its bytes can jump only from the end of
 * one page to the start of another. Any other jump is a gap. An SG_GAPS MR is a list of
 * any extents, but is slower, so only a region with a gap takes that type. It holds no more
 * than a page's worth of bytes for each entry, so that substitute.c can move it to single pages.
 * Either way, whatever fits in an MR still fits with its head cut off, so
 * filling each MR before starting the next gives the fewest.
 *
 * ib_map_mr_sg() is handed exactly what fits. Drivers differ, and some are
 * wrong, in how they take an offset and in what they report of a partial entry.
 */

#include "mr/buf.h"
#include "mr/debug.h"
#include "mr/region.h"

struct rchunk_extent {
	u64 addr;
	u32 len;
};

struct rchunk_splitter {
	struct rchunk_span *span;	/* being filled */
	struct scatterlist *piece;	/* the next free one */
	u32 used;			/* pages or entries in @span */
	u32 capacity;
	bool gaps;			/* the MRs are of type SG_GAPS */
	unsigned int top;		/* the pool's highest class */
};

/* Takes the longest run of consecutive addresses off the array that ends at @end. */
static __always_inline struct rchunk_extent rchunk_next_extent(struct scatterlist **sg,
							       const struct scatterlist *end)
{
	struct rchunk_extent extent = { sg_dma_address(*sg), 0 };

	do {
		extent.len += sg_dma_len(*sg);
	} while (++*sg < end && sg_dma_address(*sg) == extent.addr + extent.len);
	return extent;
}

/* An entry is cut only where an MR is full, and spans at most two partial pages. */
size_t rchunk_split_max_pieces(const struct rchunk_limits *limits, size_t nents, u32 len)
{
	return size_add(nents, size_add(PFN_DOWN(len), size_mul(2, nents)) / limits->mr_pages);
}

static void rchunk_span_close(struct rchunk_splitter *splitter)
{
	struct rchunk_span *span = splitter->span;

	sg_mark_end(splitter->piece - 1);
	if (!splitter->gaps)
		span->class = rchunk_mr_class(splitter->used);
	else if (max_t(u32, splitter->used, PFN_UP(span->len)) <= RCHUNK_SMALL_GAPS)
		span->class = splitter->top - 1;
	else
		span->class = splitter->top;
	splitter->span++;
	splitter->used = 0;
}

/* Puts as much of @extent as fits into the current span, and takes that off it. */
static void rchunk_span_add(struct rchunk_splitter *splitter, struct rchunk_extent *extent)
{
	struct scatterlist *piece = splitter->piece++;
	u32 offset = rchunk_page_offset(extent->addr);
	u32 len = extent->len;

	if (!splitter->used)
		*splitter->span = (struct rchunk_span){};

	if (splitter->gaps) {
		len = min(len, (splitter->capacity << PAGE_SHIFT) - splitter->span->len);
		splitter->used++;
	} else {
		len = min(len, ((splitter->capacity - splitter->used) << PAGE_SHIFT) - offset);
		splitter->used += PFN_UP(offset + len);
	}

	memset(piece, 0, sizeof(*piece));
	sg_dma_address(piece) = extent->addr;
	sg_dma_len(piece) = len;
	splitter->span->nr_pieces++;
	splitter->span->len += len;
	extent->addr += len;
	extent->len -= len;
}

/* Returns false at the first gap if SG_GAPS MRs, which @gaps asks for, could be had. */
static bool rchunk_split(struct rchunk_region *region, bool gaps)
{
	struct scatterlist *sg = region->sgl, *end = sg + region->nr_mapped;
	struct rchunk_splitter splitter = {
		.span		= region->spans,
		.piece		= region->pieces,
		.capacity	= region->pool->limits.mr_pages,
		.gaps		= gaps,
		.top		= region->pool->top,
	};
	u64 high_bits = rchunk_debug_high_bits(region->pool->pd->device);
	u64 last_end = 0;

	while (sg < end) {
		struct rchunk_extent extent = rchunk_next_extent(&sg, end);

		extent.addr |= high_bits;
		if (!gaps && splitter.piece != region->pieces &&
		    rchunk_page_offset(last_end | extent.addr)) {
			if (region->pool->limits.gaps)
				return false;
			if (splitter.used)
				rchunk_span_close(&splitter);
		}
		last_end = extent.addr + extent.len;

		do {
			rchunk_span_add(&splitter, &extent);
			if (splitter.used == splitter.capacity ||
			    splitter.span->len == splitter.capacity << PAGE_SHIFT)
				rchunk_span_close(&splitter);
		} while (extent.len);
	}
	if (splitter.used)
		rchunk_span_close(&splitter);

	region->nr_mrs = splitter.span - region->spans;
	region->nr_sges = region->nr_mrs;
	return true;
}

void rchunk_split_into_mrs(struct rchunk_region *region)
{
	if (!rchunk_split(region, false))
		rchunk_split(region, true);
}

void rchunk_split_into_sges(struct rchunk_region *region)
{
	struct scatterlist *sg = region->sgl, *end = sg + region->nr_mapped;
	u32 lkey = region->pool->pd->local_dma_lkey;
	struct ib_sge *sge = region->sges;

	while (sg < end) {
		struct rchunk_extent extent = rchunk_next_extent(&sg, end);

		*sge++ = (struct ib_sge){ .addr = extent.addr, .length = extent.len, .lkey = lkey };
	}
	region->nr_mrs = 0;
	region->nr_sges = sge - region->sges;
}
