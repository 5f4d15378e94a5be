// SPDX-License-Identifier: GPL-2.0-only
/*
 * The requester half: calls wait for a credit, and are sent.
 *
 * A call that cannot go at once is left wholly unprepared in the connection's
 * queue, so there is nothing to undo if it never goes. The worker sends from the
 * head, which stays queued until it is sent so that later calls line up behind it.
 */

#include <linux/hash.h>

#include "fault.h"
#include "rpc/call.h"
#include "rpc/msg.h"
#include "trace.h"

static struct hlist_head *rchunk_xid_bucket(const struct rchunk_requester *requester, __be32 xid)
{
	return &requester->by_xid[hash_32(be32_to_cpu(xid), requester->xid_bits)];
}

struct rchunk_slot *rchunk_requester_find(struct rchunk_session *session, __be32 xid)
{
	struct rchunk_slot *slot;

	lockdep_assert_held(&session->conn->lock);

	hlist_for_each_entry(slot, rchunk_xid_bucket(&session->requester, xid), xid_entry)
		if (slot->xid == xid)
			return slot;
	return NULL;
}

/* Let the queue move, or tell a consumer that was refused, or else ask for more credits. */
void rchunk_requester_wake(struct rchunk_session *session)
{
	struct rchunk_conn *conn = session->conn;

	if (!rchunk_session_is_open(session))
		return;
	if (!rchunk_credits_available(&session->credits)) {
		if (rchunk_requester_lacks_credits(session))
			rchunk_control_want_credits(session);
	} else if (conn->nr_queued) {
		rchunk_session_kick(session);
	} else if (conn->wants_space) {
		conn->wants_space = false;
		rchunk_conn_event(conn, RCHUNK_EVENT_SPACE);
	}
}

/* Is a call waiting for a credit, or would the next one wait for abandoned calls alone? */
bool rchunk_requester_lacks_credits(struct rchunk_session *session)
{
	const struct rchunk_conn *conn = session->conn;

	return !rchunk_credits_available(&session->credits) &&
	       (conn->nr_queued || conn->wants_space ||
		session->requester.nr_abandoned >= rchunk_credits_window(&session->credits));
}

/* How often the call at the head of the queue has been sent, if there is one. */
u32 rchunk_conn_next_call_sends(struct rchunk_conn *conn)
{
	struct rchunk_call *next = list_first_entry_or_null(&conn->queue, struct rchunk_call,
							    priv.note.entry);

	return next ? next->priv.sends : 0;
}

static void rchunk_call_mark_sent(struct rchunk_call *call, struct rchunk_slot *slot)
{
	struct rchunk_conn *conn = call->priv.conn;
	u32 form = rchunk_slot_form(slot);

	rchunk_call_dequeue(call);
	rchunk_call_set_phase(call, RCHUNK_PHASE_SENT);
	call->priv.slot = slot;
	call->sent = true;
	call->form = form;
	slot->session->requester.blocked = false;

	if (call->priv.sends++)
		rchunk_conn_count(conn, RCHUNK_COUNT_CALLS_REPEATED);
	rchunk_conn_count(conn, RCHUNK_COUNT_CALLS);
	rchunk_count(conn->counters, RCHUNK_COUNT_BYTES_SENT, rchunk_msg_len(&call->args));
	if (!form)
		rchunk_conn_count(conn, RCHUNK_COUNT_CALLS_INLINE);
	if (form & RCHUNK_FORM_READ_CHUNK)
		rchunk_conn_count(conn, RCHUNK_COUNT_CALLS_READ_CHUNK);
	if (form & RCHUNK_FORM_WRITE_CHUNK)
		rchunk_conn_count(conn, RCHUNK_COUNT_CALLS_WRITE_CHUNK);
	if (form & RCHUNK_FORM_LONG_CALL)
		rchunk_conn_count(conn, RCHUNK_COUNT_CALLS_LONG);
	if (form & RCHUNK_FORM_REPLY_CHUNK)
		rchunk_conn_count(conn, RCHUNK_COUNT_CALLS_REPLY_CHUNK);
	if (form & RCHUNK_FORM_BOUNCED)
		rchunk_conn_count(conn, RCHUNK_COUNT_BOUNCES);
}

/* Will another call be sent at once? Only the consumer may delay one that has chunks. */
static bool rchunk_call_has_follower(struct rchunk_call *call, const struct rchunk_slot *slot)
{
	struct rchunk_conn *conn = call->priv.conn;

	if (!rchunk_credits_available(&slot->session->credits))
		return false;
	if (!list_empty(&call->priv.note.entry))
		return !slot->nr_stages && conn->nr_queued > 1;
	return call->flags & RCHUNK_CALL_MORE || (!slot->nr_stages && rchunk_conn_in_batch(conn));
}

