// SPDX-License-Identifier: GPL-2.0-only
/* A QP for bare verbs, with a ring of Send buffers and its Receives. */

#include <linux/delay.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "verbs_link.h"

/* Sends for each signalled one, and Receives in each post. */
#define VERBS_BATCH		16
#define VERBS_BUF_SIZE		(sizeof(struct verbs_msg) + VERBS_INLINE)
#define VERBS_MAX_SGES		32
#define VERBS_RESOLVE_MS	5000
#define VERBS_ACCEPT_MS		500

void verbs_link_fail(struct verbs_link *link, int error)
{
	if (!cmpxchg(&link->error, 0, error))
		link->failed(link);
}

static void verbs_check(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		verbs_link_fail(cq->cq_context, -ECONNRESET);
}

static void verbs_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct verbs_link *link = cq->cq_context;

	verbs_check(cq, wc);
	WRITE_ONCE(link->retired, container_of(wc->wr_cqe, struct verbs_buf, cqe)->number);
}

/* A buffer is used again only after a completion at or behind its Send. */
struct verbs_buf *verbs_send_get(struct verbs_link *link)
{
	struct verbs_buf *buf = &link->sends[link->sent & (link->nr_sends - 1)];

	if (link->sent - READ_ONCE(link->retired) >= link->nr_sends) {
		verbs_link_fail(link, -ENOBUFS);
		return NULL;
	}
	buf->number = ++link->sent;
	buf->send.opcode = IB_WR_SEND;
	ib_dma_sync_single_for_cpu(link->pd->device, buf->sge.addr, buf->sge.length, DMA_TO_DEVICE);
	return buf;
}

void verbs_send_add(struct verbs_link *link, struct verbs_buf *buf, u32 payload, bool signalled)
{
	buf->sge.length = sizeof(*buf->msg) + payload;
	if (signalled || (link->siw && buf->sge.length >= PAGE_SIZE) ||
	    ++link->quiet == VERBS_BATCH)
		link->quiet = 0;
	buf->send.send_flags = link->quiet ? 0 : IB_SEND_SIGNALED;
	ib_dma_sync_single_for_device(link->pd->device, buf->sge.addr, buf->sge.length,
				      DMA_TO_DEVICE);
	verbs_chain_add(link, &buf->send);
}

void verbs_post(struct verbs_link *link)
{
	int err;

	*link->chain_end = NULL;
	link->chain_end = &link->chain;
	err = ib_post_send(link->id->qp, link->chain, NULL);
	if (err)
		verbs_link_fail(link, err);
}

static void verbs_repost(struct verbs_link *link, struct verbs_buf *buf)
{
	int err;

	buf->recv.next = link->spare;
	link->spare = &buf->recv;
	if (++link->nr_spare < VERBS_BATCH)
		return;
	err = ib_post_recv(link->id->qp, link->spare, NULL);
	link->spare = NULL;
	link->nr_spare = 0;
	if (err)
		verbs_link_fail(link, err);
}

static void verbs_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct verbs_buf *buf = container_of(wc->wr_cqe, struct verbs_buf, cqe);
	struct verbs_link *link = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS || wc->byte_len < sizeof(*buf->msg) ||
	    READ_ONCE(link->error)) {
		verbs_link_fail(link, -ECONNRESET);
		return;
	}
	ib_dma_sync_single_for_cpu(cq->device, buf->sge.addr, wc->byte_len, DMA_FROM_DEVICE);
	link->receive(link, buf->msg, wc);
	ib_dma_sync_single_for_device(cq->device, buf->sge.addr, wc->byte_len, DMA_FROM_DEVICE);
	verbs_repost(link, buf);
}

static int verbs_buf_init(struct verbs_link *link, struct verbs_buf *buf,
			  enum dma_data_direction direction)
{
	struct ib_device *device = link->pd->device;
	void *msg = kzalloc(VERBS_BUF_SIZE, GFP_KERNEL);

