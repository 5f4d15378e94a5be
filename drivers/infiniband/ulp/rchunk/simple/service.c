// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simple API's server. It takes requests in softirq, and gives each to a worker.
 *
 * Handlers may sleep for as long as they like, so nothing may need a worker that they could
 * all be holding. Each connection can always run one handler, on a queue of its own. For more,
 * up to max_handlers, the connections take turns at the places of the shared queue. Whatever is
 * not a handler runs on the quick queue: after-reply functions, closed(), and answers to probes.
 */

#include <linux/err.h>
#include <linux/kref.h>
#include <linux/slab.h>
#include <linux/topology.h>
#include <linux/workqueue.h>

#include "fault.h"
#include "rpc/conn.h"
#include "simple/dispatch.h"
#include "simple/xdr.h"

#define RCHUNK_DEFAULT_HANDLERS	32
#define RCHUNK_SHARED_HANDLERS	512

struct rchunk_server {
	struct rchunk_service service;
	struct rchunk_listener *listener;
	struct workqueue_struct *shared_wq;
	struct workqueue_struct *quick_wq;
	atomic_t peers;

	spinlock_t lock;		/* the two below, and each peer's share of the workers */
	u32 free_places;		/* on the shared queue */
	struct list_head turns;		/* peers that wait for one */
};

/* A connection's share of the server. Its handlers can outlast it. */
struct rchunk_peer {
	struct kref ref;
	struct rchunk_server *server;
	struct rchunk_conn *conn;
	struct workqueue_struct *own_wq;
	struct work_struct end_work;

	/* Under the server's lock. */
	u32 running;
	bool own_busy;			/* one of those is on @own_wq */
	struct list_head waiting;
	struct list_head turn;
};

/* A request's private bytes. */
struct rchunk_job {
	struct rchunk_rpc *rpc;		/* first: a pull's callback finds it here */
	struct rchunk_request *request;
	struct rchunk_peer *peer;
	struct list_head entry;
	struct workqueue_struct *wq;
	struct work_struct run_work;
	struct work_struct end_work;
};

static void rchunk_peer_end_work(struct work_struct *work)
{
	struct rchunk_peer *peer = container_of(work, struct rchunk_peer, end_work);
	struct rchunk_server *server = peer->server;

	destroy_workqueue(peer->own_wq);
	if (server->service.closed)
		server->service.closed(peer->conn, server->service.context);
	rchunk_conn_put(peer->conn);
	kfree(peer);
	if (atomic_dec_and_test(&server->peers))
		wake_up_var(&server->peers);
}

/* The last reference may be a callback's, whose workqueue memory reclaim relies on. */
static void rchunk_peer_release(struct kref *ref)
{
	struct rchunk_peer *peer = container_of(ref, struct rchunk_peer, ref);

	INIT_WORK(&peer->end_work, rchunk_peer_end_work);
	queue_work(peer->server->quick_wq, &peer->end_work);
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
		queue_work(job->peer->server->quick_wq, &job->end_work);
	} else {
		rchunk_job_end(job);
	}
}

