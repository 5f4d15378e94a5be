// SPDX-License-Identifier: GPL-2.0-only
/* A session's setup and teardown, as its link calls for them, and its worker. */

#include "fault.h"
#include "mr/transport.h"
#include "rpc/call.h"
#include "rpc/listener.h"
#include "rpc/params.h"
#include "rpc/receive.h"
#include "rpc/session.h"
#include "rpc/status.h"
#include "workqueues.h"

#define RCHUNK_MEMORY_RETRY	msecs_to_jiffies(50)

/* Any context. The caller's use of the session keeps teardown from passing it. */
void rchunk_session_kick(struct rchunk_session *session)
{
	queue_work(rchunk_wq, &session->work);
}

static void rchunk_session_work(struct work_struct *work)
{
	struct rchunk_session *session = container_of(work, struct rchunk_session, work);
	unsigned int flags = rchunk_alloc_scope_enter(READ_ONCE(session->conn->memalloc));

	rchunk_record_resume(session);
	rchunk_responder_resume(session);
	rchunk_requester_resume(session);
	rchunk_alloc_scope_leave(flags);
}

static void rchunk_session_retry_work(struct work_struct *work)
{
	rchunk_session_kick(container_of(work, struct rchunk_session, retry.work));
}

/* The session is open, and its worker has found no memory. Have it try again soon. */
void rchunk_session_retry(struct rchunk_session *session)
{
	rchunk_conn_count(session->conn, RCHUNK_COUNT_MEMORY_WAITS);
	queue_delayed_work(rchunk_wq, &session->retry, RCHUNK_MEMORY_RETRY);
}

bool __rchunk_session_await_memory(struct rchunk_session *session, bool alone, unsigned long *since)
{
	if (!rchunk_session_is_open(session))
		return true;
	if (!*since || !alone)
		*since = jiffies ?: 1;
	else if (time_after(jiffies, *since + session->link.config.stall_timeout))
		return false;

	rchunk_session_retry(session);
	return true;
}

static struct rchunk_terms rchunk_session_offer(const struct rchunk_params *params)
{
	return (struct rchunk_terms){
		.send_size = params->inline_size,
		.recv_size = params->inline_size,
		.remote_invalidate = !(params->flags & RCHUNK_CONN_NO_REMOTE_INVALIDATE),
	};
}

static void rchunk_session_describe(struct rchunk_session *session)
{
	struct rchunk_conn_info *info = &session->conn->info;
	const struct rdma_cm_id *id = session->link.id;

	spin_lock_bh(&session->conn->lock);
	strscpy(info->device, dev_name(&id->device->dev), sizeof(info->device));
	info->local = id->route.addr.src_addr;
	info->peer = id->route.addr.dst_addr;
	info->send_threshold = session->terms.send_size;
	info->recv_threshold = session->terms.recv_size;
	info->remote_invalidate = session->terms.remote_invalidate;
	info->identified = session->identified;
	spin_unlock_bh(&session->conn->lock);
}

/* When nothing can be allocated, the reserve lets a call with a payload each way through. */
static int rchunk_session_create_pool(struct rchunk_session *session)
{
	const struct rchunk_params *params = &session->conn->params;
	const struct rchunk_limits *limits = &session->link.limits;
	u32 len = rchunk_max_message(params);
	struct rchunk_pool_params pool_params = {
		.max_mrs = params->max_mrs,
		.reserve_len = len,
	};
	struct rchunk_pool *pool;

	/* Unaligned ends add a page, and the other direction's chunk one more MR. */
	if (!session->link.passive || limits->iwarp)
		pool_params.reserve_mrs = min3(DIV_ROUND_UP(PFN_UP(len) + 1, limits->mr_pages) + 1,
					       params->max_segments, params->max_mrs);

	pool = rchunk_pool_create_under(session->conn->dir, session->link.pd, limits, &pool_params);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	spin_lock_bh(&session->conn->lock);
	session->pool = pool;
	spin_unlock_bh(&session->conn->lock);
	return 0;
}

