// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing a dead peer. A peer that has been silent for a while is probed, below its
 * service, which may be blocked for as long as it likes: an rchunk peer with a query, and
 * any other with a ping, which its adapter answers.
 *
 * With probe_ms the connecting end tests the service instead, by calling procedure 0. That
 * call has a slot and no struct rchunk_call, and its reply only frees a credit.
 */

#include "rpc/call.h"
#include "wire/header.h"
#include "workqueues.h"

/* The listening end's probes keep the other end from sending any, so the two never cross. */
#define RCHUNK_PROBE_LISTENING	(10 * HZ)
#define RCHUNK_PROBE_CONNECTING	(15 * HZ)

static u32 rchunk_probe_encode(const struct rchunk_params *params, __be32 xid, void *to)
{
	/* Procedure 0, and an AUTH_NONE credential and verifier, are all zeroes. */
	const __be32 words[10] = {
		xid,
		cpu_to_be32(RCHUNK_RPC_CALL),
		cpu_to_be32(RCHUNK_ONC_VERSION),
		cpu_to_be32(params->probe_program),
		cpu_to_be32(params->probe_version),
	};
	struct rchunk_header header;
	u32 size;

	rchunk_header_init(&header, xid, RCHUNK_RDMA_MSG);
	size = rchunk_header_encode(&header, to);
	memcpy(to + size, words, sizeof(words));
	return size + sizeof(words);
}

/* A credit has been taken. */
static bool rchunk_probe_post(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;
	struct rchunk_link *link = &session->link;
	struct rchunk_draft draft = { .slot = slot };

	if (rchunk_recvq_stock(link, rchunk_credits_receives(&session->credits), GFP_NOWAIT))
		return false;
	draft.send = rchunk_send_get(link, GFP_NOWAIT);
	if (!draft.send)
		return false;

	draft.len = rchunk_probe_encode(&session->conn->params, slot->xid, draft.send->data);
	if (rchunk_requester_launch(&draft)) {
		rchunk_send_put(link, draft.send);
		return false;
	}
	return true;
}

static bool rchunk_probe_call(struct rchunk_session *session)
{
	struct rchunk_credits *credits = &session->credits;
	struct rchunk_slot *slot;

	if (session->link.passive || credits->calls >= rchunk_credits_total(credits))
		return false;
	slot = rchunk_slot_alloc(session, rchunk_conn_next_xid(session->conn), GFP_NOWAIT);
	if (!slot)
		return false;

	credits->calls++;
	if (!rchunk_probe_post(slot)) {
		credits->calls--;
		rchunk_slot_free(slot);
		return false;
	}
	session->probe.slot = slot;
	session->probe.called = jiffies;
	session->probe.limited = session->conn->params.probe_ms;
	return true;
}

/* A faulty reply has named the NULL call, which may hold the only credit. */
void rchunk_probe_suspect(struct rchunk_probe *probe)
{
	if (!probe->limited)
		probe->called = jiffies;
	probe->limited = true;
}

static void rchunk_probe_answered(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_probe *probe = container_of(wc->wr_cqe, struct rchunk_probe, ping.answered);

	rchunk_probe_heard(probe);
	WRITE_ONCE(probe->pinging, false);
}

static bool rchunk_probe_ping(struct rchunk_session *session)
{
	struct rchunk_probe *probe = &session->probe;
	struct rchunk_link *link = &session->link;

	/* On iWARP, the end that connected speaks first. */
	if (READ_ONCE(probe->pinging) ||
	    (link->passive && link->limits.iwarp && !READ_ONCE(link->heard)))
		return false;
	WRITE_ONCE(probe->pinging, true);
	rchunk_link_ping(link, &probe->ping);
	return true;
}

static bool rchunk_probe_query(struct rchunk_session *session)
{
	struct rchunk_link *link = &session->link;

	if (rchunk_control_awaits_answer(&session->control))
		return false;

	/* iWARP has no RNR, and a client that is still setting up has posted no Receive. */
	if (link->passive && link->limits.iwarp && !READ_ONCE(link->heard) &&
	    time_before(jiffies, link->born + link->config.connect_timeout))
		return false;
	rchunk_control_query(session);
	return true;
}

/* Work under way is probe enough, and a probe would only wait behind it. */
static bool rchunk_probe_below(struct rchunk_session *session)
{
	if (rchunk_sendq_is_awaited(&session->link))
		return false;
	return session->identified ? rchunk_probe_query(session) : rchunk_probe_ping(session);
}

