// SPDX-License-Identifier: GPL-2.0-only
/*
 * A peer that is not rchunk.
 */
#include <linux/delay.h>
#include <linux/sizes.h>
#include <net/net_namespace.h>

#include "options.h"
#include "stranger.h"
#include "test.h"

/* RFC 8166's inline threshold, which holds when no other is offered. */
#define BUFFER_SIZE	SZ_1K
#define QUEUE_SIZE	4

static void received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct stranger *stranger = cq->cq_context;

	if (wc->status == IB_WC_SUCCESS)
		atomic_inc(&stranger->calls);
	test_progress();
}

static int post_receive(struct stranger_conn *conn)
{
	struct ib_sge sge = { .length = BUFFER_SIZE, .lkey = conn->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .wr_cqe = &conn->received, .sg_list = &sge, .num_sge = 1 };
	struct ib_device *device = conn->id->device;

	sge.addr = ib_dma_map_single(device, conn->buffer, BUFFER_SIZE, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(device, sge.addr))
		return -ENOMEM;
	conn->address = sge.addr;
	conn->received.done = received;
	return ib_post_recv(conn->id->qp, &wr, NULL);
}

static int accept_conn(struct stranger *stranger, struct stranger_conn *conn)
{
	struct rdma_conn_param param = { .responder_resources = 1, .initiator_depth = 1 };
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.cap = { QUEUE_SIZE, QUEUE_SIZE, 1, 1 },
	};

	conn->pd = ib_alloc_pd(conn->id->device, 0);
	if (IS_ERR(conn->pd))
		return PTR_ERR(conn->pd);
	conn->cq = ib_alloc_cq_any(conn->id->device, stranger, 2 * QUEUE_SIZE, IB_POLL_WORKQUEUE);
	if (IS_ERR(conn->cq))
		return PTR_ERR(conn->cq);
	attr.send_cq = conn->cq;
	attr.recv_cq = conn->cq;
	return rdma_create_qp(conn->id, conn->pd, &attr) ?: post_receive(conn) ?:
	       rdma_accept(conn->id, &param);
}

/* rdma_cm reports one listener's requests one at a time. An error destroys the new id. */
static int connect_request(struct stranger *stranger, struct rdma_cm_id *id)
{
	struct stranger_conn *conn;

	if (atomic_inc_return(&stranger->attempts) <= READ_ONCE(stranger->rejections)) {
		rdma_reject(id, NULL, 0, stranger->reason);
		return -ECONNREFUSED;
	}
	if (!expect(stranger->nr_conns < STRANGER_MAX_CONNS))
		return -ECONNREFUSED;
	msleep(READ_ONCE(stranger->delay_ms));
	conn = &stranger->conns[stranger->nr_conns++];
	conn->id = id;
	expect_eq(accept_conn(stranger, conn), 0);
	atomic_inc(&stranger->accepted);
	return 0;
}

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return connect_request(id->context, id);
	if (event->event == RDMA_CM_EVENT_DISCONNECTED)
		rdma_disconnect(id);
	return 0;
}

static void free_conn(struct stranger_conn *conn)
{
	if (conn->id->qp) {
		rdma_disconnect(conn->id);
		ib_drain_qp(conn->id->qp);
		rdma_destroy_qp(conn->id);
	}
	if (conn->address)
		ib_dma_unmap_single(conn->id->device, conn->address, BUFFER_SIZE, DMA_FROM_DEVICE);
	if (!IS_ERR_OR_NULL(conn->cq))
		ib_free_cq(conn->cq);
	if (!IS_ERR(conn->pd))
		ib_dealloc_pd(conn->pd);
	rdma_destroy_id(conn->id);
}

static void stop_action(void *arg)
{
	struct stranger *stranger = arg;

	rdma_destroy_id(stranger->listener);
	while (stranger->nr_conns)
		free_conn(&stranger->conns[--stranger->nr_conns]);
}

struct stranger *stranger_start(void)
{
	struct stranger *stranger = test_alloc(sizeof(*stranger));
	struct sockaddr_storage addr;
	unsigned int i;

	for (i = 0; i < STRANGER_MAX_CONNS; i++)
		stranger->conns[i].buffer = test_alloc(BUFFER_SIZE);
	require(expect(opt_address("addr", &addr)));
	stranger->listener = require_ptr(rdma_create_id(&init_net, cm_event, stranger, RDMA_PS_TCP,
							IB_QPT_RC));
	test_on_stop(stop_action, stranger);
	require(expect_eq(rdma_bind_addr(stranger->listener, (struct sockaddr *)&addr), 0));
	require(expect_eq(rdma_listen(stranger->listener, STRANGER_MAX_CONNS), 0));
	return stranger;
}

struct fixture *stranger_fixture(struct stranger *stranger)
{
	struct fixture *fixture = fixture_create(NULL);

	fixture->addr = stranger->listener->route.addr.src_addr;
	return fixture;
}
