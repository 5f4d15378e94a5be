// SPDX-License-Identifier: GPL-2.0-only
/* Sends and their buffers, each of which is used again only after a completion behind it. */

#include "conn/buffer.h"
#include "conn/link.h"

/* Sends between signalled ones, and the most that are gathered for one post. */
#define RCHUNK_SEND_BATCH	16
/* What a link's first Sends build up: enough that a late completion needs no more. */
#define RCHUNK_STEADY_BUFFERS	(RCHUNK_SEND_BATCH + 8)

/* Make a buffer free, and tell an owner that ran out. */
void rchunk_send_put(struct rchunk_link *link, struct rchunk_send *send)
{
	struct rchunk_sendq *sendq = &link->sendq;
	bool starved;

	spin_lock_bh(&sendq->lock);
	list_add(&send->free_entry, &sendq->free);
	WRITE_ONCE(sendq->nr_free, sendq->nr_free + 1);
	starved = sendq->starved;
	sendq->starved = false;
	spin_unlock_bh(&sendq->lock);

	if (starved)
		link->ops->space(link);
}

static void rchunk_send_retired(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_send *send = container_of(wc->wr_cqe, struct rchunk_send, retired);
	struct rchunk_link *link = cq->cq_context;
	struct ib_cqe *owner = send->owner;

	if (!(send->wr.send_flags & IB_SEND_INLINE))
		ib_dma_sync_single_for_cpu(cq->device, send->sge.addr, send->sge.length,
					   DMA_TO_DEVICE);
	rchunk_send_put(link, send);
	if (owner) {
		wc->wr_cqe = owner;
		owner->done(cq, wc);
	}
}

static int rchunk_send_alloc(struct rchunk_link *link, gfp_t gfp)
{
	struct rchunk_sendq *sendq = &link->sendq;
	struct rchunk_send *send;

	send = rchunk_fallible(kzalloc(sizeof(*send), gfp | __GFP_NOWARN), NULL);
	if (!send)
		return -ENOMEM;
	send->data = rchunk_buffer_alloc(link->pd, &send->sge, sendq->buffer_size, DMA_TO_DEVICE,
					 gfp);
	if (!send->data) {
		kfree(send);
		return -ENOMEM;
	}
	ib_dma_sync_single_for_cpu(link->pd->device, send->sge.addr, sendq->buffer_size,
				   DMA_TO_DEVICE);
	send->inline_sge.addr = (uintptr_t)send->data;
	send->retired.done = rchunk_send_retired;
	rchunk_count(link->config.counters, RCHUNK_COUNT_ALLOCATIONS, 1);

	spin_lock_bh(&sendq->lock);
	list_add(&send->all_entry, &sendq->all);
	WRITE_ONCE(sendq->nr_buffers, sendq->nr_buffers + 1);
	spin_unlock_bh(&sendq->lock);

	rchunk_send_put(link, send);
	return 0;
}

/*
 * Returns a buffer, or NULL, in which case the owner's ->space() follows. That is
 * certain because whoever takes the last free buffer has its Send signalled.
 */
struct rchunk_send *rchunk_send_get(struct rchunk_link *link, gfp_t gfp)
{
	struct rchunk_sendq *sendq = &link->sendq;
	u32 nr_buffers = READ_ONCE(sendq->nr_buffers);
	struct rchunk_send *send;

	if ((nr_buffers < RCHUNK_STEADY_BUFFERS || READ_ONCE(sendq->nr_free) <= 1) &&
	    nr_buffers < link->config.send_wrs)
		rchunk_send_alloc(link, rchunk_gfp_spare(gfp));

	spin_lock_bh(&sendq->lock);
	send = list_first_entry_or_null(&sendq->free, struct rchunk_send, free_entry);
	if (send) {
		list_del(&send->free_entry);
		WRITE_ONCE(sendq->nr_free, sendq->nr_free - 1);
		send->last_free = !sendq->nr_free;
		send->wr = (struct ib_send_wr){
			.opcode = IB_WR_SEND,
			.sg_list = &send->sge,
			.num_sge = 1,
		};
	} else {
		sendq->starved = true;
	}
	spin_unlock_bh(&sendq->lock);
	return send;
}

void rchunk_send_invalidates(struct rchunk_send *send, u32 key)
{
	send->wr.opcode = IB_WR_SEND_WITH_INV;
	send->wr.ex.invalidate_rkey = key;
}

static void rchunk_send_set_len(struct rchunk_link *link, struct rchunk_send *send, u32 len)
{
	if (len <= link->inline_size) {
		send->wr.send_flags |= IB_SEND_INLINE;
		send->wr.sg_list = &send->inline_sge;
	} else {
		ib_dma_sync_single_for_device(link->pd->device, send->sge.addr, len, DMA_TO_DEVICE);
	}
	send->wr.sg_list->length = len;
}

/*
 * Queue @chain and, behind it, a Send of the buffer's first @len bytes. The
 * chain's work requests must last until the ticket that is returned has posted.
 * A Send that has gone at once, and alone, gets the ticket 0.
 * With @more, they may wait for later work, rchunk_sendq_flush() or the watchdog.
 */
u64 rchunk_send_post(struct rchunk_link *link, struct rchunk_send *send, u32 len,
		     struct rchunk_chain *chain, struct ib_cqe *owner, bool more)
{
	struct rchunk_sendq *sendq = &link->sendq;
	bool would_be_lent = link->limits.lends_pages && len >= PAGE_SIZE;
	u64 ticket;

	/* This completion enters the CQ before the Send leaves, and so before any answer. */
	if (link->limits.lax_invalidate && chain->last && chain->last->opcode == IB_WR_REG_MR)
		chain->last->send_flags |= IB_SEND_SIGNALED;

	send->owner = owner;
	rchunk_send_set_len(link, send, len);
	rchunk_chain_add(chain, &send->wr);
	send->wr.wr_cqe = &send->retired;

	spin_lock_bh(&sendq->lock);
	more &= !send->last_free && sendq->held < RCHUNK_SEND_BATCH - 1;
	if (owner || would_be_lent || send->last_free ||
	    ++sendq->quiet_sends >= RCHUNK_SEND_BATCH) {
		send->wr.send_flags |= IB_SEND_SIGNALED;
		sendq->quiet_sends = 0;
	}
	rchunk_sendq_append(link, chain, more);
	ticket = chain->count > 1 || sendq->posted != sendq->queued ? sendq->queued : 0;
	spin_unlock_bh(&sendq->lock);
	return ticket;
}

/* One buffer is enough to make progress if no other can be had. */
int rchunk_sends_start(struct rchunk_link *link, u32 buffer_size)
{
	link->sendq.buffer_size = buffer_size;
	return rchunk_send_alloc(link, GFP_KERNEL);
}

void rchunk_sends_free(struct rchunk_link *link)
{
	struct rchunk_sendq *sendq = &link->sendq;
	struct rchunk_send *send, *next;

	list_for_each_entry_safe(send, next, &sendq->all, all_entry) {
		ib_dma_unmap_single(link->pd->device, send->sge.addr, sendq->buffer_size,
				    DMA_TO_DEVICE);
		kfree(send->data);
		kfree(send);
	}
}