static void rchunk_probe_send(struct rchunk_session *session)
{
	bool calls = session->conn->params.probe_ms;

	lockdep_assert_held(&session->conn->lock);

	if (calls && session->probe.slot)
		return;
	if ((calls && rchunk_probe_call(session)) || rchunk_probe_below(session))
		rchunk_conn_count(session->conn, RCHUNK_COUNT_PROBES);
}

/* How long the peer may be silent before it is probed, or 0 if it never is. */
static unsigned long rchunk_probe_interval(const struct rchunk_session *session)
{
	const struct rchunk_params *params = &session->conn->params;

	if (params->flags & RCHUNK_CONN_NO_PROBES)
		return 0;
	if (params->probe_ms)
		return msecs_to_jiffies(params->probe_ms);
	return session->link.passive ? RCHUNK_PROBE_LISTENING : RCHUNK_PROBE_CONNECTING;
}

/*
 * For how long an answer has been owed. A query's may be behind a long line of replies, so
 * any message will do for that. The send queue's watchdog looks after a ping. A peer that
 * has been told that this end is paused owes it the end of that.
 */
static unsigned long rchunk_probe_waited(struct rchunk_session *session, unsigned long now,
					 unsigned long silence)
{
	unsigned long waited = 0;

	if (rchunk_control_awaits_answer(&session->control))
		waited = min(silence, now - session->control.wanted_at);
	if (session->probe.slot && session->probe.limited)
		waited = max(waited, now - session->probe.called);
	if (session->control.paused_at)
		waited = max(waited, now - session->control.paused_at);
	return waited;
}

/* The timer runs at least once in each stall limit, so it sees any query in time. */
static void rchunk_probe_check(struct rchunk_session *session)
{
	unsigned long interval = rchunk_probe_interval(session), heard, now, waited, delay;
	struct rchunk_link *link = &session->link;

	heard = READ_ONCE(session->probe.heard);
	now = jiffies;
	now = time_after(heard, now) ? heard : now;
	waited = rchunk_probe_waited(session, now, now - heard);
	if (waited >= link->config.stall_timeout) {
		rchunk_conn_count(session->conn, RCHUNK_COUNT_STALLS);
		rchunk_conn_warn(session->conn, "the peer has not answered for %u ms",
				 jiffies_to_msecs(waited));
		rchunk_link_fail(link, -ETIMEDOUT);
		return;
	}

	delay = link->config.stall_timeout - waited;
	if (interval && now - heard < interval) {
		delay = min(delay, interval - (now - heard));
	} else if (interval) {
		if (READ_ONCE(link->state) == RCHUNK_LINK_CONNECTED)
			rchunk_probe_send(session);
		delay = min(delay, interval);
	}
	queue_delayed_work(rchunk_wq, &session->probe.timer, delay);
}

static void rchunk_probe_work(struct work_struct *work)
{
	struct rchunk_session *session = container_of(work, struct rchunk_session,
						      probe.timer.work);

	spin_lock_bh(&session->conn->lock);
	if (rchunk_session_is_open(session))
		rchunk_probe_check(session);
	spin_unlock_bh(&session->conn->lock);
}

void rchunk_probe_init(struct rchunk_session *session)
{
	INIT_DELAYED_WORK(&session->probe.timer, rchunk_probe_work);
	session->probe.ping.answered.done = rchunk_probe_answered;
}

/*
 * Until the first reply there is one credit, and so none to keep for probes, or for a quick
 * call while a slow one is out. So a NULL call goes first where the consumer has allowed
 * that. But a call that may have broken connections before must have the chance to go alone.
 */
static void rchunk_probe_open_window(struct rchunk_session *session)
{
	const struct rchunk_params *params = &session->conn->params;

	if (rchunk_conn_next_call_sends(session->conn) >= 2)
		return;
	if (params->probe_ms)
		rchunk_probe_send(session);
	else if (params->flags & RCHUNK_CONN_NULL_FIRST && !session->identified)
		rchunk_probe_call(session);
}

void rchunk_probe_start(struct rchunk_session *session)
{
	lockdep_assert_held(&session->conn->lock);

	rchunk_probe_heard(&session->probe);
	if (!session->link.passive) {
		rchunk_probe_open_window(session);

		/* An iWARP adapter may hold the other end's probes until this end has spoken. */
		if (session->link.limits.iwarp && session->identified &&
		    !rchunk_probe_interval(session))
			rchunk_control_query(session);
	}
	rchunk_probe_check(session);
}

/* The session has stopped. */
void rchunk_probe_stop(struct rchunk_session *session)
{
	cancel_delayed_work_sync(&session->probe.timer);
}
