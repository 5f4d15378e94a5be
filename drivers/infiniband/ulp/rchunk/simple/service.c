// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simple API's server. It takes requests in softirq and gives each to a
 * worker, up to a limit for each connection so that none can occupy them all.
 */

#include <linux/err.h>
#include <linux/kref.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "fault.h"
#include "rpc/conn.h"
#include "simple/dispatch.h"
#include "simple/xdr.h"

#define RCHUNK_DEFAULT_HANDLERS	32

struct rchunk_server {
	struct rchunk_service service;
	struct rchunk_listener *listener;
	struct workqueue_struct *wq;
};

/* A connection's share of the server. Its handlers can outlast it. */
struct rchunk_peer {
	struct kref ref;
	struct rchunk_server *server;
	struct rchunk_conn *conn;
	spinlock_t lock;		/* @running and @waiting */
	u32 running;
	struct list_head waiting;
	struct work_struct end_work;
};

/* A request's private bytes. */
struct rchunk_job {
	struct rchunk_rpc *rpc;		/* first: a pull's callback finds it here */
	struct rchunk_request *request;
	struct rchunk_peer *peer;
	struct list_head entry;
	struct work_struct run_work;
	struct work_struct end_work;
};

static void rchunk_peer_end_work(struct work_struct *work)
{
	struct rchunk_peer *peer = container_of(work, struct rchunk_peer, end_work);
	const struct rchunk_service *service = &peer->server->service;

	if (service->closed)
		service->closed(peer->conn, service->context);
	rchunk_conn_put(peer->conn);
	kfree(peer);
}

/* The last reference may be a callback's, whose workqueue memory reclaim relies on. */
static void rchunk_peer_release(struct kref *ref)
{
	struct rchunk_peer *peer = container_of(ref, struct rchunk_peer, ref);

	INIT_WORK(&peer->end_work, rchunk_peer_end_work);
	queue_work(peer->server->wq, &peer->end_work);
}

static void rchunk_job_end(struct rchunk_job *job)
{
	struct rchunk_rpc *rpc = job->rpc;

	if (rpc) {
		if (rpc->on_end)
			rpc->on_end(rpc->on_end_arg);
		rchunk_rpc_free(rpc);
	}
	rchunk_request_put(job->request);
}

static void rchunk_job_end_work(struct work_struct *work)
{
	struct rchunk_job *job = container_of(work, struct rchunk_job, end_work);
	struct rchunk_peer *peer = job->peer;

	rchunk_job_end(job);
	kref_put(&peer->ref, rchunk_peer_release);
}

static void rchunk_job_replied(struct rchunk_request *request, int status)
{
	struct rchunk_job *job = request->private;

	if (job->rpc->on_end) {
		kref_get(&job->peer->ref);
		INIT_WORK(&job->end_work, rchunk_job_end_work);
		queue_work(job->peer->server->wq, &job->end_work);
	} else {
		rchunk_job_end(job);
	}
}

static void rchunk_job_serve(struct rchunk_job *job)
{
	struct rchunk_request *request = job->request;
	struct rchunk_msg reply;
	int err = -ENOMEM;

	job->rpc = rchunk_rpc_alloc(request->conn, GFP_KERNEL);
	if (job->rpc) {
		job->rpc->request = request;
		err = rchunk_dispatch_call(&job->peer->server->service, job->rpc);
	}

	if (err) {
		rchunk_request_reject(request);
	} else {
		reply = rchunk_rpc_seal(job->rpc);
		if (rchunk_request_reply(request, &reply, rchunk_job_replied,
					 GFP_KERNEL) == -EINPROGRESS)
			return;
	}
	rchunk_job_end(job);
}

static void rchunk_job_run_work(struct work_struct *work)
{
	struct rchunk_job *job = container_of(work, struct rchunk_job, run_work);
	struct rchunk_peer *peer = job->peer;

	rchunk_job_serve(job);

	spin_lock_bh(&peer->lock);
	job = list_first_entry_or_null(&peer->waiting, struct rchunk_job, entry);
	if (job && peer->running <= peer->server->service.max_handlers) {
		list_del(&job->entry);
		queue_work(peer->server->wq, &job->run_work);
	} else {
		peer->running--;
	}
	spin_unlock_bh(&peer->lock);
	kref_put(&peer->ref, rchunk_peer_release);
}

