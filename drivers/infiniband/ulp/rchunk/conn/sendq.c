// SPDX-License-Identifier: GPL-2.0-only
/*
 * The send queue.
 *
 * Work requests join one list and are posted from its head as slots come free,
 * so a chain of any length passes through a queue of any size, in order. An
 * adapter frees a slot only when a later completion is polled; so does this. A Send
 * that more will follow stays on the list, so that one doorbell serves them all.
 *
 * Work may have an owner, a struct ib_cqe that is called once it and everything
 * before it has succeeded. Owners never hear of failure: any error ends the link,
 * and they clean up after the fence.
 */

#include "conn/link.h"
#include "conn/watchdog.h"
#include "fault.h"
#include "trace.h"

struct rchunk_sq_slot {
	struct ib_cqe cqe;		/* a flush completes unsignalled work too */
	struct ib_cqe *owner;
	u64 number;
	bool awaited;
};

static void rchunk_sendq_take_slot(struct rchunk_link *link, struct ib_send_wr *wr)
{
	struct rchunk_sendq *sendq = &link->sendq;
	struct rchunk_sq_slot *slot = &sendq->slots[sendq->posted & sendq->slot_mask];

	/* So a full queue always has a completion on its way. */
	if (++sendq->quiet_wrs >= link->config.send_wrs / 2)
		wr->send_flags |= IB_SEND_SIGNALED;

	slot->number = sendq->posted++;
	slot->owner = wr->wr_cqe;
	slot->awaited = wr->send_flags & IB_SEND_SIGNALED;
	wr->wr_cqe = &slot->cqe;

	if (slot->awaited) {
		sendq->quiet_wrs = 0;
		if (!sendq->awaited++)
			sendq->progress = jiffies;
	}
}

/* Post as much pending work as there are slots for. */
static void rchunk_sendq_pump(struct rchunk_link *link)
{
	struct rchunk_sendq *sendq = &link->sendq;
	u32 room = link->config.send_wrs - (u32)(sendq->posted - sendq->retired);
	struct ib_send_wr *first = sendq->pending, **next = &first;
	u32 count;
	int err;

	lockdep_assert_held(&sendq->lock);

	sendq->held = 0;
	if (sendq->stopped || !first || !room)
		return;
	for (count = 0; *next && count < room; count++, next = &(*next)->next)
		rchunk_sendq_take_slot(link, *next);
	sendq->pending = *next;
	*next = NULL;
	if (!sendq->pending)
		sendq->pending_end = &sendq->pending;

	trace_rchunk_sq_post(link->config.id, sendq->posted - count, count);
	rchunk_count(link->config.counters, RCHUNK_COUNT_SEND_WRS, count);
	rchunk_count(link->config.counters, RCHUNK_COUNT_SEND_POSTS, 1);

	err = rchunk_post_send(link->qp, first);
	if (unlikely(err)) {
		/* Part of the chain may be live, and only the fence can end that. */
		sendq->stopped = true;
		rchunk_link_warn_post(link, "send", err);
		rchunk_link_fail(link, -ECONNRESET);
	} else if (!sendq->watched && (sendq->awaited || link->nudges_left)) {
		sendq->watched = true;
		rchunk_watchdog_arm(link);
	}
}

/* With @hold, the chain waits for later work, rchunk_sendq_flush() or the watchdog. */
void rchunk_sendq_append(struct rchunk_link *link, struct rchunk_chain *chain, bool hold)
{
	struct rchunk_sendq *sendq = &link->sendq;

	lockdep_assert_held(&sendq->lock);

	sendq->queued += chain->count;
	if (sendq->stopped)
		return;
	*sendq->pending_end = chain->first;
	sendq->pending_end = &chain->last->next;
	if (hold) {
		if (!sendq->held++)
			rchunk_watchdog_flush_soon(link);
		return;
	}
	rchunk_sendq_pump(link);
	if (sendq->pending)
		rchunk_count(link->config.counters, RCHUNK_COUNT_SEND_QUEUE_FULL, 1);
}

/*
 * Only this function changes @completed, @retired and the slots between them,
 * and the CQ runs it once at a time. So owners can be called without the lock.
 */
