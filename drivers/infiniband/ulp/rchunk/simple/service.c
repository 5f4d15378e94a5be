// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simple API's server. It takes requests in softirq, and gives each to a worker.
 *
 * Handlers may sleep for as long as they like, so nothing may need a worker that they could
 * all be holding. Each connection can always run one handler, on the OWN queue. For more, up
 * to max_handlers, the connections take turns at the places of the SHARED queue. Whatever is
 * not a handler runs on the QUICK queue: after-reply functions, closed(), and answers to probes.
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
#define RCHUNK_SHARED_HANDLERS	512

static_assert(RCHUNK_SHARED_HANDLERS <= WQ_MAX_ACTIVE);

/* In the order of their destruction: a handler queues its after-reply function. */
enum rchunk_server_queue {
	RCHUNK_QUEUE_OWN,
	RCHUNK_QUEUE_SHARED,
	RCHUNK_QUEUE_QUICK,
	RCHUNK_SERVER_QUEUES
};

struct rchunk_server {
	struct rchunk_service service;
	struct rchunk_listener *listener;
	struct workqueue_struct *queues[RCHUNK_SERVER_QUEUES];

	spinlock_t lock;		/* the two below, and each peer's share of the workers */
	u32 free_places;		/* on the SHARED queue */
	struct list_head turns;		/* peers that wait for one */
};

/* A connection's share of the server. Its handlers can outlast it. */
struct rchunk_peer {
	struct kref ref;
	struct rchunk_server *server;
	struct rchunk_conn *conn;
	struct work_struct end_work;

	/* Under the server's lock. */
	u32 running;
	bool own_busy;			/* one of those is on the OWN queue */
	struct list_head waiting;
	struct list_head turn;
};

/* A request's private bytes. */
struct rchunk_job {
	struct rchunk_rpc *rpc;		/* first: a pull's callback finds it here */
	struct rchunk_request *request;
	struct rchunk_peer *peer;
	struct list_head entry;
	enum rchunk_server_queue queue;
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
	queue_work(peer->server->queues[RCHUNK_QUEUE_QUICK], &peer->end_work);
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
		queue_work(job->peer->server->queues[RCHUNK_QUEUE_QUICK], &job->end_work);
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

static void rchunk_job_run(struct rchunk_job *job, enum rchunk_server_queue queue)
{
	job->queue = queue;
	kref_get(&job->peer->ref);
	queue_work(job->peer->server->queues[queue], &job->run_work);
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
		rchunk_job_run(job, peer->own_busy ? RCHUNK_QUEUE_SHARED : RCHUNK_QUEUE_OWN);
		server->free_places -= peer->own_busy;
		peer->own_busy = true;
		peer->running++;
	}
}

/* A handler has returned. A shared place goes to the peer that has waited longest for one. */
static void rchunk_peer_vacate(struct rchunk_peer *peer, enum rchunk_server_queue queue)
{
	struct rchunk_server *server = peer->server;
	struct rchunk_peer *next;

	spin_lock_bh(&server->lock);
	peer->running--;
	if (queue == RCHUNK_QUEUE_OWN)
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
	enum rchunk_server_queue queue = job->queue;
	struct rchunk_peer *peer = job->peer;

	rchunk_job_serve(job);
	if (queue != RCHUNK_QUEUE_QUICK)
		rchunk_peer_vacate(peer, queue);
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
		rchunk_job_run(job, RCHUNK_QUEUE_QUICK);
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
	INIT_LIST_HEAD(&peer->waiting);
	INIT_LIST_HEAD(&peer->turn);
	conn->served = peer;
	return 0;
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
	int i;

	for (i = 0; i < RCHUNK_SERVER_QUEUES && server->queues[i]; i++)
		destroy_workqueue(server->queues[i]);
	kfree(server);
}

static struct rchunk_server *rchunk_server_alloc(const struct rchunk_service *service)
{
	struct rchunk_server *server = rchunk_fallible(kzalloc(sizeof(*server), GFP_KERNEL), NULL);
	int i;

	if (!server)
		return NULL;
	server->service = *service;
	server->service.max_handlers = service->max_handlers ?: RCHUNK_DEFAULT_HANDLERS;
	spin_lock_init(&server->lock);
	server->free_places = RCHUNK_SHARED_HANDLERS;
	INIT_LIST_HEAD(&server->turns);

	for (i = 0; i < RCHUNK_SERVER_QUEUES; i++) {
		server->queues[i] = rchunk_fallible(alloc_workqueue("rchunk_serve", WQ_UNBOUND,
								    WQ_MAX_ACTIVE), NULL);
		if (!server->queues[i]) {
			rchunk_server_free(server);
			return NULL;
		}
	}
	return server;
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
