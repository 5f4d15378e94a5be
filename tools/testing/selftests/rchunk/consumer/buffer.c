// SPDX-License-Identifier: GPL-2.0-only
/*
 * Test data, and the memory that holds it.
 */
#include <linux/bvec.h>
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "test.h"

#define GUARD		0xa5
#define GAP_HEAD	101
#define GAP_TAIL	198

const char *const buffer_kind_names[] = {
	"pages", "vmalloc", "bvec", "sgl", "bvec_gaps", "sgl_gaps", "linear", "folio", NULL
};

static u8 pattern[PATTERN_PERIOD + PAGE_SIZE];

/* The pattern has no zero and no guard, so even one missing byte shows. */
void pattern_init(void)
{
	struct rnd_state random;
	unsigned int i;

	prandom_seed_state(&random, 8166);
	prandom_bytes_state(&random, pattern, PATTERN_PERIOD);
	for (i = 0; i < PATTERN_PERIOD; i++)
		if (!pattern[i] || pattern[i] == GUARD)
			pattern[i] ^= 0x3c;
	memcpy(pattern + PATTERN_PERIOD, pattern, PAGE_SIZE);
}

const u8 *pattern_at(u32 seed, u32 offset)
{
	return pattern + (seed % PATTERN_PERIOD + offset) % PATTERN_PERIOD;
}

static bool check_piece(const u8 *data, u32 seed, u32 offset, u32 len)
{
	const u8 *want = pattern_at(seed, offset);
	u32 i = 0;

	if (!memcmp(data, want, len))
		return true;
	while (i < len - 1 && data[i] == want[i])
		i++;
	return fail("byte %u is %#x, not %#x", offset + i, data[i], want[i]);
}

bool pattern_check(const void *data, u32 seed, u32 len)
{
	u32 done;

	for (done = 0; done < len; done += PAGE_SIZE)
		if (!check_piece(data + done, seed, done, min_t(u32, len - done, PAGE_SIZE)))
			return false;
	return true;
}

static bool is_contiguous(const struct buffer *buffer)
{
	return buffer->kind == BUFFER_LINEAR || buffer->kind == BUFFER_FOLIO;
}

static int by_falling_address(const void *a, const void *b)
{
	return page_to_pfn(*(struct page **)a) < page_to_pfn(*(struct page **)b) ? 1 : -1;
}

static bool alloc_scattered(struct buffer *buffer, gfp_t gfp)
{
	unsigned int i;

	for (i = 0; i < buffer->nr_pages; i++) {
		buffer->pages[i] = alloc_page(gfp);
		if (!buffer->pages[i])
			return false;
	}
	sort(buffer->pages, buffer->nr_pages, sizeof(*buffer->pages), by_falling_address, NULL);
	return true;
}

static bool alloc_contiguous(struct buffer *buffer, gfp_t gfp)
{
	struct page *first = alloc_pages(gfp | __GFP_COMP, order_base_2(buffer->nr_pages));
	unsigned int i;

	for (i = 0; first && i < buffer->nr_pages; i++)
		buffer->pages[i] = pfn_to_page(page_to_pfn(first) + i);
	return first;
}

static bool describe_as_bvec(struct buffer *buffer, gfp_t gfp)
{
	unsigned int i, count = is_contiguous(buffer) ? 1 : buffer->nr_pages;

	buffer->bvec = kmalloc_array(count, sizeof(*buffer->bvec), gfp);
	for (i = 0; buffer->bvec && i < count; i++)
		bvec_set_page(&buffer->bvec[i], buffer->pages[i],
			      buffer->nr_pages / count * buffer->stride, buffer->head);
	return buffer->bvec;
}

static bool describe_as_sgl(struct buffer *buffer, gfp_t gfp)
{
	struct scatterlist *entry;
	unsigned int i;

	if (sg_alloc_table(&buffer->table, buffer->nr_pages, gfp))
		return false;
	for_each_sgtable_sg(&buffer->table, entry, i)
		sg_set_page(entry, buffer->pages[i], buffer->stride, buffer->head);
	return true;
}

static bool describe(struct buffer *buffer, gfp_t gfp)
{
	switch (buffer->kind) {
	case BUFFER_VMALLOC:
		buffer->addr = vmap(buffer->pages, buffer->nr_pages, VM_MAP, PAGE_KERNEL);
		return buffer->addr;
	case BUFFER_LINEAR:
		buffer->addr = page_address(buffer->pages[0]);
		return true;
	case BUFFER_BVEC:
	case BUFFER_BVEC_GAPS:
	case BUFFER_FOLIO:
		return describe_as_bvec(buffer, gfp);
	case BUFFER_SGL:
	case BUFFER_SGL_GAPS:
		return describe_as_sgl(buffer, gfp);
	default:
		return true;
	}
}

/* The pages up to the window's end, and one more of guards. */
static unsigned int pages_for(const struct buffer *buffer, u32 offset, u32 len)
{
	return DIV_ROUND_UP(offset + len, buffer->stride) + 1;
}

