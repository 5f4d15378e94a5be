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

/* A connection request, with what it says of an rchunk client. */
struct rchunk_applicant {
	struct rdma_cm_id *id;
	const struct rdma_conn_param *request;
	struct rchunk_identity identity;
	struct rchunk_client_record *record;	/* NULL for any other client */
};

static int rchunk_listener_attach(struct rchunk_listener *listener,
				  const struct rchunk_applicant *applicant)
{
	const struct rchunk_identity *identity = applicant->record ? &applicant->identity : NULL;
	struct rchunk_conn *conn = rchunk_conn_alloc(&listener->params, NULL, listener);
	struct rchunk_session *session = conn ? rchunk_session_create(conn, identity) : NULL;

	lockdep_assert_held(&listener->lock);

	if (!session) {
		if (conn)
			rchunk_conn_put(conn);
		atomic_inc(&listener->refused);
		return -ENOMEM;
	}

	/* The list takes the first reference. */
	list_add_tail(&conn->listener_entry, &listener->conns);
	WRITE_ONCE(listener->nr_conns, listener->nr_conns + 1);
	atomic_inc(&listener->places);
	refcount_set(&conn->place, 2);
	conn->session = session;
	rchunk_link_accept(&session->link, applicant->id, applicant->request);

	/* The link's worker can neither accept nor destroy the id until this handler returns. */
	if (identity)
		rchunk_record_attach(applicant->record, session);
	return 0;
}

/*
 * A client's old connection may be what fills the listener, and its requests may be waiting
 * for calls on the new one. So each client may have one connection over the limit.
 */
static bool rchunk_listener_has_room(struct rchunk_listener *listener,
				     const struct rchunk_client_record *record)
{
	u32 limit = listener->params.max_conns;

	if (record && READ_ONCE(record->nr_sessions) == 1)
		limit *= 2;
	return atomic_read(&listener->places) < limit;
}

static int rchunk_listener_incoming(struct rchunk_acceptor *acceptor, struct rdma_cm_id *id,
				    const struct rdma_conn_param *request)
{
	struct rchunk_listener *listener = container_of(acceptor, struct rchunk_listener, acceptor);
	struct rchunk_applicant applicant = { .id = id, .request = request };
	int err = -ECONNREFUSED;

	if (request->private_data &&
	    rchunk_identity_decode(&applicant.identity, RCHUNK_END_CLIENT, request->private_data,
				   request->private_data_len))
		applicant.record = rchunk_record_advance(&applicant.identity);
	if (IS_ERR(applicant.record)) {
		atomic_inc(&listener->refused);
		return PTR_ERR(applicant.record);
	}

	mutex_lock(&listener->lock);
	if (rchunk_listener_has_room(listener, applicant.record)) {
		err = rchunk_listener_attach(listener, &applicant);
	} else {
		atomic_inc(&listener->over_limit);
		pr_warn_ratelimited("listener %u: refused %pISc: max_conns is %u\n",
				    listener->id, &id->route.addr.dst_addr,
				    listener->params.max_conns);
	}
	mutex_unlock(&listener->lock);
	rchunk_record_put(applicant.record);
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

/* Any context. The connection's callbacks, or else its requests, have come to an end. */
void rchunk_listener_put_place(struct rchunk_conn *conn)
{
	if (refcount_dec_and_test(&conn->place))
		atomic_dec(&conn->listener->places);
}

/* The connection's last callback has returned. */
void rchunk_listener_detach(struct rchunk_conn *conn)
{
	struct rchunk_listener *listener = conn->listener;
	int error = conn->info.error;

	if (!conn->announced)
		atomic_inc(&listener->refused);
	rchunk_listener_put_place(conn);

	mutex_lock(&listener->lock);
	if (error != -ESHUTDOWN && error != -ECONNRESET)
		WRITE_ONCE(listener->last_error, error);
	list_del(&conn->listener_entry);
	WRITE_ONCE(listener->nr_conns, listener->nr_conns - 1);
	mutex_unlock(&listener->lock);

	wake_up(&listener->empty);
	rchunk_conn_put(conn);
}

static struct workqueue_struct *rchunk_listener_alloc_wq(const char *name)
{
	return rchunk_fallible(alloc_workqueue("%s", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE,
					       name), NULL);
}

static struct rchunk_listener *rchunk_listener_alloc(const struct sockaddr *addr,
						     const struct rchunk_params *params)
{
	struct rchunk_listener *listener;

	listener = rchunk_fallible(kzalloc(sizeof(*listener), GFP_KERNEL), NULL);
	if (!listener)
		return NULL;
	listener->link_wq = rchunk_listener_alloc_wq("rchunk_accept");
	if (!listener->link_wq)
		goto free_listener;
	listener->callback_wq = rchunk_listener_alloc_wq("rchunk_listener");
	if (!listener->callback_wq)
		goto destroy_link_wq;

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

destroy_link_wq:
	destroy_workqueue(listener->link_wq);
free_listener:
	kfree(listener);
	return NULL;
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
	if (!resolved.ops->request || resolved.source || resolved.replaces ||
	    resolved.flags & RCHUNK_CONN_RECONNECT)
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

static int rchunk_listener_await_empty(struct rchunk_listener *listener, long left)
{
	DEFINE_WAIT(wait);

	for (;;) {
		prepare_to_wait(&listener->empty, &wait, RCHUNK_TASK_WAITING);
		if (!READ_ONCE(listener->nr_conns) || !left)
			break;
		left = schedule_timeout(left);
	}
	finish_wait(&listener->empty, &wait);
	return READ_ONCE(listener->nr_conns) ? -ETIMEDOUT : 0;
}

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

	return rchunk_listener_await_empty(listener, msecs_to_jiffies(timeout_ms));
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

	destroy_workqueue(listener->link_wq);
	destroy_workqueue(listener->callback_wq);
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