/* Send a draft that has a credit. Its reply can come as soon as the lock is dropped. */
int rchunk_requester_launch(struct rchunk_draft *draft)
{
	struct rchunk_slot *slot = draft->slot;
	struct rchunk_session *session = slot->session;
	struct rchunk_conn *conn = session->conn;
	struct rchunk_call *call = slot->call;
	bool more = call && rchunk_call_has_follower(call, slot);
	u32 credits;

	if (!rchunk_session_is_open(session))
		return -ENOTCONN;
	if (rchunk_requester_find(session, slot->xid))
		return -EEXIST;
	if (!rchunk_credits_refill(session)) {
		/* The Receive that was stocked went to a grant, or to another link. */
		rchunk_session_kick(session);
		return -EAGAIN;
	}

	conn->nr_slots++;
	list_add_tail(&slot->entry, &session->requester.slots);
	hlist_add_head(&slot->xid_entry, rchunk_xid_bucket(&session->requester, slot->xid));
	if (call)
		rchunk_call_mark_sent(call, slot);

	credits = rchunk_credits_ask(session);
	trace_rchunk_call(conn->id, slot->xid, call ? call->form : 0, draft->len, credits);
	rchunk_header_set_credits(draft->send->data, credits);
	slot->ticket = rchunk_send_post(&session->link, draft->send, draft->len, &draft->chain,
					NULL, more);
	return 0;
}

/* Give back all that was made ready for a call that is not sent. */
static void rchunk_draft_discard(struct rchunk_draft *draft)
{
	struct rchunk_slot *slot = draft->slot;

	if (draft->send)
		rchunk_send_put(&slot->session->link, draft->send);
	rchunk_stages_withdraw(slot->stages, slot->nr_stages);
	rchunk_slot_free(slot);
}

static int rchunk_draft_build(struct rchunk_draft *draft, struct rchunk_session *session,
			      struct rchunk_call *call, struct rchunk_waiter *waiter, gfp_t gfp)
{
	struct rchunk_slot *slot = rchunk_slot_prepare(session, call, waiter, gfp);
	int err = -EAGAIN;

	if (IS_ERR(slot))
		return PTR_ERR(slot);
	draft->slot = slot;
	draft->send = rchunk_send_get(&session->link, gfp);
	if (draft->send)
		err = rchunk_stages_register(slot->stages, slot->nr_stages, slot->xid,
					     &draft->chain);
	if (unlikely(err))
		rchunk_draft_discard(draft);
	else
		draft->len = rchunk_slot_encode(slot, draft->send->data);
	return err;
}

/* Take a credit and send a call, dropping the lock meanwhile. On error it is unsent. */
static int rchunk_requester_send(struct rchunk_session *session, struct rchunk_call *call,
				 struct rchunk_waiter *waiter, gfp_t gfp)
	__must_hold(&session->conn->lock)
{
	struct rchunk_conn *conn = session->conn;
	struct rchunk_draft draft = {};
	u32 receives;
	int err;

	rchunk_call_set_phase(call, RCHUNK_PHASE_BUILDING);
	session->credits.calls++;
	receives = rchunk_credits_receives(&session->credits);
	rchunk_session_enter(session);
	spin_unlock_bh(&conn->lock);

	err = rchunk_recvq_stock(&session->link, receives, gfp) ?:
	      rchunk_draft_build(&draft, session, call, waiter, gfp);

	spin_lock_bh(&conn->lock);
	if (!err) {
		err = call->priv.given_up ?: rchunk_requester_launch(&draft);
		if (unlikely(err)) {
			spin_unlock_bh(&conn->lock);
			rchunk_draft_discard(&draft);
			spin_lock_bh(&conn->lock);
		}
	}
	rchunk_session_leave(session);
	if (!err)
		return 0;
	session->credits.calls--;
	rchunk_call_set_phase(call, RCHUNK_PHASE_NONE);
	return call->priv.given_up ?: rchunk_session_is_open(session) ? err : -ENOTCONN;
}

/* There is a credit, and nothing is queued. */
static int rchunk_requester_send_now(struct rchunk_session *session, struct rchunk_call *call,
				     gfp_t gfp)
	__must_hold(&session->conn->lock)
{
	int err = rchunk_requester_send(session, call, NULL, gfp);

	if (rchunk_is_shortage(err) || (err == -ENOTCONN && rchunk_call_may_wait(call))) {
		rchunk_call_enqueue(call, &session->conn->queue);
		err = 0;
	} else if (err && call->priv.given_up) {
		/* Whoever cancelled it expects its done function. */
		rchunk_call_end_locked(call, err);
		err = 0;
	}
	rchunk_requester_wake(session);
	return err;
}

