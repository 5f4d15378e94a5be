// SPDX-License-Identifier: GPL-2.0-only
/*
 * The receive queue. A link's owner says how many Receives it needs, in two
 * steps: rchunk_recvq_stock() allocates, with no lock held, and
 * rchunk_recvq_fill() posts and reserves, under whatever lock guards the owner's
 * promises to the peer. A link's own queue is a shared one with a single member.
 *
 * When a QP on an SRQ fails in mid-message, rxe never completes that buffer. It
 * takes buffers in order, so there one counts as gone once a later one has
 * completed. Until that is sure to have happened, a link that has left is a
 * suspect, and keeps one Receive reserved.
 */

#include "conn/buffer.h"
#include "conn/link.h"
#include "quirks/queues.h"

static void rchunk_recvq_add_free(struct rchunk_recvq *recvq, struct rchunk_recv *recv)
{
	lockdep_assert_held(&recvq->lock);

	recv->lent = false;
	recv->wr.next = recvq->free;
	recvq->free = &recv->wr;
	recvq->nr_free++;
}

/* If too few are posted for @needed, post all that are ready. */
static void rchunk_recvq_post(struct rchunk_link *link, u32 needed)
{
	struct rchunk_recvq *recvq = link->recvq;
	u32 i, count = min(recvq->nr_free, recvq->size - recvq->nr_posted);
	struct ib_recv_wr *first = recvq->free, **next = &first;
	int err;

	lockdep_assert_held(&recvq->lock);

	if (recvq->nr_posted >= needed || !count || recvq->stopped)
		return;
	for (i = 0; i < count; i++, next = &(*next)->next)
		container_of(*next, struct rchunk_recv, wr)->number = recvq->next_number++;
	recvq->free = *next;
	*next = NULL;
	recvq->nr_free -= count;
	recvq->nr_posted += count;

	rchunk_count(link->config.counters, RCHUNK_COUNT_RECV_WRS, count);
	rchunk_count(link->config.counters, RCHUNK_COUNT_RECV_POSTS, 1);
	recvq->stopped = rchunk_fault_cut_receives(&first);
	if (!first)
		return;
	err = recvq->srq ? ib_post_srq_recv(recvq->srq, first, NULL) :
			   ib_post_recv(link->qp, first, NULL);
	if (likely(!err))
		return;

	recvq->stopped = true;
	/* This stops every member, so it is news even if @link has failed already. */
	if (recvq->srq)
		rchunk_link_warn(link, "cannot post to the shared receive queue: %pe",
				 ERR_PTR(err));
	else
		rchunk_link_warn_post(link, "receive", err);
}

/*
 * A member has completed a buffer. That was taken after any which the links that
 * left before it joined had. Links that left since are cleared when the queue has
 * come round.
 */
static void rchunk_recvq_clear_suspects(struct rchunk_recvq *recvq,
					const struct rchunk_recvq_member *member)
{
	u64 cleared = max(recvq->links_cleared, member->left_before);

	if (recvq->next_expected >= recvq->mark) {
		cleared = max(cleared, recvq->mark_left);
		recvq->mark = recvq->next_number;
		recvq->mark_left = recvq->links_left;
	}
	recvq->nr_reserved -= cleared - recvq->links_cleared;
	recvq->nr_shares -= cleared - recvq->links_cleared;
	recvq->links_cleared = cleared;
}

/* @link's device has taken @recv. Returns false if the link had none reserved. */
static bool rchunk_recvq_consume(struct rchunk_link *link, const struct rchunk_recv *recv)
{
	struct rchunk_recvq_member *member = &link->member;
	struct rchunk_recvq *recvq = link->recvq;

	lockdep_assert_held(&recvq->lock);

	if (!recvq->loses_buffers) {
		recvq->nr_posted--;
	} else if (recv->number >= recvq->next_expected) {
		recvq->nr_posted -= recv->number + 1 - recvq->next_expected;
		recvq->next_expected = recv->number + 1;
	}

	if (recvq->links_cleared != recvq->links_left)
		rchunk_recvq_clear_suspects(recvq, member);

	if (!member->reserved)
		return false;
	member->reserved--;
	recvq->nr_reserved--;
	return true;
}

