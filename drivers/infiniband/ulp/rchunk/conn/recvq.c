// SPDX-License-Identifier: GPL-2.0-only
/*
 * The receive queue. The owner says how many Receives it needs, in two steps:
 * rchunk_recvq_stock() allocates, with no lock held, and rchunk_recvq_fill()
 * posts, under whatever lock guards the owner's promises to the peer.
 */

#include "conn/buffer.h"
#include "conn/link.h"

static void rchunk_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_recv *recv = container_of(wc->wr_cqe, struct rchunk_recv, cqe);
	struct rchunk_link *link = recv->link;
	struct rchunk_recvq *recvq = &link->recvq;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		rchunk_link_fail_wc(link, "receive", wc->status);
		return;
	}

	spin_lock(&recvq->lock);
	recvq->nr_posted--;
	WRITE_ONCE(recvq->heard, true);
	recv->lent = true;
	spin_unlock(&recvq->lock);

	/* A Write With Immediate takes a Receive too, and puts nothing in it. */
	recv->len = wc->opcode == IB_WC_RECV ? wc->byte_len : 0;
	recv->invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	recv->invalidated_key = wc->ex.invalidate_rkey;
	if (recv->len)
		rchunk_dma_sync_single_for_cpu(cq->device, recv->sge.addr, recv->len,
					       DMA_FROM_DEVICE);
	rchunk_link_get(link);
	link->ops->receive(link, recv);
}

static void rchunk_recvq_add_free(struct rchunk_recvq *recvq, struct rchunk_recv *recv)
{
	lockdep_assert_held(&recvq->lock);

	recv->lent = false;
	recv->wr.next = recvq->free;
	recvq->free = &recv->wr;
	recvq->nr_free++;
}

static int rchunk_recv_alloc(struct rchunk_link *link, gfp_t gfp)
{
	struct rchunk_recvq *recvq = &link->recvq;
	struct rchunk_recv *recv;

	recv = kzalloc(struct_size(recv, private, recvq->private_size), gfp | __GFP_NOWARN);
	if (!recv)
		return -ENOMEM;
	recv->data = rchunk_buffer_alloc(link->pd, &recv->sge, recvq->buffer_size,
					 DMA_FROM_DEVICE, gfp);
	if (!recv->data) {
		kfree(recv);
		return -ENOMEM;
	}
	recv->link = link;
	recv->cqe.done = rchunk_recv_done;
	recv->wr = (struct ib_recv_wr){ .wr_cqe = &recv->cqe, .sg_list = &recv->sge, .num_sge = 1 };
	rchunk_count(link->config.counters, RCHUNK_ALLOCATIONS, 1);

	spin_lock_bh(&recvq->lock);
	list_add(&recv->all_entry, &recvq->all);
	WRITE_ONCE(recvq->nr_buffers, recvq->nr_buffers + 1);
	rchunk_recvq_add_free(recvq, recv);
	spin_unlock_bh(&recvq->lock);
	return 0;
}

/* Without a sync, which could undo what the owner of a lent buffer has written. */
static void rchunk_recv_unmap(struct rchunk_recvq *recvq, struct rchunk_recv *recv)
{
	lockdep_assert_held(&recvq->lock);

	rchunk_dma_unmap_single_nosync(recv->link->pd->device, recv->sge.addr, recvq->buffer_size,
				       DMA_FROM_DEVICE);
	list_del(&recv->all_entry);
	WRITE_ONCE(recvq->nr_buffers, recvq->nr_buffers - 1);
}

static void rchunk_recv_free(struct rchunk_recv *recv)
{
	kfree(recv->data);
	kfree(recv);
}

/* Process or atomic context, at any time: the device may be long gone. */
void rchunk_recv_put(struct rchunk_recv *recv)
{
	struct rchunk_link *link = recv->link;
	struct rchunk_recvq *recvq = &link->recvq;

	spin_lock_bh(&recvq->lock);
	if (recvq->unmapped) {
		rchunk_recv_free(recv);
	} else if (recvq->nr_free >= link->config.recv_wrs) {
		rchunk_recv_unmap(recvq, recv);
		rchunk_recv_free(recv);
	} else {
		if (recv->len)
			rchunk_dma_sync_single_for_device(link->pd->device, recv->sge.addr,
							  recv->len, DMA_FROM_DEVICE);
		rchunk_recvq_add_free(recvq, recv);
	}
	spin_unlock_bh(&recvq->lock);
	rchunk_link_put(link);
}

