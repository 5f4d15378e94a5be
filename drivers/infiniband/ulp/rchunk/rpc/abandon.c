// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ending a sent call without its reply, and without disturbing the connection. The slot
 * stays behind, with the credit, the XID and the keys, for a peer that may be merely slow.
 *
 * If a chunk lies in the consumer's memory, the slot is first detached from that:
 *
 * 1. the session's worker makes substitute memory;
 * 2. an rchunk peer is asked to pause its use of keys, and answers when it has;
 * 3. the worker posts LOCAL_INVs;
 * 4. when they have completed, it registers the same keys over the substitute;
 * 5. when that has completed, the peer may go on, and the call ends.
 *
 * Step 1 may have to wait for memory that other calls are to free, so it comes before the pause.
 *
 * A peer that uses a key between steps 3 and 4 loses the connection, as it would at any
 * later time had the key only been invalidated. So step 2 protects the connection, and
 * memory does not depend on it: it is skipped for other peers, and cut short for one that
 * is slow to answer. But siw may have a source's pages in TCP's hands, and only the answer
 * shows that TCP has finished with them, so there the call still waits for that.
 *
 * A device without LOCAL_INV cannot move a key, so there only the fence frees such a call.
 *
 * One slot at a time is between steps 3 and 4, so that no other's work lengthens that gap.
 *
 * A reply that comes before step 3 ends the call as usual, unless the worker is copying from
 * it. A later one frees the credit, and the steps run to their end. Its Send With Invalidate
 * can have taken effect before or after step 4, so a detached slot relies on none, and
 * invalidates every key itself.
 *
 * The lists and each slot's state are under the connection's lock.
 */

#include "mr/transport.h"
#include "quirks/queues.h"
#include "rpc/call.h"

#define RCHUNK_PAUSE_TIMEOUT	(2 * HZ)
#define RCHUNK_DETACH_SILENCE	(5 * HZ)

/* The slot's call has been given up, and none of its memory is within the peer's reach. */
static void rchunk_slot_abandon(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;
	struct rchunk_call *call = slot->call;

	slot->call = NULL;
	slot->state = RCHUNK_SLOT_ABANDONED;
	call->priv.slot = NULL;

	if (rchunk_slot_awaits_reply(slot)) {
		slot->number = ++session->conn->last_abandoned;
		list_add_tail(&slot->state_entry, &session->requester.abandoned);
		session->requester.nr_abandoned++;
		rchunk_abandoned_check(session);
	} else {
		rchunk_slot_invalidate(slot);
	}
	rchunk_call_end_locked(call, call->priv.given_up);
}

/* Does the stage lie in the consumer's memory? */
static bool rchunk_stage_is_borrowed(const struct rchunk_stage *stage)
{
	return stage->region && !stage->bounce;
}

static bool rchunk_stages_borrowed(const struct rchunk_stage *stages, unsigned int count)
{
	for (; count--; stages++)
		if (rchunk_stage_is_borrowed(stages))
			return true;
	return false;
}

static void rchunk_detach_set_timer(struct rchunk_slot *slot, unsigned long due)
{
	rchunk_call_set_timer(slot->call, due, slot->call->priv.given_up);
}

/*
 * Work requests complete in order, so a detach waits behind any Send that the peer has not
 * acknowledged. It may take the stall limit on a busy link, but far less on a silent one,
 * where a killed process would otherwise wait for a cut cable. The exception is the wait for
 * the peer's Reads, since serving them gives this end no sign of life.
 */
static unsigned long rchunk_detach_deadline(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;
	long since_start = max3(0L,
				(long)(READ_ONCE(session->probe.heard) - slot->detached_at),
				(long)(rchunk_sendq_progress(&session->link) - slot->detached_at));
	unsigned long limit = session->link.config.stall_timeout;

	if (slot->state != RCHUNK_SLOT_COPYING && slot->state != RCHUNK_SLOT_LENT)
		limit = min_t(unsigned long, limit, since_start + RCHUNK_DETACH_SILENCE);
	return slot->detached_at + limit;
}

static void rchunk_detach_start(struct rchunk_slot *slot)
{
	slot->detached = true;
	slot->detached_at = jiffies;
	slot->state = RCHUNK_SLOT_INVALIDATING;
	rchunk_detach_set_timer(slot, rchunk_detach_deadline(slot));
	list_add_tail(&slot->state_entry, &slot->session->requester.detaching);
	rchunk_session_kick(slot->session);
}

static void rchunk_detach_finish(struct rchunk_slot *slot)
{
	rchunk_conn_count(slot->session->conn, RCHUNK_COUNT_CALLS_DETACHED);
	rchunk_slot_abandon(slot);
}

/* The peer has answered a query. */
void rchunk_detach_answered(struct rchunk_session *session)
{
	struct rchunk_slot *slot, *next;

	list_for_each_entry_safe(slot, next, &session->requester.querying, state_entry) {
		if (slot->number > session->control.answered)
			continue;
		list_del(&slot->state_entry);
		if (slot->state == RCHUNK_SLOT_PAUSING)
			rchunk_detach_start(slot);
		else
			rchunk_detach_finish(slot);
	}
}

