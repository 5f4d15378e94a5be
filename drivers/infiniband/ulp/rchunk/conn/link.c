// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rdma_cm state machine. Event handlers only change the state; one work item
 * does whatever may block. A work item never runs twice at once, so teardown
 * waits by itself for a step of setup.
 *
 * Everything on the device belongs to a link and is freed before its id.
 * rdma_cm holds up a device's removal until its ids are gone, so that event
 * needs no more than any other failure.
 */

#include <net/net_namespace.h>
#include <rdma/ib_cm.h>

#include "conn/connector.h"
#include "conn/id.h"
#include "conn/link.h"
#include "conn/qp.h"
#include "conn/watchdog.h"
#include "fault.h"
#include "trace.h"
#include "workqueues.h"

#define RCHUNK_RETRY_COUNT	7
#define RCHUNK_RNR_RETRY_ALWAYS	7
#define RCHUNK_MAX_READS	128

static const struct {
	const char *name;
	unsigned long next;		/* besides CLOSING */
	bool has_work;
} rchunk_link_states[RCHUNK_LINK_STATES] = {
	[RCHUNK_LINK_NEW]	  = { "new", BIT(RCHUNK_LINK_RESOLVING) |
					     BIT(RCHUNK_LINK_REQUESTED) },
	[RCHUNK_LINK_RESOLVING]	  = { "resolving", BIT(RCHUNK_LINK_RESOLVED), true },
	[RCHUNK_LINK_RESOLVED]	  = { "resolved", BIT(RCHUNK_LINK_CONNECTING), true },
	[RCHUNK_LINK_REQUESTED]	  = { "requested", BIT(RCHUNK_LINK_CONNECTING), true },
	[RCHUNK_LINK_CONNECTING]  = { "connecting", BIT(RCHUNK_LINK_ESTABLISHED) },
	[RCHUNK_LINK_ESTABLISHED] = { "established", BIT(RCHUNK_LINK_CONNECTED), true },
	[RCHUNK_LINK_CONNECTED]	  = { "connected" },
	[RCHUNK_LINK_CLOSING]	  = { "closing", BIT(RCHUNK_LINK_CLOSED), true },
	[RCHUNK_LINK_CLOSED]	  = { "closed" },
};

static void rchunk_link_release(struct kref *ref)
{
	struct rchunk_link *link = container_of(ref, struct rchunk_link, ref);

	if (link->recvq)
		rchunk_recvq_put(link->recvq);
	link->ops->release(link);
}

void rchunk_link_put(struct rchunk_link *link)
{
	kref_put(&link->ref, rchunk_link_release);
}

static bool rchunk_link_may_move(enum rchunk_link_state from, enum rchunk_link_state to)
{
	if (to == RCHUNK_LINK_CLOSING)
		return from < RCHUNK_LINK_CLOSING;
	return rchunk_link_states[from].next & BIT(to);
}

/* The only place where the state changes. Returns false if the table forbids it. */
static bool rchunk_link_move(struct rchunk_link *link, enum rchunk_link_state to, int error)
{
	unsigned long flags;
	bool allowed;

	spin_lock_irqsave(&link->state_lock, flags);
	allowed = rchunk_link_may_move(link->state, to);
	if (allowed) {
		trace_rchunk_conn_state(link->config.id, rchunk_link_states[to].name, error);
		WRITE_ONCE(link->state, to);
		if (error) {
			WRITE_ONCE(link->error, error);
			rchunk_connector_interrupt(link);
		}
		/* The work reads the state under this lock, so it cannot put first. */
		if (rchunk_link_states[to].has_work && queue_work(link->config.wq, &link->work))
			rchunk_link_get(link);
	}
	spin_unlock_irqrestore(&link->state_lock, flags);
	return allowed;
}

/* Start teardown. Any context. The first error is the one that is kept. */
void rchunk_link_fail(struct rchunk_link *link, int error)
{
	rchunk_link_move(link, RCHUNK_LINK_CLOSING, error);
}

