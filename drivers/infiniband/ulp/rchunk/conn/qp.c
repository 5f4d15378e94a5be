// SPDX-License-Identifier: GPL-2.0-only
/*
 * A link's CQ and QP. Both queues share the CQ, which is polled in softirq:
 * so completions are handled one at a time, and no consumer can hold them up.
 */

#include <linux/semaphore.h>

#include "conn/link.h"
#include "conn/qp.h"
#include "conn/srq.h"
#include "fault.h"
#include "quirks/queues.h"

#define RCHUNK_MAX_SGES		32U
#define RCHUNK_MIN_QUEUE	4U
#define RCHUNK_SURE_QUEUE	256U	/* an adapter that refuses this has other trouble */
#define RCHUNK_DRAIN_TIMEOUT	(2 * HZ)

/*
 * See rchunk_spins_to_stop_a_qp(). The holder can also sleep, until a packet of its QP has left
 * the netdev's queue, so there is room for a few.
 */
#define RCHUNK_SPINNERS		4
static struct semaphore rchunk_spinners = __SEMAPHORE_INITIALIZER(rchunk_spinners, RCHUNK_SPINNERS);

static void rchunk_qp_event(struct ib_event *event, void *context)
{
	struct rchunk_link *link = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		rdma_notify(link->id, event->event);
		break;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		complete(&link->last_receive);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		if (!rchunk_link_failed(link))
			rchunk_link_warn(link, "%s", ib_event_msg(event->event));
		rchunk_link_fail(link, -ECONNRESET);
		break;
	default:
		break;
	}
}

/* Fit the queues to the device. Each keeps one more entry, for the drain. */
static int rchunk_qp_size(struct rchunk_link *link)
{
	struct rchunk_limits *limits = &link->limits;
	u32 most;
	int err;

	err = rchunk_limits_query(link->id->device, link->id->port_num, limits);
	if (err)
		return err;
	limits->send_sges = min(limits->send_sges, RCHUNK_MAX_SGES);
	limits->read_sges = min(limits->read_sges, limits->send_sges);
	limits->recv_sges = 1;

	most = min(limits->queue_wrs, limits->cq_entries / 2);
	if (most <= RCHUNK_MIN_QUEUE)
		return -EOPNOTSUPP;
	link->config.send_wrs = min(link->config.send_wrs, most - 1);
	link->config.recv_wrs = min(link->config.recv_wrs, most - 1);
	return 0;
}

/*
 * Two limits show only in a refusal. The first irdma adapters take less inline data than the
 * later ones, and mlx5 cannot give every entry of its longest send queue all its SGEs.
 */
static int rchunk_qp_create_fitting(struct rchunk_link *link, struct ib_qp_init_attr *attr)
{
	int err;

	link->inline_size = rchunk_inline_send_size(link->pd->device);
	for (;;) {
		attr->cap.max_send_wr = link->config.send_wrs + 1;
		attr->cap.max_inline_data = link->inline_size;
		err = rchunk_fallible(rdma_create_qp(link->id, link->pd, attr), -ENOMEM);
		if (err == -EINVAL && link->inline_size)
			link->inline_size = 0;
		else if ((err == -ENOMEM || err == -EINVAL) &&
			 link->config.send_wrs > RCHUNK_SURE_QUEUE)
			link->config.send_wrs /= 2;
		else
			return err;
	}
}

