// SPDX-License-Identifier: GPL-2.0-only
/* The memory in which sunrpc encodes a call and decodes its reply, or answers a callback. */

#include <linux/highmem.h>
#include <linux/mempool.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "sunrpc/xprt.h"

/* A WRITE or a COMMIT fits, so writeback goes on when memory is short. */
#define RCHUNK_XPRT_RESERVE_SIZE	SZ_4K
#define RCHUNK_XPRT_RESERVE_COUNT	8

static mempool_t rchunk_xprt_reserve;
static mempool_t rchunk_xprt_pages;

/* After -ENOMEM, sunrpc waits a moment and tries again. */
int rchunk_xprt_buffer_alloc(struct rpc_task *task)
{
	struct rpc_rqst *rqst = task->tk_rqstp;
	size_t size = rqst->rq_callsize + rqst->rq_rcvsize;
	void *buffer = kmalloc(size, rpc_task_gfp_mask());

	rchunk_xprt_slot_of(rqst)->from_reserve = !buffer;
	if (!buffer && size <= RCHUNK_XPRT_RESERVE_SIZE && RPC_IS_ASYNC(task))
		buffer = mempool_alloc(&rchunk_xprt_reserve, GFP_NOWAIT);
	if (!buffer)
		return -ENOMEM;
	rqst->rq_buffer = buffer;
	rqst->rq_rbuffer = buffer + rqst->rq_callsize;
	return 0;
}

void rchunk_xprt_buffer_free(struct rpc_rqst *rqst)
{
	if (rchunk_xprt_slot_of(rqst)->from_reserve)
		mempool_free(rqst->rq_buffer, &rchunk_xprt_reserve);
	else
		kfree(rqst->rq_buffer);
}

/*
 * A READ fills either new pages of the page cache, or a user's own buffer, which is up to date
 * and hides nothing from that user. A kernel with init_on_alloc has cleared the former.
 */
static bool rchunk_xprt_page_may_leak(const struct xdr_buf *buf, struct page *page)
{
	return !(buf->flags & XDRBUF_READ) ||
	       (!want_init_on_alloc(GFP_KERNEL) && !folio_test_uptodate(page_folio(page)));
}

/*
 * A server can claim more of a chunk than it wrote, and the decoder would then take
 * whatever the memory held before for the reply.
 */
void rchunk_xprt_buffer_clear(const struct xdr_buf *buf)
{
	u32 at, len, end = buf->page_base + buf->page_len;

	memset(buf->head->iov_base, 0, buf->head->iov_len);
	memset(buf->tail->iov_base, 0, buf->tail->iov_len);

	for (at = buf->page_base; at < end; at += len) {
		struct page *page = buf->pages[at / PAGE_SIZE];

		len = min_t(u32, end - at, PAGE_SIZE - offset_in_page(at));
		if (rchunk_xprt_page_may_leak(buf, page))
			memzero_page(page, offset_in_page(at), len);
	}
}

/* Returns a page for a callback, or NULL. Waiting would hold up the connection's replies. */
struct page *rchunk_xprt_page_alloc(void)
{
	return mempool_alloc(&rchunk_xprt_pages, GFP_NOWAIT);
}

void rchunk_xprt_page_free(struct page *page)
{
	mempool_free(page, &rchunk_xprt_pages);
}

int __init rchunk_xprt_buffers_init(void)
{
	int err = mempool_init_kmalloc_pool(&rchunk_xprt_reserve, RCHUNK_XPRT_RESERVE_COUNT,
					    RCHUNK_XPRT_RESERVE_SIZE);

	if (err)
		return err;
	err = mempool_init_page_pool(&rchunk_xprt_pages, RCHUNK_XPRT_CALLBACKS, 0);
	if (err)
		mempool_exit(&rchunk_xprt_reserve);
	return err;
}

void rchunk_xprt_buffers_exit(void)
{
	mempool_exit(&rchunk_xprt_pages);
	mempool_exit(&rchunk_xprt_reserve);
}