static int rchunk_session_post_first(struct rchunk_session *session)
{
	u32 receives = rchunk_credits_receives(&session->credits);
	int err;

	/*
	 * One more than is promised, so that a request can be answered while it is
	 * held. On a shared queue, another link may take the buffers first.
	 */
	do {
		err = rchunk_recvq_stock(&session->link, receives + 1, GFP_KERNEL);
	} while (!err && rchunk_recvq_fill(&session->link, receives) < receives &&
		 !rchunk_link_failed(&session->link));
	return err;
}

/* The peer's private data is here, so buffers can have the size that was agreed. */
static int rchunk_session_start(struct rchunk_session *session)
{
	struct rchunk_terms offer = rchunk_session_offer(&session->conn->params);
	struct rchunk_link *link = &session->link;
	struct rchunk_conn *conn = session->conn;
	int err;

	if (!link->passive)
		session->identified = rchunk_identity_decode(&session->peer, RCHUNK_END_SERVER,
							     link->peer_data, link->peer_data_len);
	rchunk_credits_init(session);
	rchunk_private_data_agree(&offer, link->peer_data, link->peer_data_len, &session->terms);
	rchunk_session_describe(session);
	rchunk_recvq_start(link, link->shares_recvq ? offer.recv_size : session->terms.recv_size,
			   rchunk_responder_recv_size(session));

	err = rchunk_conn_sysfs_add(conn) ?:
	      rchunk_session_create_pool(session) ?:
	      rchunk_requester_open(session) ?:
	      rchunk_sends_start(link, session->terms.send_size) ?:
	      rchunk_session_post_first(session);
	if (!err && conn->listener)
		err = rchunk_listener_admit(conn);
	if (err)
		return err;

	spin_lock_bh(&conn->lock);
	session->open = true;
	session->requester.opened_with_repeat = rchunk_conn_next_call_sends(conn);
	rchunk_control_resume(session);
	rchunk_probe_start(session);
	if (!link->passive) {
		rchunk_quiesce_opened(session);
		rchunk_dial_succeeded(conn);
	}
	spin_unlock_bh(&conn->lock);
	return 0;
}

/* A call may arrive before rdma_cm reports an accepted connection as established. */
static int rchunk_session_open(struct rchunk_link *link)
{
	return link->passive ? rchunk_session_start(rchunk_session_of(link)) : 0;
}

static int rchunk_session_established(struct rchunk_link *link)
{
	struct rchunk_session *session = rchunk_session_of(link);

	if (link->passive)
		return 0;
	return rchunk_dial_adopt(session) ? rchunk_session_start(session) : -ESHUTDOWN;
}

static void rchunk_session_stop(struct rchunk_link *link)
{
	struct rchunk_session *session = rchunk_session_of(link);
	struct rchunk_conn *conn = session->conn;

	spin_lock_bh(&conn->lock);
	session->open = false;
	while (session->users) {
		spin_unlock_bh(&conn->lock);
		wait_event(session->idle, !READ_ONCE(session->users));
		spin_lock_bh(&conn->lock);
	}
	spin_unlock_bh(&conn->lock);
}

static void rchunk_session_fenced(struct rchunk_link *link)
{
	struct rchunk_session *session = rchunk_session_of(link);
	struct rchunk_pool *pool = session->pool;
	struct rchunk_conn *conn = session->conn;

	if (!pool)
		return;

	/* The worker may be calling back. Afterwards, waiters can kick it until they leave. */
	flush_work(&session->work);
	cancel_delayed_work_sync(&session->retry);
	rchunk_probe_stop(session);
	rchunk_control_stop(&session->control);
	rchunk_requester_abort(session);
	rchunk_responder_abort(session);
	rchunk_record_abort(session);
	cancel_work_sync(&session->work);

	spin_lock_bh(&conn->lock);
	rchunk_pool_query(pool, &conn->info.pool);
	session->pool = NULL;
	spin_unlock_bh(&conn->lock);
	rchunk_pool_destroy(pool);
}

static void rchunk_session_closed(struct rchunk_link *link)
{
	struct rchunk_session *session = rchunk_session_of(link);
	struct rchunk_conn *conn = session->conn;

	spin_lock_bh(&conn->lock);
	if (conn->session == session) {
		conn->session = NULL;
		rchunk_responder_closed(session);

		/* A peer that has served a call earns a quick return. */
		if (session->requester.answered)
			conn->dialer.wait_ms = 0;

		/* siw may answer a drain's last ping with a reset. The replies were ahead of it. */
		rchunk_conn_lost(conn, session->responder.drained && link->error == -ECONNRESET ?
				       -ESHUTDOWN : link->error);
	} else if (conn->dialer.attempt == session) {
		rchunk_dial_failed(conn, link->error);
	}
	spin_unlock_bh(&conn->lock);
}