static void rchunk_sendq_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_sq_slot *slot = container_of(wc->wr_cqe, struct rchunk_sq_slot, cqe);
	struct rchunk_link *link = cq->cq_context;
	struct rchunk_sendq *sendq = &link->sendq;
	u64 number;

	trace_rchunk_sq_completion(link->config.id, slot->number, wc->status);
	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		/* Nothing may retire past work that failed. */
		slot->awaited = true;
		rchunk_link_fail_wc(link, "send", wc->status);
		return;
	}
	rchunk_count(link->config.counters, RCHUNK_COUNT_SEND_COMPLETIONS, 1);
	slot->awaited = false;
	sendq->completed = max(sendq->completed, slot->number + 1);

	/* siw completes a Send ahead of an earlier Read, so wait for each one's own. */
	for (number = sendq->retired; number < sendq->completed; number++) {
		slot = &sendq->slots[number & sendq->slot_mask];
		if (slot->awaited)
			break;
		if (slot->owner) {
			wc->wr_cqe = slot->owner;
			slot->owner->done(cq, wc);
		}
	}

	spin_lock(&sendq->lock);
	sendq->retired = number;
	sendq->awaited--;
	sendq->progress = jiffies;
	rchunk_sendq_pump(link);
	spin_unlock(&sendq->lock);
}

/* Queue a chain that has no Send. Its work requests must last until @owner is called. */
void rchunk_sendq_post(struct rchunk_link *link, struct rchunk_chain *chain, struct ib_cqe *owner)
{
	if (owner) {
		chain->last->wr_cqe = owner;
		chain->last->send_flags |= IB_SEND_SIGNALED;
	}
	spin_lock_bh(&link->sendq.lock);
	rchunk_sendq_append(link, chain, false);
	spin_unlock_bh(&link->sendq.lock);
}

/* Post what was held back for work that has not come. */
void rchunk_sendq_flush(struct rchunk_link *link)
{
	spin_lock_bh(&link->sendq.lock);
	rchunk_sendq_pump(link);
	spin_unlock_bh(&link->sendq.lock);
}

/*
 * For completion handlers: could the peer have the Send that got this ticket?
 * @registers says that REG_MRs were chained to it.
 */
bool rchunk_sendq_may_have_sent(struct rchunk_link *link, u64 ticket, bool registers)
{
	bool posted;

	if (!ticket)
		return true;
	if (registers && link->limits.lax_invalidate && link->sendq.completed < ticket - 1)
		return false;

	spin_lock_bh(&link->sendq.lock);
	posted = link->sendq.posted >= ticket;
	spin_unlock_bh(&link->sendq.lock);
	return posted;
}

/* Is the stall limit running? */
bool rchunk_sendq_is_awaited(struct rchunk_link *link)
{
	bool awaited;

	spin_lock_bh(&link->sendq.lock);
	awaited = link->sendq.awaited;
	spin_unlock_bh(&link->sendq.lock);
	return awaited;
}

/* When a completion last came, or became due on an idle queue. */
unsigned long rchunk_sendq_progress(struct rchunk_link *link)
{
	unsigned long progress;

	spin_lock_bh(&link->sendq.lock);
	progress = link->sendq.progress;
	spin_unlock_bh(&link->sendq.lock);
	return progress;
}

void rchunk_sendq_init(struct rchunk_sendq *sendq)
{
	spin_lock_init(&sendq->lock);
	sendq->pending_end = &sendq->pending;
	INIT_LIST_HEAD(&sendq->all);
	INIT_LIST_HEAD(&sendq->free);
}

int rchunk_sendq_alloc(struct rchunk_link *link)
{
	u32 i, nr_slots = roundup_pow_of_two(link->config.send_wrs);
	struct rchunk_sendq *sendq = &link->sendq;

	sendq->slots = rchunk_fallible(kvcalloc(nr_slots, sizeof(*sendq->slots), GFP_KERNEL), NULL);
	if (!sendq->slots)
		return -ENOMEM;
	sendq->slot_mask = nr_slots - 1;
	for (i = 0; i < nr_slots; i++)
		sendq->slots[i].cqe.done = rchunk_sendq_done;
	return 0;
}

/* From here on work is dropped, and the queue refers to nobody's work requests. */
void rchunk_sendq_stop(struct rchunk_link *link)
{
	spin_lock_bh(&link->sendq.lock);
	link->sendq.stopped = true;
	link->sendq.pending = NULL;
	spin_unlock_bh(&link->sendq.lock);
}

void rchunk_sendq_free(struct rchunk_link *link)
{
	kvfree(link->sendq.slots);
}
