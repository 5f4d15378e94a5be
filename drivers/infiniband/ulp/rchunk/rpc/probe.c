// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing a dead peer on an idle connection. The connecting end calls procedure
 * 0, as a call that has been given up from the start: its reply frees a credit
 * and nothing more, and the stall limit covers it. The listening end pings, and
 * so does the other if it cannot call.
 */

#include "rpc/call.h"
#include "wire/header.h"
#include "workqueues.h"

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
	rchunk_slot_doom(slot, link->config.stall_timeout);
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
	return true;
}

static void rchunk_probe_answered(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_probe *probe = container_of(wc->wr_cqe, struct rchunk_probe, ping.answered);

	WRITE_ONCE(probe->pinging, false);
}

static bool rchunk_probe_ping(struct rchunk_session *session)
{
	struct rchunk_probe *probe = &session->probe;
	struct rchunk_link *link = &session->link;

	/* Work under way is probe enough. On iWARP, the end that connected speaks first. */
	if (READ_ONCE(probe->pinging) || rchunk_sendq_is_awaited(link) ||
	    (link->passive && link->limits.iwarp && !READ_ONCE(link->heard)))
		return false;
	WRITE_ONCE(probe->pinging, true);
	rchunk_link_ping(link, &probe->ping);
	return true;
}

static void rchunk_probe_send(struct rchunk_session *session)
{
	lockdep_assert_held(&session->conn->lock);

	if (!session->probe.slot && (rchunk_probe_call(session) || rchunk_probe_ping(session)))
		rchunk_conn_count(session->conn, RCHUNK_COUNT_PROBES);
}

static void rchunk_probe_arm(struct rchunk_session *session)
{
	queue_delayed_work(rchunk_wq, &session->probe.timer,
			   msecs_to_jiffies(session->conn->params.probe_ms));
}

static void rchunk_probe_work(struct work_struct *work)
{
	struct rchunk_session *session = container_of(work, struct rchunk_session,
						      probe.timer.work);

	spin_lock_bh(&session->conn->lock);
	if (rchunk_session_is_open(session)) {
		if (!READ_ONCE(session->probe.heard) &&
		    READ_ONCE(session->link.state) == RCHUNK_LINK_CONNECTED)
			rchunk_probe_send(session);
		WRITE_ONCE(session->probe.heard, false);
		rchunk_probe_arm(session);
	}
	spin_unlock_bh(&session->conn->lock);
}

void rchunk_probe_init(struct rchunk_session *session)
{
	INIT_DELAYED_WORK(&session->probe.timer, rchunk_probe_work);
	session->probe.ping.answered.done = rchunk_probe_answered;
}

/*
 * There is no credit to keep until the first reply, so a probe goes first. But a call
 * that may have broken connections before must have the chance to go alone.
 */
void rchunk_probe_start(struct rchunk_session *session)
{
	struct rchunk_conn *conn = session->conn;
	struct rchunk_call *next;

	lockdep_assert_held(&conn->lock);

	if (!conn->params.probe_ms)
		return;
	next = list_first_entry_or_null(&conn->queue, struct rchunk_call, priv.note.entry);
	if (!session->link.passive && (!next || next->priv.sends < 2))
		rchunk_probe_send(session);
	rchunk_probe_arm(session);
}

/* The session has stopped. */
void rchunk_probe_stop(struct rchunk_session *session)
{
	cancel_delayed_work_sync(&session->probe.timer);
}