/* On failure, the link's teardown frees what was made. */
int rchunk_qp_create(struct rchunk_link *link)
{
	struct ib_qp_init_attr attr = {
		.event_handler = rchunk_qp_event,
		.qp_context = link,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_cq *cq;
	u32 cq_entries;
	int err;

	init_completion(&link->last_receive);
	err = rchunk_qp_size(link) ?: rchunk_link_attach_recvq(link);
	if (err)
		return err;
	/* Only Reads and Writes have several SGEs, and only the accepting end posts those. */
	attr.cap.max_send_sge = link->passive ? link->limits.send_sges : 1;
	attr.srq = link->recvq->srq;
	if (!attr.srq) {
		attr.cap.max_recv_wr = link->config.recv_wrs + 1;
		attr.cap.max_recv_sge = link->limits.recv_sges;
	}
	cq_entries = link->config.send_wrs + link->config.recv_wrs + 2;

	cq = rchunk_fallible(ib_alloc_cq_any(link->pd->device, link, cq_entries, IB_POLL_SOFTIRQ),
			     ERR_PTR(-ENOMEM));
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;
	attr.send_cq = cq;
	attr.recv_cq = cq;

	err = rchunk_qp_create_fitting(link, &attr);
	if (err)
		return err;
	link->qp = link->id->qp;
	return rchunk_sendq_alloc(link);
}

static void rchunk_qp_drained(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rchunk_link *link = cq->cq_context;

	complete(&link->drained);
}

/*
 * Let replies that have arrived reach their calls, and an SRQ have its buffers
 * back. This is ib_drain_qp() with a time limit, and quiet if a dead device refuses
 * the markers. Giving up is safe for memory, which destroying the QP fences.
 */
static void rchunk_qp_drain(struct rchunk_link *link)
{
	struct ib_recv_wr recv = { .wr_cqe = &link->drain_cqe };
	struct ib_rdma_wr send = {
		.wr.wr_cqe = &link->drain_cqe,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.send_flags = IB_SEND_SIGNALED,
	};
	unsigned long left = RCHUNK_DRAIN_TIMEOUT;
	bool all_seen = true;
	int markers = 0;

	link->drain_cqe.done = rchunk_qp_drained;
	init_completion(&link->drained);

	if (!link->shares_recvq)
		markers += !rchunk_fallible(ib_post_recv(link->qp, &recv, NULL), -EIO);
	else if (rchunk_reports_last_receive(link->qp->device))
		all_seen = wait_for_completion_timeout(&link->last_receive, RCHUNK_DRAIN_TIMEOUT);

	markers += !rchunk_fallible(ib_post_send(link->qp, &send.wr, NULL), -EIO);
	all_seen &= markers > 0;
	while (markers-- && left)
		left = wait_for_completion_timeout(&link->drained, left);
	if (!left)
		rchunk_link_warn(link, "the device did not flush its queues in time");
	link->member.drained = all_seen && left;
}

/* While rxe has work left to flush, it may put the QP back in error. */
static void rchunk_qp_reset(struct ib_qp *qp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	down(&rchunk_spinners);
	do {
		attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RESET };
	} while (!ib_modify_qp(qp, &attr, IB_QP_STATE) &&
		 !ib_query_qp(qp, &attr, IB_QP_STATE, &init) && attr.qp_state != IB_QPS_RESET);
	up(&rchunk_spinners);
}

static void rchunk_qp_destroy(struct rchunk_link *link)
{
	bool spins = rchunk_spins_to_stop_a_qp(link->qp->device);

	if (spins)
		down(&rchunk_spinners);
	rdma_destroy_qp(link->id);
	if (spins)
		up(&rchunk_spinners);
}

/* See rchunk_delivers_without_a_hold(), and failures.rst for what this cannot cover. */
static void rchunk_qp_end_deliveries(struct rchunk_link *link)
{
	/* If the peer were yet to accept, rdma_cm would bring a reset QP up again. */
	if (!link->passive && !READ_ONCE(link->accepted))
		return;

	/* In Linux 6.1, a reset does not wait for a packet that softirq is handling. */
	synchronize_rcu();

	/* Admit no more packets, and wait for those that were admitted. */
	rchunk_qp_reset(link->qp);
	synchronize_rcu();

	/* One that came while the reset had the QP's tasks stopped is still queued. */
	rchunk_qp_reset(link->qp);
}

/* On return the device touches no memory for this link, and no handler is running. */
void rchunk_qp_fence(struct rchunk_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	rchunk_sendq_stop(link);
	if (link->recvq && !link->shares_recvq)
		rchunk_recvq_stop(link->recvq);

	if (link->qp) {
		/*
		 * On iWARP this waits for the outcome of a connect. irdma goes on with that even
		 * if the QP is in error, and after a late success never lets go of the QP.
		 */
		if (link->limits.iwarp && !link->passive && !READ_ONCE(link->accepted))
			rdma_disconnect(link->id);
		if (!rchunk_fallible(ib_modify_qp(link->qp, &attr, IB_QP_STATE), -EIO))
			rchunk_qp_drain(link);
		rdma_disconnect(link->id);
		if (rchunk_delivers_without_a_hold(link->qp->device))
			rchunk_qp_end_deliveries(link);
		rchunk_qp_destroy(link);

		/* The core's poller rearms a CQ after it lets ib_free_cq() go ahead. */
		synchronize_rcu();
	}
	if (link->cq)
		ib_free_cq(link->cq);
}

void rchunk_qp_free(struct rchunk_link *link)
{
	rchunk_sends_free(link);
	rchunk_sendq_free(link);
	rchunk_link_detach_recvq(link);
}
