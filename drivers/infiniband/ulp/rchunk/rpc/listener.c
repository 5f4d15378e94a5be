// SPDX-License-Identifier: GPL-2.0-only
/* A listener, and the connections that it has accepted. */

#include "fault.h"
#include "rpc/failures.h"
#include "rpc/listener.h"
#include "rpc/params.h"
#include "rpc/session.h"
#include "rpc/status.h"
#include "sysfs.h"

#define RCHUNK_MAX_BACKLOG	1024U

static void rchunk_listener_release(struct kref *ref)
{
	kfree(container_of(ref, struct rchunk_listener, ref));
}

struct rchunk_listener *rchunk_listener_get(struct rchunk_listener *listener)
{
	kref_get(&listener->ref);
	return listener;
}

void rchunk_listener_put(struct rchunk_listener *listener)
{
	kref_put(&listener->ref, rchunk_listener_release);
}

static int rchunk_listener_attach(struct rchunk_listener *listener, struct rdma_cm_id *id,
				  const struct rdma_conn_param *request)
{
	struct rchunk_conn *conn = rchunk_conn_alloc(&listener->params, listener);
	struct rchunk_session *session = conn ? rchunk_session_create(conn) : NULL;

	lockdep_assert_held(&listener->lock);

	if (!session) {
		if (conn)
			rchunk_conn_put(conn);
		atomic_inc(&listener->refused);
		return -ENOMEM;
	}

	conn->session = session;

	/* The list takes the first reference. */
	list_add_tail(&conn->listener_entry, &listener->conns);
	WRITE_ONCE(listener->nr_conns, listener->nr_conns + 1);
	rchunk_link_accept(&session->link, id, request);
	return 0;
}

static int rchunk_listener_incoming(struct rchunk_acceptor *acceptor, struct rdma_cm_id *id,
				    const struct rdma_conn_param *request)
{
	struct rchunk_listener *listener = container_of(acceptor, struct rchunk_listener, acceptor);
	int err = -ECONNREFUSED;

	mutex_lock(&listener->lock);
	if (listener->nr_conns < listener->params.max_conns) {
		err = rchunk_listener_attach(listener, id, request);
	} else {
		atomic_inc(&listener->over_limit);
		pr_warn_ratelimited("listener %u: refused %pISc: max_conns is %u\n",
				    listener->id, &id->route.addr.dst_addr,
				    listener->params.max_conns);
	}
	mutex_unlock(&listener->lock);
	return err;
}

/* The link's worker, with all else in place: ask the consumer. */
int rchunk_listener_admit(struct rchunk_conn *conn)
{
	const struct rchunk_ops *ops = conn->params.ops;

	if (ops->accept && ops->accept(conn))
		return -ECONNREFUSED;
	spin_lock_bh(&conn->lock);
	WRITE_ONCE(conn->announced, true);
	spin_unlock_bh(&conn->lock);
	atomic_inc(&conn->listener->accepted);
	return 0;
}

/* The connection's last callback has returned. */
void rchunk_listener_detach(struct rchunk_conn *conn)
{
	struct rchunk_listener *listener = conn->listener;
	int error = conn->info.error;

	if (!conn->announced)
		atomic_inc(&listener->refused);

	mutex_lock(&listener->lock);
	if (error != -ESHUTDOWN && error != -ECONNRESET)
		WRITE_ONCE(listener->last_error, error);
	list_del(&conn->listener_entry);
	WRITE_ONCE(listener->nr_conns, listener->nr_conns - 1);
	mutex_unlock(&listener->lock);

	wake_up(&listener->empty);
	rchunk_conn_put(conn);
}

static struct rchunk_listener *rchunk_listener_alloc(const struct sockaddr *addr,
						     const struct rchunk_params *params)
{
	struct rchunk_listener *listener;

	listener = rchunk_fallible(kzalloc(sizeof(*listener), GFP_KERNEL), NULL);
	if (!listener)
		return NULL;
	kref_init(&listener->ref);
	listener->id = rchunk_sysfs_next_id(RCHUNK_SYSFS_LISTENERS);
	listener->params = *params;
	rchunk_budget_init(&listener->budget, params->listener_fetch_bytes);
	rchunk_srq_set_init(&listener->srqs, params->shared_receives);
	init_waitqueue_head(&listener->empty);
	mutex_init(&listener->lock);
	INIT_LIST_HEAD(&listener->conns);

	listener->acceptor.incoming = rchunk_listener_incoming;
	listener->acceptor.net = params->net;
	memcpy(&listener->acceptor.addr, addr, rdma_addr_size(addr));
	listener->acceptor.backlog = min(params->max_conns, RCHUNK_MAX_BACKLOG);
	listener->acceptor.tos = params->tos;
	return listener;
}

struct rchunk_listener *rchunk_listen(const struct sockaddr *addr,
				      const struct rchunk_params *params)
{
	struct rchunk_listener *listener;
	struct rchunk_params resolved;
	int err;

	might_sleep();

	err = rchunk_params_resolve(&resolved, params, addr);
	if (err)
		return ERR_PTR(err);
	if (!resolved.ops->request || resolved.source || resolved.flags & RCHUNK_CONN_RECONNECT)
		return ERR_PTR(-EINVAL);
	listener = rchunk_listener_alloc(addr, &resolved);
	if (!listener)
		return ERR_PTR(-ENOMEM);

	err = rchunk_acceptor_start(&listener->acceptor) ?: rchunk_listener_sysfs_add(listener);
	if (err) {
		rchunk_failure_record(RCHUNK_FAILED_LISTEN, addr, err);
		rchunk_unlisten(listener);
		return ERR_PTR(err);
	}
	return listener;
}
EXPORT_SYMBOL_GPL(rchunk_listen);

int rchunk_listener_drain(struct rchunk_listener *listener, u32 timeout_ms)
{
	struct rchunk_conn *conn;

	rchunk_acceptor_stop(&listener->acceptor);

	mutex_lock(&listener->lock);
	list_for_each_entry(conn, &listener->conns, listener_entry) {
		spin_lock_bh(&conn->lock);
		conn->draining = true;
		if (conn->session)
			rchunk_responder_check_drained(conn->session);
		spin_unlock_bh(&conn->lock);
	}
	mutex_unlock(&listener->lock);

	return wait_event_idle_timeout(listener->empty, !READ_ONCE(listener->nr_conns),
				       msecs_to_jiffies(timeout_ms)) ? 0 : -ETIMEDOUT;
}
EXPORT_SYMBOL_GPL(rchunk_listener_drain);

void rchunk_unlisten(struct rchunk_listener *listener)
{
	struct rchunk_conn *conn;

	rchunk_acceptor_stop(&listener->acceptor);

	mutex_lock(&listener->lock);
	list_for_each_entry(conn, &listener->conns, listener_entry)
		rchunk_disconnect(conn);
	mutex_unlock(&listener->lock);
	wait_event(listener->empty, !READ_ONCE(listener->nr_conns));

	rchunk_sysfs_remove(listener->dir);
	rchunk_listener_put(listener);
}
EXPORT_SYMBOL_GPL(rchunk_unlisten);

void rchunk_listener_address(const struct rchunk_listener *listener, struct sockaddr_storage *addr)
{
	*addr = listener->acceptor.addr;
}
EXPORT_SYMBOL_GPL(rchunk_listener_address);

u32 rchunk_listener_id(const struct rchunk_listener *listener)
{
	return listener->id;
}
EXPORT_SYMBOL_GPL(rchunk_listener_id);