	if (!msg)
		return -ENOMEM;
	buf->sge.addr = ib_dma_map_single(device, msg, VERBS_BUF_SIZE, direction);
	if (ib_dma_mapping_error(device, buf->sge.addr)) {
		kfree(msg);
		return -EIO;
	}
	buf->msg = msg;
	buf->sge.length = VERBS_BUF_SIZE;
	buf->sge.lkey = link->pd->local_dma_lkey;
	return 0;
}

static void verbs_bufs_free(struct verbs_link *link, struct verbs_buf *bufs, u32 count,
			    enum dma_data_direction direction)
{
	u32 i;

	for (i = 0; bufs && i < count && bufs[i].msg; i++) {
		ib_dma_unmap_single(link->pd->device, bufs[i].sge.addr, VERBS_BUF_SIZE, direction);
		kfree(bufs[i].msg);
	}
	kfree(bufs);
}

static int verbs_link_stock(struct verbs_link *link)
{
	struct verbs_buf *buf;
	int err;

	link->sends = kcalloc(link->nr_sends, sizeof(*buf), GFP_KERNEL);
	link->recvs = kcalloc(link->nr_recvs, sizeof(*buf), GFP_KERNEL);
	if (!link->sends || !link->recvs)
		return -ENOMEM;
	for (buf = link->sends; buf < link->sends + link->nr_sends; buf++) {
		err = verbs_buf_init(link, buf, DMA_TO_DEVICE);
		if (err)
			return err;
		buf->cqe.done = verbs_sent;
		buf->send = (struct ib_send_wr){
			.wr_cqe = &buf->cqe, .sg_list = &buf->sge, .num_sge = 1
		};
	}
	for (buf = link->recvs; buf < link->recvs + link->nr_recvs; buf++) {
		err = verbs_buf_init(link, buf, DMA_FROM_DEVICE);
		if (err)
			return err;
		buf->cqe.done = verbs_received;
		buf->recv = (struct ib_recv_wr){
			.wr_cqe = &buf->cqe, .sg_list = &buf->sge, .num_sge = 1
		};
		verbs_repost(link, buf);
	}
	return link->error;
}

static int verbs_link_create_qp(struct verbs_link *link, const struct bench_setup *setup,
				enum ib_poll_context context)
{
	struct ib_device *device = link->id->device;
	struct ib_qp_init_attr attr = { .sq_sig_type = IB_SIGNAL_REQ_WR, .qp_type = IB_QPT_RC };
	struct ib_pd *pd;
	struct ib_cq *cq;
	u32 per_call;

	link->iwarp = rdma_protocol_iwarp(device, link->id->port_num);
	link->siw = device->ops.driver_id == RDMA_DRIVER_SIW;
	link->send_sges = min(device->attrs.max_send_sge, VERBS_MAX_SGES);
	link->read_sges = clamp_t(u32, device->attrs.max_sge_rd, 1, link->send_sges);
	link->nr_sends = roundup_pow_of_two(2 * setup->depth + 2 * VERBS_BATCH);
	link->nr_recvs = round_up(setup->depth, VERBS_BATCH) + VERBS_BATCH;
	link->chain_end = &link->chain;
	link->ignored.done = verbs_check;

	per_call = DIV_ROUND_UP(setup->buffers->nr_runs,
				link->iwarp ? link->send_sges : link->read_sges) + 1;
	attr.cap.max_send_wr = link->nr_sends + 2 * setup->depth * per_call + 1;
	attr.cap.max_recv_wr = link->nr_recvs + 1;
	attr.cap.max_send_sge = link->send_sges;
	attr.cap.max_recv_sge = 1;

	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	link->pd = pd;
	cq = ib_alloc_cq_any(device, link, attr.cap.max_send_wr + attr.cap.max_recv_wr, context);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;
	attr.send_cq = cq;
	attr.recv_cq = cq;
	return rdma_create_qp(link->id, pd, &attr) ?: verbs_link_stock(link);
}

