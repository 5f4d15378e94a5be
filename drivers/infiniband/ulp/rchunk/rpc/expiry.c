// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls that are cancelled, or pass their deadline. Giving up on a call never
 * hands its memory back by itself:
 *
 * - one that was not sent ends at once;
 * - so does one that was sent without chunks, but its slot stays, with the credit
 *   and the XID, for the reply that the peer still owes;
 * - one that has chunks waits out its grace, and then the connection is fenced.
 *
 * All of this is under the connection's lock. One timer serves the session.
 */

#include "rpc/call.h"
#include "workqueues.h"

#define RCHUNK_DEFAULT_GRACE_MS	1000

static void rchunk_expiry_arm(struct rchunk_session *session, unsigned long when)
{
	struct rchunk_requester *requester = &session->requester;
	unsigned long now = jiffies;

	if (!rchunk_session_is_open(session) ||
	    (requester->timer_armed && time_before_eq(requester->timer_due, when)))
		return;
	requester->timer_armed = true;
	requester->timer_due = when;
	mod_delayed_work(rchunk_wq, &requester->timer, time_after(when, now) ? when - now : 0);
}

/* The call has just been queued or sent. */
void rchunk_expiry_watch(struct rchunk_session *session, struct rchunk_call *call)
{
	if (call->timeout_ms)
		rchunk_expiry_arm(session, call->priv.deadline);
}

static void rchunk_slot_doom(struct rchunk_slot *slot, unsigned long wait)
{
	slot->doomed = true;
	slot->last_chance = jiffies + wait;
	rchunk_expiry_arm(slot->session, slot->last_chance);
}

static void rchunk_call_give_up(struct rchunk_session *session, struct rchunk_call *call,
				int reason)
{
	struct rchunk_slot *slot = call->priv.slot;

	if (call->priv.given_up)
		return;
	call->priv.given_up = reason;

	if (call->priv.phase == RCHUNK_PHASE_QUEUED) {
		rchunk_call_dequeue(session->conn, call);
		rchunk_call_end_locked(call, reason);

		/* It may have been what the worker was waiting to send. */
		rchunk_session_kick(session);
	} else if (call->priv.phase == RCHUNK_PHASE_SENT && slot->nr_stages) {
		rchunk_slot_doom(slot, msecs_to_jiffies(call->grace_ms ?: RCHUNK_DEFAULT_GRACE_MS));
	} else if (call->priv.phase == RCHUNK_PHASE_SENT) {
		slot->call = NULL;
		call->priv.slot = NULL;
		rchunk_slot_doom(slot, session->link.config.stall_timeout);
		rchunk_call_end_locked(call, reason);
	}
}

void rchunk_call_cancel(struct rchunk_conn *conn, struct rchunk_call *call)
{
	spin_lock_bh(&conn->lock);
	/* If the session is closing, the fence is about to end the call anyway. */
	if (conn->session && rchunk_session_is_open(conn->session) &&
	    READ_ONCE(call->priv.owner) == conn)
		rchunk_call_give_up(conn->session, call, -ECANCELED);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(rchunk_call_cancel);

static void rchunk_expiry_check_call(struct rchunk_session *session, struct rchunk_call *call)
{
	if (!call->timeout_ms)
		return;
	if (time_before(jiffies, call->priv.deadline))
		rchunk_expiry_arm(session, call->priv.deadline);
	else
		rchunk_call_give_up(session, call, -ETIMEDOUT);
}

static void rchunk_expiry_check_slot(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;

	if (!slot->doomed) {
		rchunk_expiry_check_call(session, slot->call);
	} else if (time_before(jiffies, slot->last_chance)) {
		rchunk_expiry_arm(session, slot->last_chance);
	} else if (!rchunk_link_failed(&session->link)) {
		rchunk_link_warn(&session->link, "closing: no reply to XID %#x, which was given up",
				 be32_to_cpu(slot->xid));
		rchunk_link_fail(&session->link, -ETIMEDOUT);
	}
}

void rchunk_expiry_work(struct work_struct *work)
{
	struct rchunk_session *session = container_of(work, struct rchunk_session,
						      requester.timer.work);
	struct rchunk_conn *conn = session->conn;
	struct rchunk_call *call, *next;
	struct rchunk_slot *slot;
	unsigned int bucket;

	spin_lock_bh(&conn->lock);
	session->requester.timer_armed = false;
	if (rchunk_session_is_open(session)) {
		list_for_each_entry_safe(call, next, &conn->queue, priv.note.entry)
			rchunk_expiry_check_call(session, call);
		hash_for_each(session->requester.by_xid, bucket, slot, xid_entry)
			rchunk_expiry_check_slot(slot);
	}
	spin_unlock_bh(&conn->lock);
}