static int rchunk_requester_hold(struct rchunk_conn *conn, struct rchunk_call *call)
{
	rchunk_conn_count(conn, RCHUNK_COUNT_CREDIT_WAITS);
	if (conn->session && !rchunk_credits_available(&conn->session->credits))
		rchunk_control_want_credits(conn->session);
	if (call->flags & RCHUNK_CALL_NOWAIT) {
		conn->wants_space = true;
		return -EAGAIN;
	}
	rchunk_call_enqueue(call, conn->queue.prev);
	return 0;
}

int rchunk_requester_submit(struct rchunk_conn *conn, struct rchunk_call *call, gfp_t gfp)
{
	struct rchunk_session *session;
	int err;

	INIT_LIST_HEAD(&call->priv.note.entry);

	spin_lock_bh(&conn->lock);
	session = rchunk_open_session(conn);
	if (!session)
		err = rchunk_call_may_wait(call) ? rchunk_requester_hold(conn, call) : -ENOTCONN;
	else if (!session->credits.call_limit)
		err = -EPERM;
	else if (!conn->nr_queued && rchunk_credits_available(&session->credits))
		err = rchunk_requester_send_now(session, call, gfp);
	else
		err = rchunk_requester_hold(conn, call);
	spin_unlock_bh(&conn->lock);
	return err;
}

/* The session's worker: detach what is due, and send queued calls until one has to wait. */
void rchunk_requester_resume(struct rchunk_session *session)
{
	struct rchunk_requester *requester = &session->requester;
	struct rchunk_conn *conn = session->conn;
	int err = 0;

	spin_lock_bh(&conn->lock);
	rchunk_control_resume(session);
	rchunk_detach_resume(session);
	while (rchunk_session_is_open(session) && conn->nr_queued &&
	       rchunk_credits_available(&session->credits)) {
		struct rchunk_call *call = list_first_entry(&conn->queue, struct rchunk_call,
							    priv.note.entry);
		bool alone = !session->credits.calls && !conn->nr_slots;

		err = rchunk_requester_send(session, call, &requester->waiter, GFP_KERNEL);
		if (rchunk_session_await_memory(session, err, alone, &requester->short_since) ||
		    err == -EAGAIN || err == -ENOTCONN) {
			rchunk_call_set_phase(call, RCHUNK_PHASE_QUEUED);
			break;
		}
		if (err) {
			rchunk_call_dequeue(call);
			spin_unlock_bh(&conn->lock);
			rchunk_call_end(call, err);
			spin_lock_bh(&conn->lock);
		}
		if (unlikely(!list_empty(&requester->detaching) ||
			     !list_empty(&requester->copying)))
			rchunk_detach_resume(session);
	}

	rchunk_sendq_flush(&session->link);
	if (rchunk_session_is_open(session) && err != -EAGAIN)
		rchunk_pool_cancel_wait(session->pool, &requester->waiter);
	if (!conn->nr_queued) {
		requester->short_since = 0;
		rchunk_requester_wake(session);
	}
	if (rchunk_requester_lacks_credits(session))
		rchunk_control_want_credits(session);
	spin_unlock_bh(&conn->lock);
}

static void rchunk_requester_has_mrs(struct rchunk_waiter *waiter)
{
	rchunk_session_kick(container_of(waiter, struct rchunk_session, requester.waiter));
}

void rchunk_requester_init(struct rchunk_requester *requester)
{
	INIT_LIST_HEAD(&requester->slots);
	INIT_LIST_HEAD(&requester->revoking);
	INIT_WORK(&requester->revoke_work, rchunk_revoke_work);
	INIT_LIST_HEAD(&requester->copying);
	INIT_LIST_HEAD(&requester->detaching);
	INIT_LIST_HEAD(&requester->querying);
	INIT_LIST_HEAD(&requester->abandoned);
	requester->waiter.wake = rchunk_requester_has_mrs;
}

int rchunk_requester_open(struct rchunk_session *session)
{
	struct rchunk_requester *requester = &session->requester;
	struct rchunk_conn *conn = session->conn;
	u32 most = conn->listener ? conn->params.reverse_credits : conn->params.credits;
	size_t size;

	requester->xid_bits = order_base_2(max(most, 2U));
	size = sizeof(*requester->by_xid) << requester->xid_bits;
	requester->by_xid = rchunk_fallible(kzalloc(size, GFP_KERNEL), NULL);
	if (!requester->by_xid)
		return -ENOMEM;

	/* The reserve lasts through a reconnect. */
	if (READ_ONCE(conn->announced) || !most)
		return 0;
	return rchunk_cache_reserve(&conn->cache, sizeof(struct rchunk_slot));
}

void rchunk_requester_free(struct rchunk_requester *requester)
{
	kfree(requester->by_xid);
}
