// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cache of memory blocks in power-of-two sizes, which is how the data path
 * avoids allocating. Each connection and pool has its own, so that they share
 * no lock and one peer's bytes never reach another. A block that stays idle for
 * a whole period is freed.
 */

#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "cache.h"
#include "workqueues.h"

#define RCHUNK_CACHE_PERIOD	(5 * HZ)

static size_t rchunk_block_size(size_t size)
{
	if (size > BIT(RCHUNK_CACHE_MAX_SHIFT))
		return PAGE_ALIGN(size);
	return roundup_pow_of_two(max_t(size_t, size, BIT(RCHUNK_CACHE_MIN_SHIFT)));
}

/* Blocks above the largest class keep their own size, and share one list. */
static struct list_head *rchunk_idle_list(struct rchunk_cache *cache, size_t size)
{
	if (size > BIT(RCHUNK_CACHE_MAX_SHIFT))
		return &cache->oversized;
	return &cache->idle[ilog2(size) - RCHUNK_CACHE_MIN_SHIFT];
}

static struct rchunk_block *rchunk_block_alloc(struct rchunk_cache *cache, size_t size, gfp_t gfp)
{
	struct rchunk_block *block = kzalloc(sizeof(*block), gfp | __GFP_NOWARN);

	if (!block)
		return NULL;
	block->data = kvzalloc(size, gfp | __GFP_NOWARN);
	if (!block->data) {
		kfree(block);
		return NULL;
	}
	block->size = size;
	block->cache = cache;
	return block;
}

static void rchunk_blocks_free(struct list_head *list)
{
	struct rchunk_block *block, *next;

	list_for_each_entry_safe(block, next, list, entry) {
		kvfree(block->data);
		kfree(block);
	}
}

static struct rchunk_block *rchunk_block_take(struct list_head *list, size_t size)
{
	struct rchunk_block *block;

	list_for_each_entry(block, list, entry) {
		if (block->size >= size) {
			list_del(&block->entry);
			return block;
		}
	}
	return NULL;
}

/* Returns at least @size bytes, or NULL. Any context that @gfp allows. */
struct rchunk_block *rchunk_block_get(struct rchunk_cache *cache, size_t size, gfp_t gfp)
{
	size_t rounded = rchunk_block_size(size);
	struct rchunk_block *block;

	spin_lock_bh(&cache->lock);
	block = rchunk_block_take(rchunk_idle_list(cache, rounded), rounded);
	spin_unlock_bh(&cache->lock);
	if (block)
		return block;

	block = rchunk_block_alloc(cache, rounded, gfp);

	spin_lock_bh(&cache->lock);
	if (block)
		cache->allocations++;
	else
		block = rchunk_block_take(&cache->reserve, size);
	spin_unlock_bh(&cache->lock);
	return block;
}

/* Process or atomic context. Takes NULL. */
void rchunk_block_put(struct rchunk_block *block)
{
	struct rchunk_cache *cache;

	if (!block)
		return;
	cache = block->cache;

	spin_lock_bh(&cache->lock);
	if (block->reserved) {
		list_add(&block->entry, &cache->reserve);
	} else {
		block->aged = false;
		list_add(&block->entry, rchunk_idle_list(cache, block->size));
		if (!cache->ageing)
			queue_delayed_work(rchunk_wq, &cache->age_work, RCHUNK_CACHE_PERIOD);
		cache->ageing = true;
	}
	spin_unlock_bh(&cache->lock);
}

/* Moves what was idle last time too onto @stale. Returns true if any block stays. */
static bool rchunk_age_list(struct list_head *list, struct list_head *stale)
{
	struct rchunk_block *block, *next;

	list_for_each_entry_safe(block, next, list, entry) {
		if (block->aged)
			list_move(&block->entry, stale);
		block->aged = true;
	}
	return !list_empty(list);
}

static void rchunk_cache_age(struct work_struct *work)
{
	struct rchunk_cache *cache = container_of(work, struct rchunk_cache, age_work.work);
	LIST_HEAD(stale);
	int class;

	spin_lock_bh(&cache->lock);
	cache->ageing = rchunk_age_list(&cache->oversized, &stale);
	for (class = 0; class < RCHUNK_CACHE_CLASSES; class++)
		cache->ageing |= rchunk_age_list(&cache->idle[class], &stale);
	if (cache->ageing)
		queue_delayed_work(rchunk_wq, &cache->age_work, RCHUNK_CACHE_PERIOD);
	spin_unlock_bh(&cache->lock);

	rchunk_blocks_free(&stale);
}

void rchunk_cache_init(struct rchunk_cache *cache)
{
	int class;

	memset(cache, 0, sizeof(*cache));
	spin_lock_init(&cache->lock);
	for (class = 0; class < RCHUNK_CACHE_CLASSES; class++)
		INIT_LIST_HEAD(&cache->idle[class]);
	INIT_LIST_HEAD(&cache->oversized);
	INIT_LIST_HEAD(&cache->reserve);
	INIT_DELAYED_WORK(&cache->age_work, rchunk_cache_age);
}

/* Sets one block aside, to be lent when an allocation of up to @size fails. */
int rchunk_cache_reserve(struct rchunk_cache *cache, size_t size)
{
	struct rchunk_block *block = rchunk_block_alloc(cache, size, GFP_KERNEL);

	if (!block)
		return -ENOMEM;
	block->reserved = true;
	rchunk_block_put(block);
	return 0;
}

/* Every block must have been put. Sleeps. */
void rchunk_cache_destroy(struct rchunk_cache *cache)
{
	int class;

	cancel_delayed_work_sync(&cache->age_work);
	for (class = 0; class < RCHUNK_CACHE_CLASSES; class++)
		rchunk_blocks_free(&cache->idle[class]);
	rchunk_blocks_free(&cache->oversized);
	rchunk_blocks_free(&cache->reserve);
}

u64 rchunk_cache_allocations(struct rchunk_cache *cache)
{
	u64 allocations;

	spin_lock_bh(&cache->lock);
	allocations = cache->allocations;
	spin_unlock_bh(&cache->lock);
	return allocations;
}