static void rchunk_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_recv *recv = container_of(wc->wr_cqe, struct rchunk_recv, cqe);
	struct rchunk_link *link = cq->cq_context;
	struct rchunk_recvq *recvq = link->recvq;
	bool overrun;

	spin_lock(&recvq->lock);
	overrun = !rchunk_recvq_consume(link, recv) && recvq->srq;
	recvq->heard += recvq->heard < 2 * RCHUNK_RECV_BATCH;
	recv->lent = true;
	spin_unlock(&recvq->lock);

	recv->link = link;
	rchunk_link_get(link);
	if (unlikely(wc->status != IB_WC_SUCCESS || overrun)) {
		if (wc->status != IB_WC_SUCCESS) {
			rchunk_link_fail_wc(link, "receive", wc->status);
		} else {
			rchunk_count(link->config.counters, RCHUNK_COUNT_OVERRUNS, 1);
			rchunk_link_warn(link, "the peer overran its credits on a shared queue");
			rchunk_link_fail(link, -EPROTO);
		}
		recv->len = 0;
		rchunk_recv_put(recv);
		return;
	}

	/*
	 * A Write With Immediate takes a Receive too, and puts nothing in it. The opcode cannot
	 * tell, since hns does not set it after a Send With Invalidate.
	 */
	recv->len = wc->wc_flags & IB_WC_WITH_IMM ? 0 : wc->byte_len;
	recv->invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	recv->invalidated_key = wc->ex.invalidate_rkey;
	if (recv->len)
		ib_dma_sync_single_for_cpu(cq->device, recv->sge.addr, recv->len, DMA_FROM_DEVICE);
	WRITE_ONCE(link->heard, true);
	link->ops->receive(link, recv);
}