void rchunk_link_fail_wc(struct rchunk_link *link, const char *queue, enum ib_wc_status status)
{
	if (rchunk_link_move(link, RCHUNK_LINK_CLOSING, -ECONNRESET) &&
	    status != IB_WC_WR_FLUSH_ERR)
		rchunk_link_warn(link, "%s queue: %s", queue, ib_wc_status_msg(status));
}

static void rchunk_link_save_peer_data(struct rchunk_link *link,
				       const struct rdma_conn_param *param)
{
	if (!param->private_data)
		return;
	link->peer_data_len = param->private_data_len;
	memcpy(link->peer_data, param->private_data, param->private_data_len);
}

static int rchunk_link_event_error(struct rchunk_link *link, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
		return event->status == -ENODEV ? -ENODEV : -EHOSTUNREACH;
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		return -EHOSTUNREACH;
	case RDMA_CM_EVENT_REJECTED:
		if (link->passive)
			return -ECONNRESET;
		/* The peer has just dropped an old connection to this QP's number. */
		return event->status == IB_CM_REJ_STALE_CONN ? -ESTALE : -ECONNREFUSED;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return -ECONNRESET;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return -ENODEV;
	default:
		return 0;
	}
}

static int rchunk_link_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rchunk_link *link = id->context;
	int err = 0;

	trace_rchunk_cm_event(link->config.id, rdma_event_msg(event->event), event->status);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		err = rdma_resolve_route(id, jiffies_to_msecs(link->config.connect_timeout));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		rchunk_link_move(link, RCHUNK_LINK_RESOLVED, 0);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		WRITE_ONCE(link->accepted, true);
		if (!link->passive)
			rchunk_link_save_peer_data(link, &event->param.conn);
		rchunk_link_move(link, RCHUNK_LINK_ESTABLISHED, 0);
		break;
	default:
		err = rchunk_link_event_error(link, event);
	}
	if (err)
		rchunk_link_fail(link, err);

	/* Anything else would destroy the id under the worker. */
	return 0;
}

static int rchunk_link_resolve(struct rchunk_link *link)
{
	struct rdma_cm_id *id;

	id = rchunk_fallible(rdma_create_id(link->net, rchunk_link_event, link, RDMA_PS_TCP,
					    IB_QPT_RC), ERR_PTR(-ENOMEM));
	if (IS_ERR(id))
		return PTR_ERR(id);
	link->id = id;
	if (link->config.tos)
		rdma_set_service_type(id, link->config.tos);
	return rdma_resolve_addr(id, (struct sockaddr *)link->source, link->peer,
				 jiffies_to_msecs(link->config.connect_timeout));
}

static int rchunk_link_handshake(struct rchunk_link *link)
{
	/*
	 * Credits promise that a Receive is there, but a stray message can take it, and rxe
	 * also says RNR when it lacks memory. The stall limit and probes bound the retries.
	 */
	struct rdma_conn_param param = {
		.private_data = link->config.private_data,
		.private_data_len = link->config.private_data_len,
		.responder_resources = link->reads_in,
		.initiator_depth = link->reads_out,
		.retry_count = RCHUNK_RETRY_COUNT,
		.rnr_retry_count = RCHUNK_RNR_RETRY_ALWAYS,
	};
	int err;

	rdma_set_min_rnr_timer(link->id, IB_RNR_TIMER_010_24);
	if (!link->passive) {
		err = rchunk_connector_run(link, &param);
		return err == -ENETUNREACH ? -EHOSTUNREACH : err;
	}

	rchunk_watchdog_arm(link);
	rdma_lock_handler(link->id);
	err = rchunk_fallible(rdma_accept(link->id, &param), -ENOMEM);
	rdma_unlock_handler(link->id);
	return err;
}