/* Have @wanted buffers posted or ready to post. The caller keeps the link from stopping. */
int rchunk_recvq_stock(struct rchunk_link *link, u32 wanted, gfp_t gfp)
{
	struct rchunk_recvq *recvq = &link->recvq;
	u32 have, goal;

	spin_lock_bh(&recvq->lock);
	have = recvq->nr_posted + recvq->nr_free;
	goal = wanted + (recvq->heard ? RCHUNK_RECV_BATCH : 0);
	spin_unlock_bh(&recvq->lock);

	if (have >= wanted)
		return 0;
	while (have < goal && !rchunk_recv_alloc(link, gfp))
		have++;
	return have >= wanted ? 0 : -ENOMEM;
}

static void rchunk_recvq_post(struct rchunk_link *link, u32 count)
{
	struct rchunk_recvq *recvq = &link->recvq;
	struct ib_recv_wr *first = recvq->free, **next = &first;
	u32 i;

	lockdep_assert_held(&recvq->lock);

	for (i = 0; i < count; i++)
		next = &(*next)->next;
	recvq->free = *next;
	*next = NULL;
	recvq->nr_free -= count;
	recvq->nr_posted += count;

	rchunk_count(link->config.counters, RCHUNK_RECV_WRS, count);
	rchunk_count(link->config.counters, RCHUNK_RECV_POSTS, 1);
	if (unlikely(ib_post_recv(link->qp, first, NULL))) {
		recvq->stopped = true;
		rchunk_link_fail(link, -ECONNRESET);
	}
}

/* If fewer than @wanted are posted, post all that are ready. Returns how many are posted. */
u32 rchunk_recvq_fill(struct rchunk_link *link, u32 wanted)
{
	struct rchunk_recvq *recvq = &link->recvq;
	u32 count, posted;

	spin_lock_bh(&recvq->lock);
	count = min(recvq->nr_free, link->config.recv_wrs - recvq->nr_posted);
	if (recvq->nr_posted < wanted && count && !recvq->stopped)
		rchunk_recvq_post(link, count);
	posted = recvq->nr_posted;
	spin_unlock_bh(&recvq->lock);
	return posted;
}

u32 rchunk_recvq_bytes(const struct rchunk_link *link)
{
	return READ_ONCE(link->recvq.nr_buffers) * READ_ONCE(link->recvq.buffer_size);
}

void rchunk_recvq_init(struct rchunk_recvq *recvq)
{
	spin_lock_init(&recvq->lock);
	INIT_LIST_HEAD(&recvq->all);
}

void rchunk_recvq_start(struct rchunk_link *link, u32 buffer_size, u32 private_size)
{
	WRITE_ONCE(link->recvq.buffer_size, buffer_size);
	link->recvq.private_size = private_size;
}

void rchunk_recvq_stop(struct rchunk_link *link)
{
	spin_lock_bh(&link->recvq.lock);
	link->recvq.stopped = true;
	spin_unlock_bh(&link->recvq.lock);
}

/* After the fence. Lent buffers lose their mapping now, and their memory when put. */
void rchunk_recvq_free(struct rchunk_link *link)
{
	struct rchunk_recvq *recvq = &link->recvq;
	struct rchunk_recv *recv, *next;

	spin_lock_bh(&recvq->lock);
	list_for_each_entry_safe(recv, next, &recvq->all, all_entry) {
		rchunk_recv_unmap(recvq, recv);
		if (!recv->lent)
			rchunk_recv_free(recv);
	}
	recvq->unmapped = true;
	recvq->free = NULL;
	recvq->nr_free = 0;
	spin_unlock_bh(&recvq->lock);
}