static int verbs_link_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct verbs_link *link = id->context;

	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		link->established = true;
	else if (event->event != RDMA_CM_EVENT_ADDR_RESOLVED &&
		 event->event != RDMA_CM_EVENT_ROUTE_RESOLVED)
		verbs_link_fail(link, link->established ? -ECONNRESET : -ECONNREFUSED);
	complete(&link->event);
	return 0;
}

static int verbs_link_await(struct verbs_link *link)
{
	return wait_for_completion_killable(&link->event) ?: link->error;
}

static struct rdma_conn_param verbs_link_terms(struct verbs_link *link)
{
	const struct ib_device_attr *attrs = &link->id->device->attrs;
	u8 reads = min3(attrs->max_qp_rd_atom, attrs->max_qp_init_rd_atom, (int)U8_MAX);

	return (struct rdma_conn_param){
		.responder_resources = reads, .initiator_depth = reads, .retry_count = 7
	};
}

/* A caller that waits for its one call needs no process context but its own. */
int verbs_link_connect(struct verbs_link *link, const struct bench_setup *setup)
{
	bool softirq = setup->atomic || setup->depth == 1;
	struct rdma_conn_param terms;
	struct rdma_cm_id *id;
	int err;

	init_completion(&link->event);
	id = rdma_create_id(&init_net, verbs_link_event, link, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	link->id = id;
	err = rdma_resolve_addr(id, NULL, (struct sockaddr *)&setup->addr, VERBS_RESOLVE_MS) ?:
	      verbs_link_await(link) ?:
	      rdma_resolve_route(id, VERBS_RESOLVE_MS) ?:
	      verbs_link_await(link) ?:
	      verbs_link_create_qp(link, setup, softirq ? IB_POLL_SOFTIRQ : IB_POLL_WORKQUEUE);
	if (err)
		return err;
	terms = verbs_link_terms(link);
	err = rdma_connect(id, &terms) ?: verbs_link_await(link);

	/* siw accepts before it listens to the socket, and misses a Send that comes between. */
	if (!err && link->siw)
		msleep(VERBS_ACCEPT_MS);
	return err;
}

/* The link owns @id from here on, even if this fails. */
int verbs_link_prepare(struct verbs_link *link, struct rdma_cm_id *id,
		       const struct bench_setup *setup)
{
	init_completion(&link->event);
	link->id = id;
	id->context = link;
	id->event_handler = verbs_link_event;
	return verbs_link_create_qp(link, setup,
				    setup->atomic ? IB_POLL_SOFTIRQ : IB_POLL_WORKQUEUE);
}

int verbs_link_accept(struct verbs_link *link, const struct rdma_conn_param *request)
{
	struct rdma_conn_param terms = verbs_link_terms(link);
	int err;

	terms.initiator_depth = min(terms.initiator_depth, request->initiator_depth);
	terms.responder_resources = min(terms.responder_resources, request->responder_resources);
	err = rdma_accept(link->id, &terms);

	/* A call can arrive before the event does. */
	if (!err)
		link->established = true;
	return err;
}

/* Afterwards the device touches no memory, and no completion handler runs. */
void verbs_link_stop(struct verbs_link *link)
{
	if (link->id && link->id->qp) {
		rdma_disconnect(link->id);
		if (link->established)
			ib_drain_qp(link->id->qp);
		rdma_destroy_qp(link->id);

		/* The core's poller rearms a CQ after it lets ib_free_cq() go ahead. */
		synchronize_rcu_expedited();
	}
	if (link->cq)
		ib_free_cq(link->cq);
}

void verbs_link_free(struct verbs_link *link)
{
	verbs_bufs_free(link, link->sends, link->nr_sends, DMA_TO_DEVICE);
	verbs_bufs_free(link, link->recvs, link->nr_recvs, DMA_FROM_DEVICE);
	if (link->pd)
		ib_dealloc_pd(link->pd);
	if (link->id)
		rdma_destroy_id(link->id);
}