static void rchunk_detach_registered(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;

	if (session->identified) {
		rchunk_control_unpause_peer(session);
		if (session->link.limits.lends_pages && slot->number > session->control.answered &&
		    rchunk_stages_borrowed(slot->stages, slot->nr_reads)) {
			slot->state = RCHUNK_SLOT_LENT;
			list_add_tail(&slot->state_entry, &session->requester.querying);
			return;
		}
	}
	rchunk_detach_finish(slot);
}

/* Softirq: the LOCAL_INVs or the REG_MRs have completed. */
static void rchunk_detach_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_slot *slot = container_of(wc->wr_cqe, struct rchunk_slot, cqe);
	struct rchunk_session *session = slot->session;

	spin_lock(&session->conn->lock);
	if (!rchunk_session_is_open(session)) {
		/* The fence will end the call. */
	} else if (slot->state == RCHUNK_SLOT_INVALIDATING) {
		slot->state = RCHUNK_SLOT_REGISTERING;
		rchunk_session_kick(session);
	} else {
		rchunk_detach_registered(slot);
	}
	spin_unlock(&session->conn->lock);
}

static void rchunk_detach_post(struct rchunk_slot *slot, struct rchunk_chain *chain)
{
	slot->cqe.done = rchunk_detach_completed;
	rchunk_sendq_post(&slot->session->link, chain, &slot->cqe);
}

/* A substitute stays for as long as the peer is slow, so it takes no emergency reserves. */
static int rchunk_detach_create_substitutes(struct rchunk_slot *slot)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NORETRY | __GFP_NOMEMALLOC;
	struct rchunk_stage *stage;

	for (stage = slot->stages; stage < slot->stages + slot->nr_stages; stage++)
		if (rchunk_stage_is_borrowed(stage) && rchunk_substitute_create(stage->region, gfp))
			return -ENOMEM;
	return 0;
}

static void rchunk_detach_pause(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;

	slot->state = RCHUNK_SLOT_PAUSING;
	slot->number = rchunk_control_pause_peer(session);
	list_add_tail(&slot->state_entry, &session->requester.querying);
	rchunk_detach_set_timer(slot, jiffies + RCHUNK_PAUSE_TIMEOUT);
}

/* Step 1. Returns 0, or -ENOMEM if the slot is to stay first in the list. */
static int rchunk_detach_copy(struct rchunk_slot *slot)
	__must_hold(&slot->session->conn->lock)
{
	struct rchunk_session *session = slot->session;
	struct rchunk_call *call = slot->call;
	int err;

	/* A reply must not end the call while its memory is being read. */
	slot->detached = true;
	spin_unlock_bh(&session->conn->lock);
	err = rchunk_detach_create_substitutes(slot);
	spin_lock_bh(&session->conn->lock);
	if (!rchunk_session_is_open(session))
		return 0;

	if (!rchunk_slot_awaits_reply(slot)) {
		list_del(&slot->state_entry);
		rchunk_call_set_phase(call, RCHUNK_PHASE_NONE);
		call->priv.status = call->priv.given_up;
		rchunk_slot_invalidate(slot);
		return 0;
	}
	slot->detached = false;
	if (err)
		return err;

	list_del(&slot->state_entry);
	if (session->identified)
		rchunk_detach_pause(slot);
	else
		rchunk_detach_start(slot);
	return 0;
}

static void rchunk_detach_invalidate(struct rchunk_slot *slot)
{
	struct rchunk_chain chain = {};
	struct rchunk_stage *stage;

	for (stage = slot->stages; stage < slot->stages + slot->nr_stages; stage++)
		if (rchunk_stage_is_borrowed(stage))
			rchunk_region_invalidate(stage->region, &chain);
	rchunk_detach_post(slot, &chain);
}

/* If this fails, only the fence can get the call's memory back. */
static void rchunk_detach_register(struct rchunk_slot *slot)
{
	struct rchunk_link *link = &slot->session->link;
	struct rchunk_chain chain = {};
	struct rchunk_stage *stage;
	int err = 0;

	if (rchunk_invalidates_without_waiting(link->pd->device))
		synchronize_rcu_expedited();
	for (stage = slot->stages; stage < slot->stages + slot->nr_stages && !err; stage++)
		if (rchunk_stage_is_borrowed(stage))
			err = rchunk_substitute_register(stage->region, &chain);
	if (!err) {
		rchunk_detach_post(slot, &chain);
		return;
	}
	rchunk_link_warn(link, "cannot take back the memory of XID %#x: %pe",
			 be32_to_cpu(slot->xid), ERR_PTR(err));
	rchunk_link_fail(link, err);
}

