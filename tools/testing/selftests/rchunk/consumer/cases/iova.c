// SPDX-License-Identifier: GPL-2.0-only
/*
 * All 64 bits of an iova reach the device. The peer takes only keys from rchunk:
 * an address that was cut short on both sides alike would still move the data.
 */
#include "device.h"
#include "options.h"
#include "pair.h"
#include "test.h"

#define MAX_SEGMENTS	16

static const char *const modes[] = {
	[RCHUNK_IOVA_BASE] = "base", [RCHUNK_IOVA_EXACT] = "exact", [RCHUNK_IOVA_DMA] = "dma", NULL
};

static struct area_spec opt_spec(enum rchunk_role role)
{
	return (struct area_spec){
		.role	= role,
		.len	= opt_u32("len", 20001),
		.offset	= opt_u32("offset", 0),
		.kind	= opt_choice("buffers", buffer_kind_names),
		.seed	= role,
	};
}

/* With virtual DMA, a DMA address is the kernel's own. */
static u64 dma_address(struct page *page)
{
	return (u64)opt_u32("high_bits", 0) << 32 | (uintptr_t)page_address(page);
}

/* Work out the segments from the header's rules. The window starts in its first page. */
static unsigned int predict(const struct area *area, enum rchunk_iova_mode mode, u64 iova,
			    struct rchunk_segment *segments)
{
	const struct buffer *buffer = area->buffer;
	u32 pages = buffer->head ? 1 : area->end->limits.mr_pages;
	u32 left = buffer->buf.len, skip = buffer->offset, page = 0;
	unsigned int count;

	for (count = 0; left; count++, page += pages, skip = 0) {
		u64 start = round_down(iova, PAGE_SIZE) + (u64)page * PAGE_SIZE;

		require(expect(count < MAX_SEGMENTS));
		if (mode == RCHUNK_IOVA_DMA)
			start = dma_address(buffer->pages[page]);
		segments[count].iova = start + buffer->head + skip;
		segments[count].len = min(left, pages * buffer->stride - skip);
		left -= segments[count].len;
	}
	return count;
}

/*
 * The same where only the DMA API knows the in-page offsets and the gaps, or the DMA addresses.
 * The pages of a chosen iova still follow from the rules.
 */
static unsigned int follow(const struct area *area, enum rchunk_iova_mode mode, u64 iova,
			   struct rchunk_segment *segments)
{
	const struct rchunk_segment *told = rchunk_region_segments(area->region);
	unsigned int i, count = rchunk_region_nr_mrs(area->region);
	u64 page = round_down(iova, PAGE_SIZE);

	require(expect_le(count, MAX_SEGMENTS));
	expect_eq(told->iova & ~PAGE_MASK, rchunk_region_page_offset(area->region));
	for (i = 0; i < count; i++) {
		segments[i] = told[i];
		if (mode != RCHUNK_IOVA_DMA)
			segments[i].iova = page + (told[i].iova & ~PAGE_MASK);
		page = round_up(segments[i].iova + segments[i].len, PAGE_SIZE);
	}
	return count;
}

static void reach(struct end *owner, bool write)
{
	struct area_spec spec =
		opt_spec(write ? RCHUNK_ROLE_REMOTE_SINK : RCHUNK_ROLE_REMOTE_SOURCE);
	enum rchunk_iova_mode mode = opt_choice("mode", modes);
	struct rchunk_segment segments[MAX_SEGMENTS];
	struct area *local, *area = area_map(owner, spec);
	const struct rchunk_segment *told;
	struct ib_device *device = owner->id->device;
	unsigned int i, count;
	u64 iova = opt_iova();

	if (mode == RCHUNK_IOVA_EXACT && device_bounces(device))
		iova = round_down(iova, PAGE_SIZE) + rchunk_region_page_offset(area->region);
	area_register(area, mode, iova);
	told = rchunk_region_segments(area->region);
	if (device_bounces(device) || (mode == RCHUNK_IOVA_DMA && !ib_uses_virt_dma(device)))
		count = follow(area, mode, iova, segments);
	else
		count = predict(area, mode, iova, segments);
	require(expect_eq(rchunk_region_nr_mrs(area->region), count));
	for (i = 0; i < count; i++) {
		expect_eq(told[i].iova, segments[i].iova);
		expect_eq(told[i].len, segments[i].len);
		segments[i].key = told[i].key;
	}
	note("segments=%u", count);

	spec.role = write ? RCHUNK_ROLE_LOCAL_SOURCE : RCHUNK_ROLE_READ_SINK;
	spec.kind = BUFFER_LINEAR;
	local = area_create(owner->other, spec);
	require(areas_move(&local, 1, write, segments, count) ||
		fail("the device refused the address %#llx", segments[0].iova));
	area_release(write ? local : area);
	area_expect_filled(write ? area : local);
}

static void iova_reached(void)
{
	struct end *owner = pair_connect();

	reach(owner, true);
	reach(owner, false);
}

/* A refusal builds nothing, and leaves the region fit for another address. */
static void iova_refused(void)
{
	struct area *area = area_map(pair_connect(), opt_spec(RCHUNK_ROLE_REMOTE_SINK));
	int wanted = opt_u32("wraps", 0) ? -EOVERFLOW : -EINVAL;
	struct rchunk_chain chain = empty_chain();

	expect_eq(rchunk_region_register(area->region, opt_choice("mode", modes), opt_iova(),
					 &chain), wanted);
	expect(!chain.count && !chain.first);
	require(expect(!rchunk_region_segments(area->region)));
	area_register(area, RCHUNK_IOVA_BASE, 0);
	area_release(area);
}

const struct test_case iova_cases[] = {
	{ "iova_reached", iova_reached },
	{ "iova_refused", iova_refused },
	{}
};