static void rchunk_session_space(struct rchunk_link *link)
{
	rchunk_session_kick(rchunk_session_of(link));
}

static void rchunk_session_release(struct rchunk_link *link)
{
	struct rchunk_session *session = rchunk_session_of(link);

	if (session->record)
		rchunk_record_detach(session);
	rchunk_requester_free(&session->requester);
	rchunk_conn_put(session->conn);
	kfree(session);
}

static const struct rchunk_link_ops rchunk_session_ops = {
	.open		= rchunk_session_open,
	.established	= rchunk_session_established,
	.stop		= rchunk_session_stop,
	.fenced		= rchunk_session_fenced,
	.closed		= rchunk_session_closed,
	.receive	= rchunk_receive,
	.space		= rchunk_session_space,
	.release	= rchunk_session_release,
};

/* Returns the length. A server names itself only to a client that has. */
static u8 rchunk_session_introduce(struct rchunk_session *session)
{
	struct rchunk_terms offer = rchunk_session_offer(&session->conn->params);
	u8 *to = session->private_data + RCHUNK_PRIVATE_DATA_SIZE;
	struct rchunk_identity client;

	rchunk_private_data_encode(&offer, session->private_data);
	if (session->conn->client) {
		rchunk_client_next_identity(session->conn->client, &client);
		rchunk_identity_encode(&client, RCHUNK_END_CLIENT, to);
	} else if (session->identified) {
		rchunk_identity_encode(&rchunk_server_identity, RCHUNK_END_SERVER, to);
	} else {
		return RCHUNK_PRIVATE_DATA_SIZE;
	}
	return sizeof(session->private_data);
}

static void rchunk_session_init_link(struct rchunk_session *session)
{
	struct rchunk_conn *conn = session->conn;
	const struct rchunk_params *params = &conn->params;
	u32 control = session->identified ? RCHUNK_CONTROL_RECEIVES : 0;
	const struct rchunk_link_config config = {
		.id = conn->id,
		.counters = conn->counters,
		.srqs = conn->listener ? &conn->listener->srqs : NULL,
		.wq = conn->listener ? conn->listener->link_wq : rchunk_link_wq,
		.memalloc = READ_ONCE(conn->memalloc),
		.send_wrs = params->send_queue_size,
		.recv_wrs = params->credits + params->reverse_credits + RCHUNK_RECV_BATCH +
			    (conn->listener ? control : RCHUNK_STRAY_RECEIVES),
		.least_share = 1 + control,
		.connect_timeout = msecs_to_jiffies(params->connect_timeout_ms),
		.stall_timeout = msecs_to_jiffies(params->stall_timeout_ms),
		.private_data = session->private_data,
		.private_data_len = rchunk_session_introduce(session),
		.tos = params->tos,
	};

	rchunk_link_init(&session->link, &rchunk_session_ops, &config);
}

/*
 * The caller goes on to connect, accept or fail the link, whose closing ends the session.
 * @client is the identity in the request that is to be accepted, or NULL.
 */
struct rchunk_session *rchunk_session_create(struct rchunk_conn *conn,
					     const struct rchunk_identity *client)
{
	struct rchunk_session *session;

	session = rchunk_fallible(kzalloc(sizeof(*session), GFP_KERNEL), NULL);
	if (!session)
		return NULL;
	session->conn = rchunk_conn_get(conn);
	session->identified = client;
	if (client)
		session->peer = *client;
	rchunk_session_init_link(session);
	INIT_WORK(&session->work, rchunk_session_work);
	INIT_DELAYED_WORK(&session->retry, rchunk_session_retry_work);
	init_waitqueue_head(&session->idle);
	rchunk_requester_init(&session->requester);
	rchunk_responder_init(session);
	rchunk_probe_init(session);
	rchunk_control_init(&session->control);
	return session;
}
