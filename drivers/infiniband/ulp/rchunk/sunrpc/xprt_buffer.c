// SPDX-License-Identifier: GPL-2.0-only
/* The memory in which sunrpc encodes a call and decodes its reply, apart from their pages. */

#include <linux/mempool.h>
#include <linux/sizes.h>

#include "sunrpc/xprt.h"

/* A WRITE or a COMMIT fits, so writeback goes on when memory is short. */
#define RCHUNK_XPRT_RESERVE_SIZE	SZ_4K
#define RCHUNK_XPRT_RESERVE_COUNT	8

static mempool_t rchunk_xprt_reserve;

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

int __init rchunk_xprt_buffers_init(void)
{
	return mempool_init_kmalloc_pool(&rchunk_xprt_reserve, RCHUNK_XPRT_RESERVE_COUNT,
					 RCHUNK_XPRT_RESERVE_SIZE);
}

void rchunk_xprt_buffers_exit(void)
{
	mempool_exit(&rchunk_xprt_reserve);
}
