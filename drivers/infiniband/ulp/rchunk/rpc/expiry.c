// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls that are cancelled, pass their deadline, or get a faulty reply. One that was not
 * sent, or was sent without chunks, ends at once. One with chunks first waits out its
 * grace, in case the reply is near. abandon.c takes a sent call from there.
 *
 * A call has one timer, which stands for its deadline, then its grace, and then the limits on
 * detaching it. The timers are in a tree, and one work item serves the connection. All of
 * this is under the connection's lock.
 */

#include "rpc/call.h"
#include "workqueues.h"

#define RCHUNK_DEFAULT_GRACE_MS	1000

/* Have rchunk_expiry_work() run no later than @when. */
void rchunk_expiry_arm(struct rchunk_conn *conn, unsigned long when)
{
	unsigned long now = jiffies;

	lockdep_assert_held(&conn->lock);

	if (conn->timer_armed && time_before_eq(conn->timer_due, when))
		return;
	conn->timer_armed = true;
	conn->timer_due = when;
	mod_delayed_work(rchunk_wq, &conn->timer, time_after(when, now) ? when - now : 0);
}

static struct rchunk_call *rchunk_timer_call(const struct rb_node *node)
{
	return rb_entry(node, struct rchunk_call, priv.timer);
}

static bool rchunk_timer_less(struct rb_node *a, const struct rb_node *b)
{
	return time_before(rchunk_timer_call(a)->priv.due, rchunk_timer_call(b)->priv.due);
}

/* The call's timer is running. */
void rchunk_call_stop_timer(struct rchunk_call *call)
{
	lockdep_assert_held(&call->priv.conn->lock);

	rb_erase_cached(&call->priv.timer, &call->priv.conn->call_timers);
	call->priv.due_error = 0;
}

/* @error is why the call is given up at @due, unless it has been already. */
void rchunk_call_set_timer(struct rchunk_call *call, unsigned long due, int error)
{
	struct rchunk_conn *conn = call->priv.conn;

	if (call->priv.due_error)
		rchunk_call_stop_timer(call);
	call->priv.due = due;
	call->priv.due_error = error;
	rb_add_cached(&call->priv.timer, &conn->call_timers, rchunk_timer_less);
	rchunk_expiry_arm(conn, due);
}

/* A faulty reply has named the slot. RFC 8166 has it dropped, but no other may follow. */
void rchunk_expiry_suspect(struct rchunk_slot *slot)
{
	unsigned long due = jiffies + slot->session->link.config.stall_timeout;
	struct rchunk_call *call = slot->call;

	if (slot == slot->session->probe.slot)
		rchunk_probe_suspect(&slot->session->probe);
	else if (call && !call->priv.given_up &&
		 (!call->priv.due_error || time_before(due, call->priv.due)))
		rchunk_call_set_timer(call, due, -EBADMSG);
}

static void rchunk_call_give_up(struct rchunk_call *call, int reason)
{
	struct rchunk_session *session = rchunk_open_session(call->priv.conn);
	u32 grace_ms = call->grace_ms ?: RCHUNK_DEFAULT_GRACE_MS;

	call->priv.given_up = reason;

	if (call->priv.phase == RCHUNK_PHASE_QUEUED) {
		rchunk_call_dequeue(call);
		rchunk_call_end_locked(call, reason);

		/* It may have been what the worker was waiting to send. */
		if (session)
			rchunk_session_kick(session);
	} else if (call->priv.phase != RCHUNK_PHASE_SENT || !session) {
		/* Its sender, or the fence, is about to end it. */
	} else if (call->priv.slot->nr_stages) {
		rchunk_call_set_timer(call, jiffies + msecs_to_jiffies(grace_ms), reason);
	} else {
		rchunk_slot_let_go(call->priv.slot);
	}
}

void rchunk_call_cancel(struct rchunk_conn *conn, struct rchunk_call *call)
{
	spin_lock_bh(&conn->lock);
	if (READ_ONCE(call->priv.owner) == conn && !call->priv.given_up)
		rchunk_call_give_up(call, -ECANCELED);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(rchunk_call_cancel);

static void rchunk_call_expire(struct rchunk_call *call)
{
	int error = call->priv.due_error;

	rchunk_call_stop_timer(call);
	if (!call->priv.given_up)
		rchunk_call_give_up(call, error);
	else if (call->priv.phase == RCHUNK_PHASE_SENT && rchunk_open_session(call->priv.conn))
		rchunk_slot_let_go(call->priv.slot);
}

void rchunk_expiry_work(struct work_struct *work)
{
	struct rchunk_conn *conn = container_of(work, struct rchunk_conn, timer.work);
	struct rchunk_session *session;
	struct rb_node *first;

	spin_lock_bh(&conn->lock);
	conn->timer_armed = false;
	while ((first = rb_first_cached(&conn->call_timers))) {
		struct rchunk_call *call = rchunk_timer_call(first);

		if (time_before(jiffies, call->priv.due)) {
			rchunk_expiry_arm(conn, call->priv.due);
			break;
		}
		rchunk_call_expire(call);
	}

	session = rchunk_open_session(conn);
	if (session)
		rchunk_abandoned_check(session);
	spin_unlock_bh(&conn->lock);
}
