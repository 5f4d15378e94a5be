// SPDX-License-Identifier: GPL-2.0-only
/*
 * Connecting, and connecting again. An attempt becomes the connection's session
 * only once it is established. Until then it can be abandoned, to close in the
 * background, so that no time limit depends on how long that takes.
 */

#include <linux/random.h>
#include <net/net_namespace.h>

#include "rpc/failures.h"
#include "rpc/params.h"
#include "rpc/session.h"
#include "workqueues.h"

#define RCHUNK_STALE_PAUSE	msecs_to_jiffies(50)

static void rchunk_dial_arm(struct rchunk_conn *conn, unsigned long due)
{
	lockdep_assert_held(&conn->lock);

	conn->dialer.due = due;
	mod_delayed_work(rchunk_wq, &conn->dialer.work, max((long)(due - jiffies), 0L));
}

static void rchunk_dial(struct rchunk_conn *conn)
{
	struct rchunk_session *session = rchunk_session_create(conn, NULL);
	struct rchunk_dialer *dialer = &conn->dialer;

	spin_lock_bh(&conn->lock);
	if (!dialer->stale)
		dialer->deadline = jiffies + msecs_to_jiffies(conn->params.connect_timeout_ms);
	dialer->stale = false;
	if (conn->closing) {
		if (session)
			rchunk_link_fail(&session->link, -ESHUTDOWN);
	} else if (session) {
		dialer->attempt = session;
		rchunk_dial_arm(conn, dialer->deadline);
		rchunk_link_connect(&session->link, conn->params.net, conn->params.source,
				    (struct sockaddr *)&dialer->peer);
	} else {
		rchunk_conn_lost(conn, -ENOMEM);
	}
	spin_unlock_bh(&conn->lock);
}

/* Give up any attempt of a connection that has no session. */
void rchunk_dial_abandon(struct rchunk_conn *conn, int error)
{
	lockdep_assert_held(&conn->lock);

	if (conn->dialer.attempt)
		rchunk_link_fail(&conn->dialer.attempt->link, error);
	conn->dialer.attempt = NULL;
	rchunk_conn_lost(conn, error == -ESTALE ? -ECONNREFUSED : error);
}

/*
 * The attempt's link has closed. A peer that takes it for an old connection, as after this
 * machine has crashed, drops that one as it refuses, and so will accept the next attempt.
 */
void rchunk_dial_failed(struct rchunk_conn *conn, int error)
{
	struct rchunk_dialer *dialer = &conn->dialer;
	unsigned long again = jiffies + RCHUNK_STALE_PAUSE;

	if (error == -ESTALE && time_before(again, dialer->deadline)) {
		dialer->attempt = NULL;
		dialer->stale = true;
		rchunk_dial_arm(conn, again);
	} else {
		rchunk_dial_abandon(conn, error);
	}
}

static int rchunk_dial_timeout_error(const struct rchunk_link *link)
{
	if (READ_ONCE(link->state) == RCHUNK_LINK_RESOLVING)
		return -EHOSTUNREACH;
	return READ_ONCE(link->error) ?: -ETIMEDOUT;
}

static void rchunk_dial_work(struct work_struct *work)
{
	struct rchunk_conn *conn = container_of(work, struct rchunk_conn, dialer.work.work);
	struct rchunk_session *attempt;
	unsigned int flags;
	bool due;

	spin_lock_bh(&conn->lock);
	due = !conn->closing && !conn->session && time_after_eq(jiffies, conn->dialer.due);
	attempt = conn->dialer.attempt;
	if (due && attempt) {
		rchunk_conn_warn(conn, "no answer from %pISpc in %u ms", &conn->dialer.peer,
				 conn->params.connect_timeout_ms);
		rchunk_dial_abandon(conn, rchunk_dial_timeout_error(&attempt->link));
	}
	spin_unlock_bh(&conn->lock);

	if (due && !attempt) {
		flags = rchunk_alloc_scope_enter(READ_ONCE(conn->memalloc));
		rchunk_dial(conn);
		rchunk_alloc_scope_leave(flags);
	}
}

/* The connection was lost, or an attempt has failed. The jitter spreads a crowd of clients. */
void rchunk_dial_later(struct rchunk_conn *conn)
{
	const struct rchunk_params *params = &conn->params;
	struct rchunk_dialer *dialer = &conn->dialer;
	u32 ms;

	lockdep_assert_held(&conn->lock);

	if (dialer->up) {
		rchunk_conn_warn(conn, "lost with %pe; reconnecting", ERR_PTR(conn->info.error));
		rchunk_conn_event(conn, RCHUNK_EVENT_DISCONNECTED);
		dialer->up = false;
		if (jiffies - dialer->up_since > msecs_to_jiffies(params->reconnect_max_ms))
			dialer->wait_ms = 0;
	} else {
		rchunk_conn_count(conn, RCHUNK_COUNT_RECONNECTS_FAILED);
	}
	dialer->wait_ms = min(2 * dialer->wait_ms ?: params->reconnect_ms,
			      params->reconnect_max_ms);
	ms = dialer->wait_ms - get_random_u32() % (dialer->wait_ms / 2 + 1);
	rchunk_dial_arm(conn, jiffies + msecs_to_jiffies(ms));
}

