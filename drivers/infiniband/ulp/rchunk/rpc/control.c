// SPDX-License-Identifier: GPL-2.0-only
/*
 * Queries between two rchunk ends. RFC 8166 lets a peer speak only in a reply, so a busy
 * service looks like a dead one, and cannot grant more credits. A query is answered in
 * softirq, without the consumer and outside the credits: each end has at most one
 * outstanding, and Receives are set aside for them.
 *
 * There is one kind of query, and every answer says everything. It shows that the peer is
 * alive (probe.c); it gives the peer's grant, raised if the query asked for that; and it
 * counts the requests of earlier connections that the peer still holds (quiesce.c). Each
 * query also says whether the peer is to pause its Reads and Writes (abandon.c).
 */

#include "rpc/call.h"
#include "wire/control.h"
#include "workqueues.h"

/* A quick call's reply widens the window without help, so a waiting call gives it a moment. */
#define RCHUNK_WIDEN_DELAY	msecs_to_jiffies(10)
/* A repeat may be what broke the last connection, and is given time to do so alone. */
#define RCHUNK_WIDEN_DELAY_REPEAT	(HZ / 2)
#define RCHUNK_WIDEN_DELAY_MAX	HZ

/* Returns NULL if no Send buffer is free. The session's worker is kicked when one is. */
static struct rchunk_send *rchunk_control_start(struct rchunk_session *session,
						enum rchunk_control_type type)
{
	struct rchunk_send *send = rchunk_send_get(&session->link, GFP_NOWAIT);

	if (send)
		*(struct rchunk_control_msg *)send->data = (struct rchunk_control_msg){
			.version = cpu_to_be32(RCHUNK_CONTROL_VERSION),
			.type = cpu_to_be32(type),
		};
	return send;
}

static void rchunk_control_post(struct rchunk_session *session, struct rchunk_send *send)
{
	struct rchunk_chain chain = {};

	rchunk_send_post(&session->link, send, sizeof(struct rchunk_control_msg), &chain, NULL,
			 false);
}

static void rchunk_control_send_answer(struct rchunk_session *session)
{
	struct rchunk_send *send = rchunk_control_start(session, RCHUNK_CONTROL_ANSWER);
	struct rchunk_control_msg *msg;

	if (!send)
		return;
	msg = send->data;
	msg->credits = cpu_to_be32(rchunk_credits_offer(session, session->control.peer_demand));
	msg->credit_limit = cpu_to_be32(session->credits.grant_limit);
	msg->earlier_requests = cpu_to_be32(rchunk_record_nr_earlier(session->record));
	session->control.answer_due = false;
	if (session->control.paused && !session->control.paused_at)
		session->control.paused_at = jiffies ?: 1;
	rchunk_control_post(session, send);
}

static void rchunk_control_send_query(struct rchunk_session *session)
{
	struct rchunk_send *send = rchunk_control_start(session, RCHUNK_CONTROL_QUERY);
	struct rchunk_control *control = &session->control;
	struct rchunk_control_msg *msg;

	if (!send)
		return;
	msg = send->data;
	msg->credits = cpu_to_be32(control->demand);
	msg->flags = cpu_to_be32(control->pauses ? RCHUNK_CONTROL_PAUSE : 0);
	control->sent++;
	if (control->demand)
		control->demand_query = control->sent;
	control->demand = 0;
	rchunk_control_post(session, send);
}

/* Send what is due. */
void rchunk_control_resume(struct rchunk_session *session)
{
	struct rchunk_control *control = &session->control;

	if (!rchunk_session_is_open(session))
		return;
	if (control->answer_due && (!control->paused || list_empty(&session->responder.posted)))
		rchunk_control_send_answer(session);
	if (control->wanted != control->sent && control->sent == control->answered)
		rchunk_control_send_query(session);
}

/*
 * Have a query sent after all that has been posted so far, and return its number. The
 * session is identified. It closes if the peer stays silent for the stall limit.
 */
u64 rchunk_control_query(struct rchunk_session *session)
{
	struct rchunk_control *control = &session->control;

	lockdep_assert_held(&session->conn->lock);

	if (!rchunk_control_awaits_answer(control))
		control->wanted_at = jiffies;
	control->wanted = control->sent + 1;
	rchunk_control_resume(session);
	return control->wanted;
}

/* Once the query with the number that this returns is answered, the peer uses no chunk. */
u64 rchunk_control_pause_peer(struct rchunk_session *session)
{
	session->control.pauses++;
	return rchunk_control_query(session);
}

/* Undo one rchunk_control_pause_peer(). */
void rchunk_control_unpause_peer(struct rchunk_session *session)
{
	if (!--session->control.pauses)
		rchunk_control_query(session);
}

static void rchunk_control_set_paused(struct rchunk_session *session, bool paused)
{
	struct rchunk_control *control = &session->control;

	if (!paused && control->paused) {
		control->paused_at = 0;
		rchunk_session_kick(session);
	}
	WRITE_ONCE(control->paused, paused);
}