bool buffer_alloc(struct buffer *buffer, enum buffer_kind kind, u32 offset, u32 len, gfp_t gfp)
{
	bool gaps = kind == BUFFER_BVEC_GAPS || kind == BUFFER_SGL_GAPS;

	buffer->kind = kind;
	buffer->head = gaps ? GAP_HEAD : 0;
	buffer->stride = gaps ? PAGE_SIZE - GAP_HEAD - GAP_TAIL : PAGE_SIZE;
	buffer->nr_pages = pages_for(buffer, offset, len);
	buffer->pages = kcalloc(buffer->nr_pages, sizeof(*buffer->pages), gfp);
	if (!buffer->pages ||
	    !(is_contiguous(buffer) ? alloc_contiguous : alloc_scattered)(buffer, gfp) ||
	    !describe(buffer, gfp))
		return fail("no memory for a buffer of %u bytes", len);

	buffer_select(buffer, offset, len);
	return true;
}

void buffer_free(struct buffer *buffer)
{
	unsigned int i, count = is_contiguous(buffer) ? 1 : buffer->nr_pages;

	if (!buffer->pages)
		return;
	if (buffer->kind == BUFFER_VMALLOC)
		vunmap(buffer->addr);
	sg_free_table(&buffer->table);
	kfree(buffer->bvec);
	for (i = 0; i < count && buffer->pages[i]; i++)
		put_page(buffer->pages[i]);
	kfree(buffer->pages);
	memset(buffer, 0, sizeof(*buffer));
}

static void free_action(void *buffer)
{
	buffer_free(buffer);
}

struct buffer *buffer_create(enum buffer_kind kind, u32 offset, u32 len)
{
	struct buffer *buffer = test_alloc(sizeof(*buffer));

	test_on_free(free_action, buffer);
	require(buffer_alloc(buffer, kind, offset, len, GFP_KERNEL));
	return buffer;
}

void buffer_select(struct buffer *buffer, u32 offset, u32 len)
{
	if (!expect_le(pages_for(buffer, offset, len), buffer->nr_pages))
		return;

	buffer->offset = offset;
	if (buffer->addr)
		buffer->buf = rchunk_buf_virt(buffer->addr + offset, len);
	else if (buffer->bvec)
		buffer->buf = rchunk_buf_bvec(buffer->bvec, offset, len);
	else if (buffer->table.sgl)
		buffer->buf = rchunk_buf_sgl(buffer->table.sgl, offset, len);
	else
		buffer->buf = rchunk_buf_pages(buffer->pages, offset, len);
}

/* Bytes @start to @end of @page are those of the window from @offset on. */
struct piece {
	u8 *page;
	u32 start;
	u32 end;
	u32 offset;
};

/* Find what page @index holds of the window's first @len bytes. */
static bool get_piece(const struct buffer *buffer, unsigned int index, u32 len, struct piece *piece)
{
	u32 low = index * buffer->stride, high = low + buffer->stride;
	u32 start = clamp(buffer->offset, low, high);
	u32 end = clamp(buffer->offset + len, low, high);

	if (index >= pages_for(buffer, buffer->offset, buffer->buf.len))
		return false;
	piece->page = page_address(buffer->pages[index]);
	piece->start = buffer->head + start - low;
	piece->end = buffer->head + end - low;
	piece->offset = start < end ? start - buffer->offset : 0;
	return true;
}

void buffer_fill(struct buffer *buffer, u32 seed, u32 len)
{
	struct piece piece;
	unsigned int i;

	for (i = 0; get_piece(buffer, i, len, &piece); i++) {
		memset(piece.page, GUARD, piece.start);
		memcpy(piece.page + piece.start, pattern_at(seed, piece.offset),
		       piece.end - piece.start);
		memset(piece.page + piece.end, GUARD, PAGE_SIZE - piece.end);
	}
}

static bool check_guards(const struct piece *piece, unsigned int index)
{
	const u8 *bad = memchr_inv(piece->page, GUARD, piece->start) ?:
			memchr_inv(piece->page + piece->end, GUARD, PAGE_SIZE - piece->end);

	return !bad || fail("guard byte %td of page %u is %#x; the data there is %u to %u",
			    bad - piece->page, index, *bad, piece->start, piece->end);
}

bool buffer_check(const struct buffer *buffer, u32 seed, u32 len)
{
	struct piece piece;
	unsigned int i;

	for (i = 0; get_piece(buffer, i, len, &piece); i++)
		if (!check_piece(piece.page + piece.start, seed, piece.offset,
				 piece.end - piece.start) || !check_guards(&piece, i))
			return fail("in a %s buffer at offset %u, with %u of %u bytes",
				    buffer_kind_names[buffer->kind], buffer->offset, len,
				    buffer->buf.len);
	return expect_le(len, buffer->buf.len);
}

bool buffer_extract(const struct buffer *buffer, void *to, u32 len)
{
	struct piece piece;
	unsigned int i;

	if (!expect_le(len, buffer->buf.len))
		return false;
	for (i = 0; get_piece(buffer, i, len, &piece); i++) {
		memcpy(to + piece.offset, piece.page + piece.start, piece.end - piece.start);
		if (!check_guards(&piece, i))
			return false;
	}
	return true;
}
