// SPDX-License-Identifier: GPL-2.0-only
/*
 * The responder half: it posts pulls, fetches and replies, in order within each
 * kind. As with calls, one that cannot go at once waits unprepared in its lane,
 * and stays at the head while the worker tries it.
 */

#include <linux/sched/mm.h>

#include "rpc/listener.h"
#include "rpc/request.h"

static int rchunk_incoming_post(struct rchunk_incoming *in, bool may_wait, gfp_t gfp)
{
	switch (in->op) {
	case RCHUNK_OP_PULL:
		return rchunk_pull_post(in, may_wait, gfp);
	case RCHUNK_OP_FETCH:
		return rchunk_fetch_post(in, may_wait, gfp);
	default:
		return rchunk_reply_post(in, gfp);
	}
}

/* Drops the lock meanwhile. After -EINPROGRESS the request may be gone. */
static int rchunk_responder_try(struct rchunk_session *session, struct rchunk_incoming *in,
				bool may_wait, gfp_t gfp)
	__must_hold(&session->conn->lock)
{
	u32 receives = in->op == RCHUNK_OP_REPLY ? rchunk_credits_reply_receives(session) : 0;
	int err;

	rchunk_session_enter(session);
	spin_unlock_bh(&session->conn->lock);

	/* If this fails, the reply grants less. */
	if (receives)
		rchunk_recvq_stock(&session->link, receives, gfp);
	err = rchunk_incoming_post(in, may_wait, gfp);

	spin_lock_bh(&session->conn->lock);
	rchunk_session_leave(session);
	return err;
}

/* RFC 8166, section 4.5.4: with no answer possible, the peer must not be left waiting. */
static void rchunk_responder_failed(struct rchunk_incoming *in, int err)
{
	if (err && err != -ENOTCONN && in->op == RCHUNK_OP_REPLY) {
		rchunk_link_warn(&in->session->link, "cannot reply: %pe", ERR_PTR(err));
		rchunk_link_fail(&in->session->link, err);
	}
}

/* Start the operation that was claimed. @done runs only after -EINPROGRESS. */
int rchunk_responder_start(struct rchunk_incoming *in, rchunk_request_done_t done, gfp_t gfp)
{
	struct rchunk_session *session = in->session;
	struct list_head *waiting = &session->responder.lanes[in->op].waiting;
	struct rchunk_conn *conn = session->conn;
	int err = -EINPROGRESS;

	might_alloc(gfp);
	in->done = done;

	spin_lock_bh(&conn->lock);
	if (!rchunk_session_is_open(session)) {
		err = -ENOTCONN;
	} else if (!list_empty(waiting)) {
		if (in->op == RCHUNK_OP_FETCH &&
		    READ_ONCE(list_last_entry(waiting, struct rchunk_incoming, entry)->waited))
			rchunk_fetch_count_wait(in);
		list_add_tail(&in->entry, waiting);
	} else {
		err = rchunk_responder_try(session, in, false, gfp);
		if (rchunk_is_shortage(err)) {
			list_add_tail(&in->entry, waiting);
			rchunk_session_kick(session);
			err = -EINPROGRESS;
		}
	}
	if (err != -EINPROGRESS)
		in->busy = false;
	spin_unlock_bh(&conn->lock);

	if (err != -EINPROGRESS) {
		rchunk_responder_failed(in, err);
		rchunk_request_put(&in->request);
	}
	return err;
}

/* The first fetch waits for a budget. Any that have not been counted yet are at the tail. */
static void rchunk_lane_count_waits(struct rchunk_lane *lane)
{
	struct rchunk_incoming *in;

	list_for_each_entry_reverse(in, &lane->waiting, entry) {
		if (in->waited)
			break;
		rchunk_fetch_count_wait(in);
	}
}

static void rchunk_lane_resume(struct rchunk_session *session, struct rchunk_lane *lane)
	__must_hold(&session->conn->lock)
{
	struct rchunk_conn *conn = session->conn;
	int err = 0;

	if (list_empty(&lane->waiting))
		return;

	while (rchunk_session_is_open(session) && !list_empty(&lane->waiting)) {
		struct rchunk_incoming *in = list_first_entry(&lane->waiting,
							      struct rchunk_incoming, entry);
		bool alone = list_empty(&session->responder.posted);

		err = rchunk_responder_try(session, in, true, GFP_KERNEL);
		if (err == -EAGAIN && in->op == RCHUNK_OP_FETCH && in->waited)
			rchunk_lane_count_waits(lane);
		if (rchunk_session_await_memory(session, err, alone, &lane->short_since) ||
		    err == -EAGAIN)
			break;
		if (err == -EINPROGRESS)
			continue;

		list_del_init(&in->entry);
		spin_unlock_bh(&conn->lock);
		rchunk_responder_failed(in, err);
		rchunk_incoming_end(in, err);
		spin_lock_bh(&conn->lock);
	}

	if (rchunk_session_is_open(session) && err != -EAGAIN)
		rchunk_pool_cancel_wait(session->pool, &lane->mrs.waiter);
}

