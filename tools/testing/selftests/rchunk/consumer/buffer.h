/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory of each kind that rchunk takes, with known bytes inside and guard bytes
 * all round. It is filled and checked without rchunk's help.
 */
#ifndef CONSUMER_BUFFER_H
#define CONSUMER_BUFFER_H

#include <linux/scatterlist.h>
#include <rdma/rchunk_mr.h>

/*
 * Test data is a random sequence, entered at a seed. Its period is prime, so
 * bytes that land some pages or words away from their place never match.
 */
#define PATTERN_PERIOD	65537

void pattern_init(void);

/* At least PAGE_SIZE bytes of the sequence. */
const u8 *pattern_at(u32 seed, u32 offset);

bool pattern_check(const void *data, u32 seed, u32 len);

/* No two pages are adjacent, except in the last two kinds. */
enum buffer_kind {
	BUFFER_PAGES,
	BUFFER_VMALLOC,
	BUFFER_BVEC,
	BUFFER_SGL,
	BUFFER_BVEC_GAPS,	/* each entry lies well inside its page */
	BUFFER_SGL_GAPS,
	BUFFER_LINEAR,		/* an address in the direct map */
	BUFFER_FOLIO,		/* one bio_vec of many pages */
};

extern const char *const buffer_kind_names[];

/*
 * @buf: the window, which is what rchunk is given
 * @offset: where the window starts
 * @head: unused bytes at the start of each page
 * @stride: used bytes in each page
 */
struct buffer {
	struct rchunk_buf buf;
	enum buffer_kind kind;
	u32 offset;
	u32 head;
	u32 stride;
	unsigned int nr_pages;
	struct page **pages;
	void *addr;
	struct bio_vec *bvec;
	struct sg_table table;
};

/*
 * @buffer starts zeroed, and may be freed in that state or after a failure.
 * Only BUFFER_VMALLOC needs process context.
 */
bool buffer_alloc(struct buffer *buffer, enum buffer_kind kind, u32 offset, u32 len, gfp_t gfp);
void buffer_free(struct buffer *buffer);

/* For a case's own thread: a buffer that is freed when the case ends. */
struct buffer *buffer_create(enum buffer_kind kind, u32 offset, u32 len);

/* Move the window. It may end no later than it first did. */
void buffer_select(struct buffer *buffer, u32 offset, u32 len);

/* The window's first @len bytes are the pattern, and all other bytes are guards. */
void buffer_fill(struct buffer *buffer, u32 seed, u32 len);
bool buffer_check(const struct buffer *buffer, u32 seed, u32 len);

/* Copy out the window's first @len bytes, and check that all others are guards. */
bool buffer_extract(const struct buffer *buffer, void *to, u32 len);

static inline void buffer_clear(struct buffer *buffer)
{
	buffer_fill(buffer, 0, 0);
}

static inline bool buffer_check_clear(const struct buffer *buffer)
{
	return buffer_check(buffer, 0, 0);
}

#endif
