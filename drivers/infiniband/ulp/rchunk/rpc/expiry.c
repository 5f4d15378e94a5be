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
 * All of this is under the connection's lock. One timer serves the connection.
 */

#include "rpc/call.h"
#include "workqueues.h"

#define RCHUNK_DEFAULT_GRACE_MS	1000

static void rchunk_expiry_arm(struct rchunk_conn *conn, unsigned long when)
{
	unsigned long now = jiffies;

	lockdep_assert_held(&conn->lock);

	if (conn->timer_armed && time_before_eq(conn->timer_due, when))
		return;
	conn->timer_armed = true;
	conn->timer_due = when;
	mod_delayed_work(rchunk_wq, &conn->timer, time_after(when, now) ? when - now : 0);
}

/* The call has just been queued or sent. */
void rchunk_expiry_watch(struct rchunk_call *call)
{
	if (call->timeout_ms)
		rchunk_expiry_arm(call->priv.conn, call->priv.deadline);
}

/* Fence the session unless the slot's reply comes within @wait. */
void rchunk_slot_doom(struct rchunk_slot *slot, unsigned long wait)
{
	slot->doomed = true;
	slot->last_chance = jiffies + wait;
	rchunk_expiry_arm(slot->session->conn, slot->last_chance);
}

static void rchunk_call_give_up(struct rchunk_call *call, int reason)
{
	struct rchunk_session *session = rchunk_open_session(call->priv.conn);
	struct rchunk_slot *slot = call->priv.slot;

	if (call->priv.given_up)
		return;
	call->priv.given_up = reason;

	if (call->priv.phase == RCHUNK_PHASE_QUEUED) {
		rchunk_call_dequeue(call);
		rchunk_call_end_locked(call, reason);

		/* It may have been what the worker was waiting to send. */
		if (session)
			rchunk_session_kick(session);
	} else if (call->priv.phase != RCHUNK_PHASE_SENT || !session) {
		/* Its sender, or the fence, is about to end it. */
	} else if (slot->nr_stages) {
		rchunk_slot_doom(slot, msecs_to_jiffies(call->grace_ms ?: RCHUNK_DEFAULT_GRACE_MS));
	} else {
		slot->call = NULL;
		call->priv.slot = NULL;
		rchunk_slot_doom(slot, session->link.config.stall_timeout);
		rchunk_call_end_locked(call, reason);
	}
}

void rchunk_call_cancel(struct rchunk_conn *conn, struct rchunk_call *call)
{
	spin_lock_bh(&conn->lock);
	if (READ_ONCE(call->priv.owner) == conn)
		rchunk_call_give_up(call, -ECANCELED);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(rchunk_call_cancel);

static void rchunk_expiry_check_call(struct rchunk_call *call)
{
	if (!call->timeout_ms)
		return;
	if (time_before(jiffies, call->priv.deadline))
		rchunk_expiry_watch(call);
	else
		rchunk_call_give_up(call, -ETIMEDOUT);
}

static void rchunk_expiry_check_slot(struct rchunk_slot *slot)
{
	struct rchunk_link *link = &slot->session->link;
	struct rchunk_conn *conn = slot->session->conn;

	if (!slot->doomed) {
		rchunk_expiry_check_call(slot->call);
	} else if (time_before(jiffies, slot->last_chance)) {
		rchunk_expiry_arm(conn, slot->last_chance);
	} else if (!rchunk_link_failed(link)) {
		rchunk_conn_count(conn, RCHUNK_COUNT_STALLS);
		rchunk_conn_warn(conn, "no reply to XID %#x, %s", be32_to_cpu(slot->xid),
				 slot == slot->session->probe.slot ? "a probe" : "given up");
		rchunk_link_fail(link, -ETIMEDOUT);
	}
}

void rchunk_expiry_work(struct work_struct *work)
{
	struct rchunk_conn *conn = container_of(work, struct rchunk_conn, timer.work);
	struct rchunk_session *session;
	struct rchunk_call *call, *next;
	struct rchunk_slot *slot;
	unsigned int bucket;

	spin_lock_bh(&conn->lock);
	conn->timer_armed = false;
	list_for_each_entry_safe(call, next, &conn->queue, priv.note.entry)
		rchunk_expiry_check_call(call);

	session = rchunk_open_session(conn);
	if (session)
		hash_for_each(session->requester.by_xid, bucket, slot, xid_entry)
			rchunk_expiry_check_slot(slot);
	spin_unlock_bh(&conn->lock);
}