/* The session's worker. The fence waits for that, and nothing else frees a detached slot. */
void rchunk_detach_resume(struct rchunk_session *session)
	__must_hold(&session->conn->lock)
{
	struct rchunk_requester *requester = &session->requester;
	struct rchunk_slot *slot;

	while (rchunk_session_is_open(session)) {
		if (requester->between_keys) {
			slot = requester->between_keys;
			if (slot->state != RCHUNK_SLOT_REGISTERING)
				return;
			requester->between_keys = NULL;
			list_del(&slot->state_entry);
			spin_unlock_bh(&session->conn->lock);
			rchunk_detach_register(slot);
			spin_lock_bh(&session->conn->lock);
		} else if (!list_empty(&requester->detaching)) {
			slot = list_first_entry(&requester->detaching, typeof(*slot), state_entry);
			requester->between_keys = slot;
			rchunk_detach_invalidate(slot);
		} else if (!list_empty(&requester->copying)) {
			slot = list_first_entry(&requester->copying, typeof(*slot), state_entry);
			if (rchunk_detach_copy(slot)) {
				rchunk_session_retry(session);
				return;
			}
		} else {
			return;
		}
	}
}

/* The slot's call has been given up. This runs after any grace, and when a step is overdue. */
void rchunk_slot_let_go(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;

	lockdep_assert_held(&session->conn->lock);

	if (!rchunk_stages_borrowed(slot->stages, slot->nr_stages)) {
		rchunk_slot_abandon(slot);
	} else if (session->link.limits.no_local_invalidate) {
		rchunk_conn_warn(session->conn,
				 "closing to take back the memory of XID %#x: no LOCAL_INV",
				 be32_to_cpu(slot->xid));
		rchunk_link_fail(&session->link, -ECONNRESET);
	} else if (slot->state == RCHUNK_SLOT_SENT) {
		slot->state = RCHUNK_SLOT_COPYING;
		slot->detached_at = jiffies;
		rchunk_detach_set_timer(slot, rchunk_detach_deadline(slot));
		list_add_tail(&slot->state_entry, &session->requester.copying);
		rchunk_session_kick(session);
	} else if (slot->state == RCHUNK_SLOT_PAUSING) {
		list_del(&slot->state_entry);
		rchunk_detach_start(slot);
	} else if (time_before(jiffies, rchunk_detach_deadline(slot))) {
		rchunk_detach_set_timer(slot, rchunk_detach_deadline(slot));
	} else {
		rchunk_conn_count(session->conn, RCHUNK_COUNT_STALLS);
		rchunk_conn_warn(session->conn, "cannot take back the memory of XID %#x in time",
				 be32_to_cpu(slot->xid));
		rchunk_link_fail(&session->link, -ETIMEDOUT);
	}
}

/* The reply has come for a slot that is no longer merely SENT. */
void rchunk_slot_answered(struct rchunk_slot *slot)
{
	struct rchunk_requester *requester = &slot->session->requester;

	if (slot->state == RCHUNK_SLOT_COPYING && !slot->detached) {
		list_del(&slot->state_entry);
	} else if (slot->state == RCHUNK_SLOT_PAUSING) {
		list_del(&slot->state_entry);
		rchunk_control_unpause_peer(slot->session);
	} else if (slot->state == RCHUNK_SLOT_ABANDONED) {
		list_del(&slot->state_entry);
		requester->nr_abandoned--;
		requester->blocked = false;
	}
}

/* The number of the oldest abandoned call that still awaits its reply, or U64_MAX. */
u64 rchunk_oldest_abandoned(struct rchunk_session *session)
{
	struct rchunk_slot *slot = list_first_entry_or_null(&session->requester.abandoned,
							    struct rchunk_slot, state_entry);

	return slot ? slot->number : U64_MAX;
}

/*
 * Is a new connection the only way for calls to go on? That would cost the peer's calls
 * theirs, so the listening end asks for one only on behalf of a call that is waiting.
 */
static bool rchunk_abandoned_are_blocking(struct rchunk_session *session)
{
	const struct rchunk_requester *requester = &session->requester;
	const struct rchunk_credits *credits = &session->credits;
	const struct rchunk_conn *conn = session->conn;

	if (requester->nr_abandoned + !!session->probe.slot < credits->calls)
		return false;
	if (conn->nr_queued || conn->wants_space)
		return true;
	return !session->link.passive && requester->nr_abandoned >= rchunk_credits_window(credits);
}

/* Close the connection if abandoned calls have kept all others out for the stall limit. */
void rchunk_abandoned_check(struct rchunk_session *session)
{
	struct rchunk_requester *requester = &session->requester;
	unsigned long limit = session->link.config.stall_timeout;
	bool was_blocked = requester->blocked;

	requester->blocked = requester->nr_abandoned && rchunk_abandoned_are_blocking(session);
	if (!requester->nr_abandoned)
		return;

	if (requester->blocked && was_blocked &&
	    time_after(jiffies, requester->blocked_since + limit)) {
		rchunk_conn_count(session->conn, RCHUNK_COUNT_STALLS);
		rchunk_conn_warn(session->conn, "%u abandoned calls leave room for no other",
				 requester->nr_abandoned);
		rchunk_link_fail(&session->link, -ETIMEDOUT);
		return;
	}
	if (!was_blocked)
		requester->blocked_since = jiffies;
	if (rchunk_requester_lacks_credits(session))
		rchunk_control_want_credits(session);
	rchunk_expiry_arm(session->conn, jiffies + min_t(unsigned long, HZ, limit));
}