/* The request's message is here, unless @status says why not. */
static void rchunk_job_start(struct rchunk_request *request, int status)
{
	struct rchunk_peer *peer = request->conn->served;
	struct rchunk_job *job = request->private;

	if (status) {
		rchunk_request_reject(request);
		rchunk_request_put(request);
		return;
	}

	job->request = request;
	job->peer = peer;
	INIT_WORK(&job->run_work, rchunk_job_run_work);
	kref_get(&peer->ref);

	/* A probe must not wait behind handlers that sleep. */
	spin_lock_bh(&peer->lock);
	if (peer->running < peer->server->service.max_handlers ||
	    rchunk_dispatch_is_trivial(&peer->server->service, request)) {
		peer->running++;
		queue_work(peer->server->wq, &job->run_work);
	} else {
		list_add_tail(&job->entry, &peer->waiting);
	}
	spin_unlock_bh(&peer->lock);
}

static void rchunk_server_request(struct rchunk_request *request)
{
	int err = request->data ? 0 : rchunk_request_fetch(request, rchunk_job_start, GFP_NOWAIT);

	if (err != -EINPROGRESS)
		rchunk_job_start(request, err);
}

static int rchunk_server_accept(struct rchunk_conn *conn)
{
	struct rchunk_server *server = rchunk_conn_context(conn);
	const struct rchunk_service *service = &server->service;
	struct rchunk_peer *peer = rchunk_fallible(kzalloc(sizeof(*peer), GFP_KERNEL), NULL);
	int err;

	if (!peer)
		return -ENOMEM;
	rchunk_conn_set_context(conn, service->context);
	err = service->accept ? service->accept(conn, service->context) : 0;
	if (err) {
		kfree(peer);
		return err;
	}

	kref_init(&peer->ref);
	peer->server = server;
	peer->conn = rchunk_conn_get(conn);
	spin_lock_init(&peer->lock);
	INIT_LIST_HEAD(&peer->waiting);
	conn->served = peer;
	return 0;
}

static void rchunk_server_event(struct rchunk_conn *conn, enum rchunk_event event)
{
	struct rchunk_peer *peer = conn->served;

	if (event == RCHUNK_EVENT_CLOSED)
		kref_put(&peer->ref, rchunk_peer_release);
}

static const struct rchunk_ops rchunk_server_ops = {
	.accept		= rchunk_server_accept,
	.request	= rchunk_server_request,
	.event		= rchunk_server_event,
};

static bool rchunk_service_valid(const struct rchunk_service *service)
{
	unsigned int i;

	if (!service || !service->programs || !service->nr_programs)
		return false;
	for (i = 0; i < service->nr_programs; i++)
		if (service->programs[i].nr_handlers && !service->programs[i].handlers)
			return false;
	return true;
}

struct rchunk_server *rchunk_serve(const struct sockaddr *addr,
				   const struct rchunk_service *service,
				   const struct rchunk_params *params)
{
	struct rchunk_params own = params ? *params : (struct rchunk_params){};
	struct rchunk_server *server;
	int err = -ENOMEM;

	if (!rchunk_service_valid(service) || own.ops || own.context || own.request_private_size)
		return ERR_PTR(-EINVAL);

	server = rchunk_fallible(kzalloc(sizeof(*server), GFP_KERNEL), NULL);
	if (!server)
		return ERR_PTR(err);
	server->service = *service;
	server->service.max_handlers = service->max_handlers ?: RCHUNK_DEFAULT_HANDLERS;
	server->wq = rchunk_fallible(alloc_workqueue("rchunk_serve", WQ_UNBOUND, WQ_MAX_ACTIVE),
				     NULL);
	if (!server->wq)
		goto free_server;

	own.ops = &rchunk_server_ops;
	own.context = server;
	own.request_private_size = sizeof(struct rchunk_job);
	own.flags |= RCHUNK_CONN_ATOMIC_REQUESTS;
	server->listener = rchunk_listen(addr, &own);
	if (!IS_ERR(server->listener))
		return server;

	err = PTR_ERR(server->listener);
	destroy_workqueue(server->wq);
free_server:
	kfree(server);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(rchunk_serve);

struct rchunk_listener *rchunk_server_listener(const struct rchunk_server *server)
{
	return server->listener;
}
EXPORT_SYMBOL_GPL(rchunk_server_listener);

void rchunk_server_stop(struct rchunk_server *server)
{
	rchunk_unlisten(server->listener);
	destroy_workqueue(server->wq);
	kfree(server);
}
EXPORT_SYMBOL_GPL(rchunk_server_stop);

void rchunk_rpc_after_reply(struct rchunk_rpc *rpc, void (*fn)(void *arg), void *arg)
{
	/* The error keeps the reply from using what @fn frees. */
	if (!rpc->request || rpc->on_end) {
		rchunk_rpc_fail(rpc, -EINVAL);
		fn(arg);
		return;
	}
	rpc->on_end = fn;
	rpc->on_end_arg = arg;
}
EXPORT_SYMBOL_GPL(rchunk_rpc_after_reply);
