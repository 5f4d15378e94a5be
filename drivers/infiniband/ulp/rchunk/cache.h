/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CACHE_H
#define _RCHUNK_CACHE_H

#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#define RCHUNK_CACHE_MIN_SHIFT	9
#define RCHUNK_CACHE_MAX_SHIFT	30
#define RCHUNK_CACHE_CLASSES	(RCHUNK_CACHE_MAX_SHIFT - RCHUNK_CACHE_MIN_SHIFT + 1)

/*
 * Virtually contiguous memory that a device can be given. It is zeroed when
 * new, and afterwards holds whatever its cache's earlier users left in it.
 */
struct rchunk_block {
	void *data;
	size_t size;

	struct rchunk_cache *cache;
	struct list_head entry;
	bool reserved;
	bool aged;
};

struct rchunk_cache {
	spinlock_t lock;		/* the lists, @ageing and @allocations */
	struct list_head idle[RCHUNK_CACHE_CLASSES];
	struct list_head surplus;	/* to be freed, which may sleep */
	struct list_head reserve;
	struct delayed_work age_work;
	struct work_struct surplus_work;
	bool ageing;
	u64 allocations;
};

/* The memory that a block for @size bytes takes. */
static inline size_t rchunk_block_size(size_t size)
{
	return roundup_pow_of_two(max_t(size_t, size, BIT(RCHUNK_CACHE_MIN_SHIFT)));
}

void rchunk_cache_init(struct rchunk_cache *cache);
int rchunk_cache_reserve(struct rchunk_cache *cache, size_t size);
void rchunk_cache_destroy(struct rchunk_cache *cache);
u64 rchunk_cache_allocations(struct rchunk_cache *cache);

struct rchunk_block *rchunk_block_get(struct rchunk_cache *cache, size_t size, gfp_t gfp);
void rchunk_block_put(struct rchunk_block *block);

#endif /* _RCHUNK_CACHE_H */
