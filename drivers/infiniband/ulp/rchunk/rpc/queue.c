// SPDX-License-Identifier: GPL-2.0-only
/* The calls that wait to be sent, and which calls outlive a session to join them. */

#include "rpc/call.h"

/* Can the call wait for the next session? */
bool rchunk_call_may_wait(struct rchunk_call *call)
{
	return call->flags & RCHUNK_CALL_REPEATABLE && !call->priv.given_up &&
	       rchunk_conn_persists(call->priv.conn);
}

void rchunk_call_enqueue(struct rchunk_call *call, struct list_head *after)
{
	lockdep_assert_held(&call->priv.conn->lock);

	list_add(&call->priv.note.entry, after);
	call->priv.conn->nr_queued++;
	rchunk_call_set_phase(call, RCHUNK_PHASE_QUEUED);
}

void rchunk_call_dequeue(struct rchunk_call *call)
{
	lockdep_assert_held(&call->priv.conn->lock);

	if (list_empty(&call->priv.note.entry))
		return;
	list_del_init(&call->priv.note.entry);
	call->priv.conn->nr_queued--;
}

/* Nothing is sending. End each queued call that cannot wait for another session. */
void rchunk_queue_prune(struct rchunk_conn *conn)
{
	struct rchunk_call *call, *next;

	list_for_each_entry_safe(call, next, &conn->queue, priv.note.entry) {
		if (rchunk_call_may_wait(call))
			continue;
		rchunk_call_dequeue(call);
		rchunk_call_end_locked(call, call->sent ? -ECONNRESET : -ENOTCONN);
	}
}

/* Settle what becomes of a fenced slot's call. Returns true if it is to be sent again. */
static bool rchunk_slot_strand(struct rchunk_slot *slot)
{
	bool replied = !rchunk_slot_awaits_reply(slot);
	struct rchunk_call *call = slot->call;

	hlist_del_init(&slot->xid_entry);
	if (!call || (replied && !slot->detached))
		return false;

	rchunk_call_set_phase(call, RCHUNK_PHASE_NONE);
	if (!rchunk_call_may_wait(call)) {
		call->priv.status = call->priv.given_up ?: -ECONNRESET;
	} else if (call->priv.sends >= call->priv.conn->params.max_transmissions) {
		rchunk_conn_warn(call->priv.conn, "giving up XID %#x after %u lost connections",
				 be32_to_cpu(slot->xid), call->priv.sends);
		rchunk_conn_count(call->priv.conn, RCHUNK_COUNT_CALLS_ABORTED);
		call->priv.status = -ECONNABORTED;
	} else {
		return true;
	}
	return false;
}

/* Repeated calls go first, in the order in which they were sent. */
static void rchunk_queue_take_back(struct rchunk_session *session)
{
	struct rchunk_conn *conn = session->conn;
	struct rchunk_slot *slot;

	lockdep_assert_held(&conn->lock);

	if (session->credits.calls > !!session->probe.slot)
		rchunk_quiesce_lost(session);
	list_for_each_entry_reverse(slot, &session->requester.slots, entry) {
		if (!rchunk_slot_strand(slot))
			continue;
		slot->call->priv.slot = NULL;
		slot->call->form = 0;
		rchunk_call_enqueue(slot->call, &conn->queue);
		slot->call = NULL;
	}
	session->credits.calls = 0;
	session->requester.nr_abandoned = 0;
}

/* After the fence. Nothing else changes the list of slots, or sends, any more. */
void rchunk_requester_abort(struct rchunk_session *session)
{
	struct list_head *slots = &session->requester.slots;
	struct rchunk_conn *conn = session->conn;
	struct rchunk_slot *slot, *next;

	cancel_work_sync(&session->requester.revoke_work);
	rchunk_pool_cancel_wait(session->pool, &session->requester.waiter);
	list_for_each_entry(slot, slots, entry)
		rchunk_stages_revoke(slot->stages, slot->nr_stages);

	spin_lock_bh(&conn->lock);
	rchunk_queue_take_back(session);
	spin_unlock_bh(&conn->lock);

	list_for_each_entry_safe(slot, next, slots, entry) {
		list_del(&slot->entry);
		if (slot->call)
			rchunk_call_end(slot->call, slot->call->priv.status);
		else
			rchunk_requester_forget(conn, slot);
	}

	spin_lock_bh(&conn->lock);
	rchunk_queue_prune(conn);
	spin_unlock_bh(&conn->lock);
}