static bool rchunk_control_may_widen(struct rchunk_session *session)
{
	const struct rchunk_credits *credits = &session->credits;

	return session->identified && rchunk_credits_total(credits) <
				      min(credits->call_limit, session->control.peer_limit);
}

/* A call is waiting for a credit, or soon would be. */
void rchunk_control_want_credits(struct rchunk_session *session)
{
	struct rchunk_control *control = &session->control;
	unsigned long delay = control->widen_delay;

	if (!rchunk_control_may_widen(session) || !rchunk_session_is_open(session))
		return;
	if (!control->demand_query && session->requester.opened_with_repeat &&
	    !session->requester.answered)
		delay = RCHUNK_WIDEN_DELAY_REPEAT;
	queue_delayed_work(rchunk_wq, &control->widen, delay);
}

static void rchunk_control_widen_work(struct work_struct *work)
{
	struct rchunk_session *session = container_of(work, typeof(*session), control.widen.work);
	struct rchunk_credits *credits = &session->credits;
	struct rchunk_conn *conn = session->conn;

	spin_lock_bh(&conn->lock);
	if (rchunk_session_is_open(session) && rchunk_requester_lacks_credits(session)) {
		rchunk_credits_ask(session);
		if (rchunk_credits_available(credits)) {
			rchunk_requester_wake(session);
		} else if (rchunk_control_may_widen(session)) {
			session->control.demand = credits->calls + credits->keeps_one +
						  max(conn->nr_queued, 1U);
			rchunk_conn_count(conn, RCHUNK_COUNT_CREDIT_QUERIES);
			rchunk_control_query(session);
		}
	}
	spin_unlock_bh(&conn->lock);
}

/* A peer that is short of buffers grants nothing more, and is asked less and less often. */
static void rchunk_control_take_grant(struct rchunk_session *session,
				      const struct rchunk_control_msg *msg)
{
	struct rchunk_control *control = &session->control;

	control->peer_limit = be32_to_cpu(msg->credit_limit);
	if (control->answered != control->demand_query)
		return;

	if (rchunk_credits_offered(session, be32_to_cpu(msg->credits)))
		control->widen_delay = RCHUNK_WIDEN_DELAY;
	else
		control->widen_delay = min(2 * control->widen_delay,
					   (unsigned long)RCHUNK_WIDEN_DELAY_MAX);
	rchunk_requester_wake(session);
}

/* Returns false if the message makes no sense now. */
static bool rchunk_control_handle(struct rchunk_session *session,
				  const struct rchunk_control_msg *msg)
{
	struct rchunk_control *control = &session->control;

	/* A query can arrive just before the session opens, and is answered when it does. */
	if (msg->type == cpu_to_be32(RCHUNK_CONTROL_QUERY)) {
		control->answer_due = true;
		control->peer_demand = be32_to_cpu(msg->credits);
		rchunk_control_set_paused(session, be32_to_cpu(msg->flags) & RCHUNK_CONTROL_PAUSE);
		return true;
	}
	if (msg->type != cpu_to_be32(RCHUNK_CONTROL_ANSWER) || control->answered == control->sent)
		return false;

	control->answered++;
	control->wanted_at = jiffies;
	rchunk_control_take_grant(session, msg);
	rchunk_detach_answered(session);
	if (!msg->earlier_requests)
		rchunk_quiesce_confirmed(session->conn);
	return true;
}

/* Softirq, for a message of another version. Returns true having taken @recv. */
bool rchunk_control_receive(struct rchunk_session *session, struct rchunk_recv *recv)
{
	const struct rchunk_control_msg *msg = recv->data;
	struct rchunk_conn *conn = session->conn;

	if (!session->identified || recv->len < sizeof(*msg) || recv->invalidated ||
	    msg->version != cpu_to_be32(RCHUNK_CONTROL_VERSION))
		return false;

	spin_lock(&conn->lock);
	if (!rchunk_link_failed(&session->link) && !rchunk_control_handle(session, msg))
		rchunk_conn_count(conn, RCHUNK_COUNT_DROPS_UNEXPECTED);

	/* The Receive goes back before anything is sent that lets the peer use it. */
	rchunk_recv_put(recv);
	rchunk_credits_refill(session);
	rchunk_control_resume(session);
	spin_unlock(&conn->lock);
	return true;
}

void rchunk_control_init(struct rchunk_control *control)
{
	INIT_DELAYED_WORK(&control->widen, rchunk_control_widen_work);
	control->widen_delay = RCHUNK_WIDEN_DELAY;
	control->peer_limit = U32_MAX;
}

/* The session has stopped. */
void rchunk_control_stop(struct rchunk_control *control)
{
	cancel_delayed_work_sync(&control->widen);
}
