// SPDX-License-Identifier: GPL-2.0-only
/* The connection that a consumer of <rdma/rchunk_mr.h> brings for itself. */
#include <linux/inet.h>
#include <net/net_namespace.h>

#include "loopback.h"

#define TIMEOUT_MS	60000

/* A piece of 2,048 scattered pages can take as many Writes. */
#define SEND_WRS	2100
#define RECV_WRS	2

static void ignore(struct ib_cq *cq, struct ib_wc *wc)
{
}

struct ib_cqe ignored = { .done = ignore };

static void event_signal(struct event *event, int err)
{
	event->err = err;
	complete(&event->done);
}

static void event_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	event_signal(container_of(wc->wr_cqe, struct event, cqe), wc->status ? -EIO : 0);
}

static void event_init(struct event *event)
{
	event->cqe.done = event_completed;
	init_completion(&event->done);
}

static int event_wait(struct event *event)
{
	if (!wait_for_completion_timeout(&event->done, msecs_to_jiffies(TIMEOUT_MS)))
		return -ETIMEDOUT;
	return event->err;
}

int end_post(struct end *end, struct rchunk_chain *chain)
{
	if (!chain->count)
		return 0;
	chain->last->send_flags |= IB_SEND_SIGNALED;
	chain->last->wr_cqe = &end->sent.cqe;
	return ib_post_send(end->id->qp, chain->first, NULL) ?: event_wait(&end->sent);
}

int end_post_recv(struct end *end, struct ib_recv_wr *wr)
{
	wr->wr_cqe = &end->received.cqe;
	return ib_post_recv(end->id->qp, wr, NULL);
}

int end_wait_recv(struct end *end)
{
	return event_wait(&end->received);
}

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct end *end = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		if (cmpxchg(&end->id, NULL, id))
			return -EBUSY;
		fallthrough;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		event_signal(&end->cm, 0);
		break;
	default:
		event_signal(&end->cm, -ENOTCONN);
	}
	return 0;
}

static void end_init(struct end *end)
{
	*end = (struct end){};
	event_init(&end->cm);
	event_init(&end->sent);
	event_init(&end->received);
}

static int end_create_qp(struct end *end)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_RC, .sq_sig_type = IB_SIGNAL_REQ_WR };
	struct ib_device *device = end->id->device;
	struct rchunk_limits *limits = &end->limits;
	int err;

	err = rchunk_limits_query(device, end->id->port_num, limits);
	if (err)
		return err;

	end->pd = ib_alloc_pd(device, 0);
	if (IS_ERR(end->pd))
		return PTR_ERR(end->pd);
	end->cq = ib_alloc_cq_any(device, NULL, SEND_WRS + RECV_WRS, IB_POLL_WORKQUEUE);
	if (IS_ERR(end->cq))
		return PTR_ERR(end->cq);

	/* The pool builds work requests to its limits, so the QP must have the same. */
	end->pool = rchunk_pool_create(end->pd, limits, NULL);
	if (IS_ERR(end->pool))
		return PTR_ERR(end->pool);
	attr.cap = (struct ib_qp_cap){ SEND_WRS, RECV_WRS, limits->send_sges, limits->recv_sges };
	attr.send_cq = end->cq;
	attr.recv_cq = end->cq;
	return rdma_create_qp(end->id, end->pd, &attr);
}

void end_close(struct end *end)
{
	if (end->id && end->id->qp) {
		rdma_disconnect(end->id);
		ib_drain_qp(end->id->qp);
		rdma_destroy_qp(end->id);
	}
	if (!IS_ERR_OR_NULL(end->pool))
		rchunk_pool_destroy(end->pool);
	if (!IS_ERR_OR_NULL(end->cq))
		ib_free_cq(end->cq);
	if (!IS_ERR_OR_NULL(end->pd))
		ib_dealloc_pd(end->pd);
	if (end->id)
		rdma_destroy_id(end->id);
}

/* rdma_accept() needs the lock that an event handler would hold. */
static int end_accept(struct end *end, struct rdma_conn_param *param)
{
	int err;

	rdma_lock_handler(end->id);
	err = rdma_accept(end->id, param);
	rdma_unlock_handler(end->id);
	return err;
}

static int connect_ends(struct sockaddr *addr, struct end *client, struct end *server)
{
	struct rdma_conn_param param = { .responder_resources = 1, .initiator_depth = 1,
					 .retry_count = 7 };
	struct rdma_cm_id *id = rdma_create_id(&init_net, cm_event, client, RDMA_PS_TCP, IB_QPT_RC);

	if (IS_ERR(id))
		return PTR_ERR(id);
	client->id = id;

	return rdma_resolve_addr(id, NULL, addr, TIMEOUT_MS) ?: event_wait(&client->cm) ?:
	       rdma_resolve_route(id, TIMEOUT_MS) ?: event_wait(&client->cm) ?:
	       end_create_qp(client) ?: rdma_connect(id, &param) ?: event_wait(&server->cm) ?:
	       end_create_qp(server) ?: end_accept(server, &param) ?:
	       event_wait(&client->cm) ?: event_wait(&server->cm);
}

int loopback_connect(const char *address, struct end *client, struct end *server)
{
	struct sockaddr_storage addr = {};
	struct rdma_cm_id *listener;
	int err;

	end_init(client);
	end_init(server);
	if (!address || inet_pton_with_scope(&init_net, AF_UNSPEC, address, "0", &addr))
		return -EINVAL;

	listener = rdma_create_id(&init_net, cm_event, server, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	err = rdma_bind_addr(listener, (struct sockaddr *)&addr) ?: rdma_listen(listener, 1) ?:
	      connect_ends((struct sockaddr *)&listener->route.addr.src_addr, client, server);
	rdma_destroy_id(listener);
	return err;
}