static int rchunk_link_open(struct rchunk_link *link)
{
	int err = rchunk_qp_create(link);

	if (err)
		return err;
	link->reads_in = min_t(u32, link->reads_in, link->limits.reads_in);
	link->reads_out = min_t(u32, link->reads_out, link->limits.reads_out);
	rchunk_watchdog_start(link);

	err = link->ops->open(link);
	if (err)
		return err;
	if (!rchunk_link_move(link, RCHUNK_LINK_CONNECTING, 0))
		return 0;
	return rchunk_link_handshake(link);
}

/* Needs nothing from the peer. Destroying an id that was never accepted refuses it. */
static void rchunk_link_teardown(struct rchunk_link *link)
{
	link->ops->stop(link);
	rchunk_qp_fence(link);
	rchunk_watchdog_stop(link);
	link->ops->fenced(link);
	rchunk_qp_free(link);
	if (link->id)
		rchunk_destroy_id(link->id);
	if (link->net)
		put_net(link->net);

	rchunk_link_move(link, RCHUNK_LINK_CLOSED, 0);
	link->ops->closed(link);
	rchunk_link_put(link);
}

static void rchunk_link_work(struct work_struct *work)
{
	struct rchunk_link *link = container_of(work, struct rchunk_link, work);
	enum rchunk_link_state state;
	unsigned int flags;
	int err = 0;

	spin_lock_irq(&link->state_lock);
	state = link->state;
	spin_unlock_irq(&link->state_lock);

	flags = rchunk_alloc_scope_enter(link->config.memalloc && state != RCHUNK_LINK_CLOSING);
	switch (state) {
	case RCHUNK_LINK_RESOLVING:
		err = rchunk_link_resolve(link);
		break;
	case RCHUNK_LINK_RESOLVED:
	case RCHUNK_LINK_REQUESTED:
		err = rchunk_link_open(link);
		break;
	case RCHUNK_LINK_ESTABLISHED:
		if (rchunk_link_move(link, RCHUNK_LINK_CONNECTED, 0))
			err = link->ops->established(link);
		break;
	case RCHUNK_LINK_CLOSING:
		rchunk_link_teardown(link);
		break;
	default:
		break;
	}
	if (err)
		rchunk_link_fail(link, err);

	rchunk_alloc_scope_leave(flags);
	rchunk_link_put(link);
}

/* The link holds one reference of its own, until it has closed. */
void rchunk_link_init(struct rchunk_link *link, const struct rchunk_link_ops *ops,
		      const struct rchunk_link_config *config)
{
	kref_init(&link->ref);
	link->ops = ops;
	link->config = *config;
	spin_lock_init(&link->state_lock);
	INIT_WORK(&link->work, rchunk_link_work);
	rchunk_sendq_init(&link->sendq);
	rchunk_watchdog_init(link);
}

/* Process or atomic. The addresses must last as long as the link; @source may be NULL. */
void rchunk_link_connect(struct rchunk_link *link, struct net *net, const struct sockaddr *source,
			 const struct sockaddr *peer)
{
	link->net = get_net(net);
	link->source = source;
	link->peer = peer;
	link->reads_in = RCHUNK_MAX_READS;
	rchunk_link_move(link, RCHUNK_LINK_RESOLVING, 0);
}

/* Take over the id of a connection request, from within that event's handler. */
void rchunk_link_accept(struct rchunk_link *link, struct rdma_cm_id *id,
			const struct rdma_conn_param *request)
{
	link->passive = true;
	link->id = id;
	id->context = link;
	id->event_handler = rchunk_link_event;

	/* rdma_cm has already turned the peer's two depths into ours. */
	link->reads_out = min_t(u8, request->initiator_depth, RCHUNK_MAX_READS);
	link->reads_in = min_t(u8, request->responder_resources, RCHUNK_MAX_READS);
	rchunk_link_save_peer_data(link, request);
	rchunk_link_move(link, RCHUNK_LINK_REQUESTED, 0);
}