static int rchunk_recv_alloc(struct rchunk_link *link, gfp_t gfp)
{
	struct rchunk_recvq *recvq = link->recvq;
	struct rchunk_recv *recv;

	recv = rchunk_fallible(kzalloc(struct_size(recv, private, recvq->private_size),
				       gfp | __GFP_NOWARN), NULL);
	if (!recv)
		return -ENOMEM;
	recv->data = rchunk_buffer_alloc(recvq->pd, &recv->sge, recvq->buffer_size,
					 DMA_FROM_DEVICE, gfp);
	if (!recv->data) {
		kfree(recv);
		return -ENOMEM;
	}
	recv->cqe.done = rchunk_recv_done;
	recv->wr = (struct ib_recv_wr){ .wr_cqe = &recv->cqe, .sg_list = &recv->sge, .num_sge = 1 };
	rchunk_count(link->config.counters, RCHUNK_COUNT_ALLOCATIONS, 1);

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

	rchunk_dma_unmap_single_nosync(recvq->pd->device, recv->sge.addr, recvq->buffer_size,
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
	struct rchunk_recvq *recvq = link->recvq;

	spin_lock_bh(&recvq->lock);
	if (recvq->unmapped) {
		rchunk_recv_free(recv);
	} else if (recvq->nr_free >= recvq->size) {
		rchunk_recv_unmap(recvq, recv);
		rchunk_recv_free(recv);
	} else {
		if (recv->len)
			ib_dma_sync_single_for_device(recvq->pd->device, recv->sge.addr, recv->len,
						      DMA_FROM_DEVICE);
		rchunk_recvq_add_free(recvq, recv);

		/* Make good at once what an overrun took from other links. */
		rchunk_recvq_post(link, recvq->nr_reserved);
	}
	spin_unlock_bh(&recvq->lock);
	rchunk_link_put(link);
}

static bool rchunk_recvq_is_stocked(const struct rchunk_link *link, u32 wanted)
{
	const struct rchunk_recvq *recvq = link->recvq;

	if (link->shares_recvq)
		return false;

	/* A wrong yes is as if another had taken a buffer since, which callers allow for. */
	return data_race(recvq->nr_posted + recvq->nr_free) >= wanted + RCHUNK_RECV_BATCH;
}

/*
 * Have @wanted buffers for this link, posted or ready. The caller keeps it from stopping.
 * The first messages also build up the spare ones, which are not worth waiting for.
 */
int rchunk_recvq_stock(struct rchunk_link *link, u32 wanted, gfp_t gfp)
{
	struct rchunk_recvq *recvq = link->recvq;
	u32 have, goal;

	if (rchunk_recvq_is_stocked(link, wanted))
		return 0;

	spin_lock_bh(&recvq->lock);
	have = recvq->nr_posted + recvq->nr_free;
	wanted += recvq->nr_reserved - link->member.reserved;
	goal = max(wanted, min(wanted + recvq->heard / 2, recvq->size));
	spin_unlock_bh(&recvq->lock);

	while (have < goal && !rchunk_recv_alloc(link, have < wanted ? gfp : rchunk_gfp_spare(gfp)))
		have++;
	return have >= wanted ? 0 : -ENOMEM;
}

/* Reserve @wanted posted Receives for the link, or as many as there are. Returns how many. */
u32 rchunk_recvq_fill(struct rchunk_link *link, u32 wanted)
{
	struct rchunk_recvq *recvq = link->recvq;
	u32 others, reserved;

	spin_lock_bh(&recvq->lock);
	others = recvq->nr_reserved - link->member.reserved;
	rchunk_recvq_post(link, others + wanted);

	/* What was promised stays reserved, even if the queue is short for a moment. */
	reserved = max(recvq->nr_posted - min(others, recvq->nr_posted), link->member.reserved);
	reserved = min(reserved, wanted);
	link->member.reserved = reserved;
	recvq->nr_reserved = others + reserved;

	if (unlikely(recvq->stopped))
		rchunk_link_fail(link, -ECONNRESET);
	spin_unlock_bh(&recvq->lock);
	return reserved;
}

/*
 * Change the most Receives that the link may reserve, as far as the queue's size
 * allows. So a link that has used one can always post another, whatever others do.
 */
u32 rchunk_recvq_share(struct rchunk_link *link, u32 wanted)
{
	struct rchunk_recvq *recvq = link->recvq;
	u32 others, share;

	spin_lock_bh(&recvq->lock);
	others = recvq->nr_shares - link->member.share;
	share = min(wanted, recvq->size - others);
	link->member.share = share;
	recvq->nr_shares = others + share;
	spin_unlock_bh(&recvq->lock);
	return share;
}

u32 rchunk_recvq_bytes(const struct rchunk_recvq *recvq)
{
	return READ_ONCE(recvq->nr_buffers) * READ_ONCE(recvq->buffer_size);
}

/* The members of a shared queue all give the same sizes. */
void rchunk_recvq_start(struct rchunk_link *link, u32 buffer_size, u32 private_size)
{
	struct rchunk_recvq *recvq = link->recvq;

	spin_lock_bh(&recvq->lock);
	if (!recvq->buffer_size) {
		WRITE_ONCE(recvq->buffer_size, buffer_size);
		recvq->private_size = private_size;
	}
	spin_unlock_bh(&recvq->lock);
}

/* Become a member, with the link's least share. Returns false if the queue has no room. */
bool rchunk_recvq_join(struct rchunk_recvq *recvq, struct rchunk_link *link)
{
	u32 share = link->config.least_share;
	bool joined;

	spin_lock_bh(&recvq->lock);
	joined = !recvq->stopped && recvq->nr_shares + share <= recvq->size;
	if (joined) {
		recvq->nr_shares += share;
		link->member.share = share;
		link->member.left_before = recvq->links_left;
		kref_get(&recvq->ref);
		link->recvq = recvq;
		link->pd = recvq->pd;
	}
	spin_unlock_bh(&recvq->lock);
	return joined;
}

/*
 * After the link's fence. If it did not drain, whatever it had reserved may have
 * gone with its QP. Only where buffers are taken in order does that come right.
 */
void rchunk_recvq_leave(struct rchunk_link *link)
{
	const struct rchunk_recvq_member *member = &link->member;
	struct rchunk_recvq *recvq = link->recvq;
	u32 kept;

	spin_lock_bh(&recvq->lock);
	kept = min(member->reserved, member->drained ? (u32)recvq->loses_buffers : member->share);
	recvq->nr_reserved -= member->reserved - kept;
	recvq->nr_shares -= member->share - kept;
	if (recvq->loses_buffers)
		recvq->links_left += kept;
	else if (kept)
		rchunk_link_warn(link, "did not drain; the shared queue loses %u entries", kept);
	spin_unlock_bh(&recvq->lock);
}

void rchunk_recvq_stop(struct rchunk_recvq *recvq)
{
	spin_lock_bh(&recvq->lock);
	recvq->stopped = true;
	spin_unlock_bh(&recvq->lock);
}

static int rchunk_recvq_create_srq(struct rchunk_recvq *recvq)
{
	struct ib_srq_init_attr attr = { .attr.max_wr = recvq->size, .attr.max_sge = 1 };
	struct ib_srq *srq = rchunk_fallible(ib_create_srq(recvq->pd, &attr), ERR_PTR(-ENOMEM));

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	recvq->srq = srq;
	recvq->loses_buffers = rchunk_loses_shared_buffers(srq->device);
	return 0;
}

/* Returns a queue with one reference and no member, or an ERR_PTR(). */
struct rchunk_recvq *rchunk_recvq_create(struct ib_device *device, u32 size, bool shared)
{
	struct rchunk_recvq *recvq = rchunk_fallible(kzalloc(sizeof(*recvq), GFP_KERNEL), NULL);
	int err;

	if (!recvq)
		return ERR_PTR(-ENOMEM);
	kref_init(&recvq->ref);
	spin_lock_init(&recvq->lock);
	INIT_LIST_HEAD(&recvq->all);
	recvq->size = size;

	recvq->pd = rchunk_fallible(ib_alloc_pd(device, 0), ERR_PTR(-ENOMEM));
	err = PTR_ERR_OR_ZERO(recvq->pd);
	if (err)
		goto free_recvq;
	err = shared ? rchunk_recvq_create_srq(recvq) : 0;
	if (!err)
		return recvq;

	ib_dealloc_pd(recvq->pd);
free_recvq:
	kfree(recvq);
	return ERR_PTR(err);
}

/* No QP is left. Lent buffers lose their mapping now, and their memory when put. */
void rchunk_recvq_destroy(struct rchunk_recvq *recvq)
{
	struct rchunk_recv *recv, *next;

	rchunk_recvq_stop(recvq);
	if (recvq->srq)
		ib_destroy_srq(recvq->srq);

	spin_lock_bh(&recvq->lock);
	list_for_each_entry_safe(recv, next, &recvq->all, all_entry) {
		rchunk_recv_unmap(recvq, recv);
		if (!recv->lent)
			rchunk_recv_free(recv);
	}
	recvq->unmapped = true;
	spin_unlock_bh(&recvq->lock);

	ib_dealloc_pd(recvq->pd);
}

static void rchunk_recvq_release(struct kref *ref)
{
	kfree(container_of(ref, struct rchunk_recvq, ref));
}

void rchunk_recvq_put(struct rchunk_recvq *recvq)
{
	kref_put(&recvq->ref, rchunk_recvq_release);
}