/* The session's worker. */
void rchunk_responder_resume(struct rchunk_session *session)
{
	int op;

	spin_lock_bh(&session->conn->lock);
	for (op = 0; op < RCHUNK_OPS; op++)
		rchunk_lane_resume(session, &session->responder.lanes[op]);
	spin_unlock_bh(&session->conn->lock);
}

static void rchunk_responder_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_incoming *in = container_of(wc->wr_cqe, struct rchunk_incoming, cqe);
	struct rchunk_session *session = in->session;
	int op;

	rchunk_incoming_unmap(in);

	spin_lock(&session->conn->lock);
	list_del_init(&in->entry);
	for (op = 0; op < RCHUNK_OPS; op++)
		if (!list_empty(&session->responder.lanes[op].waiting))
			rchunk_session_kick(session);
	if (unlikely(session->control.paused))
		rchunk_control_resume(session);
	spin_unlock(&session->conn->lock);

	rchunk_incoming_end(in, 0);
}

/* The operation's work is about to be queued, under the same hold of the lock. */
void rchunk_responder_posted(struct rchunk_incoming *in)
{
	lockdep_assert_held(&in->session->conn->lock);

	in->cqe.done = rchunk_responder_done;
	list_move_tail(&in->entry, &in->session->responder.posted);
}

static void rchunk_responder_drained(struct ib_cq *cq, struct ib_wc *wc)
{
	rchunk_link_fail(cq->cq_context, -ESHUTDOWN);
}

/* If the connection is draining and no request is left, close it behind the replies. */
void rchunk_responder_check_drained(struct rchunk_session *session)
{
	struct rchunk_ping *farewell = &session->responder.farewell;

	lockdep_assert_held(&session->conn->lock);

	if (likely(!session->conn->draining) || session->credits.requests ||
	    session->responder.drained)
		return;

	session->responder.drained = true;
	farewell->answered.done = rchunk_responder_drained;
	if (rchunk_session_is_open(session) && READ_ONCE(session->link.heard))
		rchunk_link_ping(&session->link, farewell);
	else
		rchunk_link_fail(&session->link, -ESHUTDOWN);
}

static void rchunk_responder_abort_list(struct rchunk_conn *conn, struct list_head *list)
{
	struct rchunk_incoming *in, *next;
	LIST_HEAD(aborted);

	spin_lock_bh(&conn->lock);
	list_splice_init(list, &aborted);
	spin_unlock_bh(&conn->lock);

	list_for_each_entry_safe(in, next, &aborted, entry) {
		list_del_init(&in->entry);
		rchunk_incoming_revoke(in);
		rchunk_incoming_end(in, -ECONNRESET);
	}
}

/* After the fence. Requests that the consumer holds live on. */
void rchunk_responder_abort(struct rchunk_session *session)
{
	struct rchunk_responder *responder = &session->responder;
	struct rchunk_conn *conn = session->conn;
	int op;

	rchunk_budget_cancel(&responder->budget, &responder->own_bytes.waiter);
	if (conn->listener)
		rchunk_budget_cancel(&conn->listener->budget, &responder->listener_bytes.waiter);

	rchunk_responder_abort_list(conn, &responder->posted);
	for (op = 0; op < RCHUNK_OPS; op++) {
		rchunk_pool_cancel_wait(session->pool, &responder->lanes[op].mrs.waiter);
		rchunk_responder_abort_list(conn, &responder->lanes[op].waiting);
	}
}

/* The link has closed. A connection counts against max_conns until its last request is put. */
void rchunk_responder_closed(struct rchunk_session *session)
{
	lockdep_assert_held(&session->conn->lock);

	session->responder.closed = true;
	if (session->conn->listener && list_empty(&session->responder.requests))
		rchunk_listener_put_place(session->conn);
}

static void rchunk_responder_wake(struct rchunk_waiter *waiter)
{
	rchunk_session_kick(container_of(waiter, struct rchunk_session_waiter, waiter)->session);
}

void rchunk_responder_init(struct rchunk_session *session)
{
	struct rchunk_responder *responder = &session->responder;
	const struct rchunk_session_waiter waiter = {
		.waiter.wake = rchunk_responder_wake,
		.session = session,
	};
	int op;

	for (op = 0; op < RCHUNK_OPS; op++) {
		INIT_LIST_HEAD(&responder->lanes[op].waiting);
		responder->lanes[op].mrs = waiter;
	}
	INIT_LIST_HEAD(&responder->requests);
	INIT_LIST_HEAD(&responder->posted);
	INIT_LIST_HEAD(&responder->repeats_held);
	INIT_LIST_HEAD(&responder->repeats_released);
	rchunk_budget_init(&responder->budget, session->conn->params.fetch_bytes);
	responder->own_bytes = waiter;
	responder->listener_bytes = waiter;
}