/* The link is established. Returns false if it has been abandoned. */
bool rchunk_dial_adopt(struct rchunk_session *session)
{
	struct rchunk_conn *conn = session->conn;
	bool wanted;

	spin_lock_bh(&conn->lock);
	wanted = conn->dialer.attempt == session;
	if (wanted) {
		conn->dialer.attempt = NULL;
		conn->session = session;
	}
	spin_unlock_bh(&conn->lock);
	return wanted;
}

/* The adopted session has opened. */
void rchunk_dial_succeeded(struct rchunk_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->dialer.up = true;
	conn->dialer.up_since = jiffies;
	if (conn->announced) {
		rchunk_conn_count(conn, RCHUNK_COUNT_RECONNECTS);
		rchunk_conn_event(conn, RCHUNK_EVENT_RECONNECTED);
		rchunk_conn_event(conn, RCHUNK_EVENT_CREDITS);
		rchunk_session_kick(conn->session);
	}
	complete_all(&conn->dialer.settled);
}

/* The connection has closed for good. */
void rchunk_dial_finish(struct rchunk_conn *conn)
{
	cancel_delayed_work_sync(&conn->dialer.work);
	put_net(conn->params.net);
	complete_all(&conn->dialer.settled);
}

static void rchunk_dial_init(struct rchunk_conn *conn, const struct sockaddr *peer)
{
	struct rchunk_dialer *dialer = &conn->dialer;

	memcpy(&dialer->peer, peer, rdma_addr_size(peer));
	if (conn->params.source)
		conn->params.source = memcpy(&dialer->source, conn->params.source,
					     rdma_addr_size(peer));
	get_net(conn->params.net);
	init_completion(&dialer->settled);
	INIT_DELAYED_WORK(&dialer->work, rchunk_dial_work);
}

static int rchunk_dial_await(struct rchunk_conn *conn)
{
	int err;

	if (wait_for_completion_state(&conn->dialer.settled, RCHUNK_TASK_WAITING | TASK_WAKEKILL))
		return -EINTR;

	spin_lock_bh(&conn->lock);
	err = conn->session ? READ_ONCE(conn->session->link.error) : conn->info.error;
	WRITE_ONCE(conn->announced, !err);
	spin_unlock_bh(&conn->lock);
	return err;
}

static struct rchunk_conn *rchunk_dial_alloc_first(const struct rchunk_params *params)
{
	struct rchunk_client *client = rchunk_client_create();
	struct rchunk_conn *conn;

	if (!client)
		return NULL;
	conn = rchunk_conn_alloc(params, client, NULL);
	rchunk_client_put(client);
	return conn;
}

static struct rchunk_conn *rchunk_dial_alloc_successor(const struct rchunk_params *params,
						       struct rchunk_conn *old)
{
	struct rchunk_conn *conn = rchunk_conn_alloc(params, old->client, NULL);

	if (!conn)
		return NULL;
	conn->params.replaces = NULL;
	atomic_set(&conn->next_xid, atomic_read(&old->next_xid));
	spin_lock_bh(&old->lock);
	conn->losses = old->losses;
	spin_unlock_bh(&old->lock);
	return conn;
}

struct rchunk_conn *rchunk_connect(const struct sockaddr *addr, const struct rchunk_params *params)
{
	struct rchunk_params resolved;
	struct rchunk_conn *conn, *old;
	int err;

	might_sleep();

	err = rchunk_params_resolve(&resolved, params, addr);
	if (err)
		return ERR_PTR(err);
	if (resolved.reverse_credits && !resolved.ops->request)
		return ERR_PTR(-EINVAL);
	old = resolved.replaces;
	if (old && (old->listener || !completion_done(&old->closed)))
		return ERR_PTR(-EINVAL);
	conn = old ? rchunk_dial_alloc_successor(&resolved, old) :
		     rchunk_dial_alloc_first(&resolved);
	if (!conn)
		return ERR_PTR(-ENOMEM);

	rchunk_dial_init(conn, addr);
	rchunk_dial(conn);
	err = rchunk_dial_await(conn);
	if (!err)
		return conn;
	rchunk_failure_record(RCHUNK_FAILED_CONNECT, addr, err);
	rchunk_close(conn);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(rchunk_connect);