static void rchunk_job_serve(struct rchunk_job *job)
{
	struct rchunk_request *request = job->request;
	struct rchunk_msg reply;
	int err = -ENOMEM;

	if (!rchunk_request_connected(request)) {
		rchunk_request_put(request);
		return;
	}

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

static void rchunk_job_run(struct rchunk_job *job, struct workqueue_struct *wq)
{
	job->wq = wq;
	kref_get(&job->peer->ref);
	queue_work(wq, &job->run_work);
}

/* Start the peer's waiting jobs, in order, until it reaches its limit or must wait its turn. */
static void rchunk_peer_schedule(struct rchunk_peer *peer)
{
	struct rchunk_server *server = peer->server;
	struct rchunk_job *job;

	lockdep_assert_held(&server->lock);

	while (!list_empty(&peer->waiting) && peer->running < server->service.max_handlers) {
		if (peer->own_busy && !server->free_places) {
			if (list_empty(&peer->turn))
				list_add_tail(&peer->turn, &server->turns);
			return;
		}
		job = list_first_entry(&peer->waiting, struct rchunk_job, entry);
		list_del(&job->entry);
		rchunk_job_run(job, peer->own_busy ? server->shared_wq : peer->own_wq);
		server->free_places -= peer->own_busy;
		peer->own_busy = true;
		peer->running++;
	}
}

/* A handler has returned. A shared place goes to the peer that has waited longest for one. */
static void rchunk_peer_vacate(struct rchunk_peer *peer, struct workqueue_struct *wq)
{
	struct rchunk_server *server = peer->server;
	struct rchunk_peer *next;

	spin_lock_bh(&server->lock);
	peer->running--;
	if (wq == peer->own_wq)
		peer->own_busy = false;
	else
		server->free_places++;

	while (server->free_places && !list_empty(&server->turns)) {
		next = list_first_entry(&server->turns, struct rchunk_peer, turn);
		list_del_init(&next->turn);
		rchunk_peer_schedule(next);
	}
	rchunk_peer_schedule(peer);
	spin_unlock_bh(&server->lock);
}

static void rchunk_job_run_work(struct work_struct *work)
{
	struct rchunk_job *job = container_of(work, struct rchunk_job, run_work);
	struct workqueue_struct *wq = job->wq;
	struct rchunk_peer *peer = job->peer;

	rchunk_job_serve(job);
	if (wq != peer->server->quick_wq)
		rchunk_peer_vacate(peer, wq);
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
	if (rchunk_dispatch_is_trivial(&peer->server->service, request)) {
		rchunk_job_run(job, peer->server->quick_wq);
		return;
	}

	spin_lock_bh(&peer->server->lock);
	list_add_tail(&job->entry, &peer->waiting);
	rchunk_peer_schedule(peer);
	spin_unlock_bh(&peer->server->lock);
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
	int err = -ENOMEM;

	if (!peer)
		return -ENOMEM;
	peer->own_wq = rchunk_fallible(alloc_ordered_workqueue("rchunk_serve", 0), NULL);
	if (!peer->own_wq)
		goto free_peer;
	rchunk_conn_set_context(conn, service->context);
	err = service->accept ? service->accept(conn, service->context) : 0;
	if (err)
		goto destroy_wq;

	atomic_inc(&server->peers);
	kref_init(&peer->ref);
	peer->server = server;
	peer->conn = rchunk_conn_get(conn);
	INIT_LIST_HEAD(&peer->waiting);
	INIT_LIST_HEAD(&peer->turn);
	conn->served = peer;
	return 0;

destroy_wq:
	destroy_workqueue(peer->own_wq);
free_peer:
	kfree(peer);
	return err;
}

/* The requests that are still waiting when a connection closes are never served. */
static void rchunk_server_event(struct rchunk_conn *conn, enum rchunk_event event)
{
	struct rchunk_peer *peer = conn->served;
	struct rchunk_job *job, *next;
	LIST_HEAD(unserved);

	if (event != RCHUNK_EVENT_CLOSED)
		return;

	spin_lock_bh(&peer->server->lock);
	list_splice_init(&peer->waiting, &unserved);
	list_del_init(&peer->turn);
	spin_unlock_bh(&peer->server->lock);

	list_for_each_entry_safe(job, next, &unserved, entry)
		rchunk_request_put(job->request);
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

static void rchunk_server_free(struct rchunk_server *server)
{
	wait_var_event(&server->peers, !atomic_read(&server->peers));
	destroy_workqueue(server->shared_wq);
	destroy_workqueue(server->quick_wq);
	kfree(server);
}

static struct workqueue_struct *rchunk_server_alloc_wq(void)
{
	return rchunk_fallible(alloc_workqueue("rchunk_serve", WQ_UNBOUND, WQ_MAX_ACTIVE), NULL);
}

/*
 * A job that has a place must not wait for a worker. The kernel divides a queue's workers among
 * the NUMA nodes by their CPUs, and every job may come from the smallest node.
 */
static u32 rchunk_server_places(void)
{
	u32 cpus = num_online_cpus(), fewest = cpus;
	int node;

	for_each_node_with_cpus(node)
		fewest = min_t(u32, fewest, nr_cpus_node(node));
	return min_t(u32, DIV_ROUND_UP(WQ_MAX_ACTIVE * fewest, cpus), RCHUNK_SHARED_HANDLERS);
}

static struct rchunk_server *rchunk_server_alloc(const struct rchunk_service *service)
{
	struct rchunk_server *server = rchunk_fallible(kzalloc(sizeof(*server), GFP_KERNEL), NULL);

	if (!server)
		return NULL;
	server->service = *service;
	server->service.max_handlers = service->max_handlers ?: RCHUNK_DEFAULT_HANDLERS;
	spin_lock_init(&server->lock);
	server->free_places = rchunk_server_places();
	INIT_LIST_HEAD(&server->turns);

	server->shared_wq = rchunk_server_alloc_wq();
	if (!server->shared_wq)
		goto free_server;
	server->quick_wq = rchunk_server_alloc_wq();
	if (!server->quick_wq)
		goto destroy_shared;
	return server;

destroy_shared:
	destroy_workqueue(server->shared_wq);
free_server:
	kfree(server);
	return NULL;
}

struct rchunk_server *rchunk_serve(const struct sockaddr *addr,
				   const struct rchunk_service *service,
				   const struct rchunk_params *params)
{
	struct rchunk_params own = params ? *params : (struct rchunk_params){};
	struct rchunk_server *server;
	int err;

	if (!rchunk_service_valid(service) || own.ops || own.context || own.request_private_size)
		return ERR_PTR(-EINVAL);

	server = rchunk_server_alloc(service);
	if (!server)
		return ERR_PTR(-ENOMEM);

	own.ops = &rchunk_server_ops;
	own.context = server;
	own.request_private_size = sizeof(struct rchunk_job);
	own.flags |= RCHUNK_CONN_ATOMIC_REQUESTS;
	server->listener = rchunk_listen(addr, &own);
	if (!IS_ERR(server->listener))
		return server;

	err = PTR_ERR(server->listener);
	rchunk_server_free(server);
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
	rchunk_server_free(server);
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
