// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carrying out a Send, Read or Write between two connected QPs, a packet at a time. A bad remote
 * key breaks no rule, since the QP that suffers it may be tested against a faulty peer. It fails
 * both QPs, as on an adapter, and is counted.
 */

#include "cq.h"
#include "qp.h"

/* With skip_payloads, a Read or Write still moves this much, for any header in it. */
#define SIMNIC_PAYLOAD_HEAD	512U

static enum ib_wc_status simnic_copy_local(struct simnic_qp *qp, const struct simnic_span *span,
					   u32 offset, void *packet, u32 len)
{
	enum simnic_rule rule = simnic_span_copy(span, offset, packet, len);

	if (!rule)
		return IB_WC_SUCCESS;
	simnic_rule_broken(qp->ib.device, rule, "QP %u %s its memory", qp->ib.qp_num,
			   span->access ? "writes" : "reads");
	return IB_WC_LOC_PROT_ERR;
}

/* Fill a packet from the source of a Send or a Write. */
enum ib_wc_status simnic_wqe_read(struct simnic_qp *qp, const struct simnic_wqe *wqe, u32 offset,
				  void *packet, u32 len)
{
	const struct simnic_span span = { qp->ib.pd, wqe->sges, wqe->nr_sges };

	if (!(wqe->flags & IB_SEND_INLINE))
		return simnic_copy_local(qp, &span, offset, packet, len);
	memcpy(packet, (void *)wqe->sges + offset, len);
	return IB_WC_SUCCESS;
}

enum ib_wc_status simnic_recv_write(struct simnic_qp *qp, const struct simnic_recv *recv,
				    u32 offset, void *packet, u32 len)
{
	const struct simnic_span span = {
		qp->rq->pd, recv->sges, recv->nr_sges, IB_ACCESS_LOCAL_WRITE
	};
	u64 room = 0;
	u32 i;

	for (i = 0; i < recv->nr_sges; i++)
		room += recv->sges[i].length;
	if (offset + len > room)
		return IB_WC_LOC_LEN_ERR;
	return simnic_copy_local(qp, &span, offset, packet, len);
}

void simnic_recv_complete(struct simnic_qp *qp, const struct simnic_recv *recv, struct ib_wc *wc)
{
	struct simnic_cqe cqe = { .wc = *wc, .used = &qp->rq->used, .slots = 1 };

	cqe.wc.wr_id = recv->wr_id;
	cqe.wc.qp = &qp->ib;
	cqe.wc.port_num = 1;
	simnic_cq_push(qp->ib.recv_cq, &cqe);
}

/* An address that is not mapped is the mistake of whoever left its key valid. */
static enum ib_wc_status simnic_refuse(struct simnic_qp *responder, enum simnic_rule rule)
{
	if (rule == SIMNIC_RULE_DMA)
		simnic_rule_broken(responder->ib.device, rule,
				   "QP %u: a peer uses a valid key whose memory is not mapped",
				   responder->ib.qp_num);
	atomic_inc(&responder->device->remote_errors);
	simnic_qp_fail(responder);
	simnic_qp_event(responder, IB_EVENT_QP_ACCESS_ERR);
	return IB_WC_REM_ACCESS_ERR;
}

static enum ib_wc_status simnic_respond_rdma(struct simnic_qp *responder, struct simnic_qp *qp,
					     const struct simnic_wqe *wqe)
{
	bool reads = wqe->opcode == IB_WR_RDMA_READ;
	u32 offset, piece, len = wqe->len;
	const struct simnic_span sink = {
		qp->ib.pd, wqe->sges, wqe->nr_sges, IB_ACCESS_LOCAL_WRITE
	};
	const struct simnic_span remote = {
		responder->ib.pd, &wqe->remote, 1,
		reads ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE
	};
	enum simnic_rule rule = simnic_span_check(&remote);
	enum ib_wc_status status = IB_WC_SUCCESS;

	if (!(responder->attr.qp_access_flags & remote.access) ||
	    (reads && !responder->attr.max_dest_rd_atomic))
		rule = SIMNIC_RULE_ACCESS;
	if (READ_ONCE(qp->device->controls.skip_payloads))
		len = min(len, SIMNIC_PAYLOAD_HEAD);

	for (offset = 0; offset < len && !rule && !status; offset += piece) {
		piece = min_t(u32, len - offset, SIMNIC_PACKET);
		if (!reads)
			status = simnic_wqe_read(qp, wqe, offset, qp->packet, piece);
		if (!status)
			rule = simnic_span_copy(&remote, offset, qp->packet, piece);
		if (reads && !rule)
			status = simnic_copy_local(qp, &sink, offset, qp->packet, piece);
		cond_resched();
	}
	return rule ? simnic_refuse(responder, rule) : status;
}

/* Returns the requester's status, and leaves the Receive's in @wc. */
static enum ib_wc_status simnic_respond_send(struct simnic_qp *responder, struct simnic_qp *qp,
					     const struct simnic_wqe *wqe,
					     const struct simnic_recv *recv, struct ib_wc *wc)
{
	u32 offset, piece;

	for (offset = 0; offset < wqe->len; offset += piece) {
		piece = min_t(u32, wqe->len - offset, SIMNIC_PACKET);
		if (simnic_wqe_read(qp, wqe, offset, qp->packet, piece)) {
			wc->status = IB_WC_WR_FLUSH_ERR;
			return IB_WC_LOC_PROT_ERR;
		}
		wc->status = simnic_recv_write(responder, recv, offset, qp->packet, piece);
		if (wc->status)
			return wc->status == IB_WC_LOC_LEN_ERR ? IB_WC_REM_INV_REQ_ERR :
								 IB_WC_REM_OP_ERR;
	}
	if (wqe->opcode != IB_WR_SEND_WITH_INV)
		return IB_WC_SUCCESS;

	if (simnic_key_invalidate(responder->ib.pd, wqe->invalidated_key, true)) {
		atomic_inc(&responder->device->remote_errors);
		wc->status = IB_WC_LOC_ACCESS_ERR;
		return IB_WC_REM_ACCESS_ERR;
	}
	wc->wc_flags = IB_WC_WITH_INVALIDATE;
	wc->ex.invalidate_rkey = wqe->invalidated_key;
	/* hns leaves the field as it was, which on a shared CQ is often this. */
	if (responder->device->profile->loses_invalidate_opcode)
		wc->opcode = IB_WC_SEND;
	return IB_WC_SUCCESS;
}

/* For work that takes a Receive. */
static struct simnic_outcome simnic_respond_message(struct simnic_qp *responder,
						    struct simnic_qp *qp,
						    const struct simnic_wqe *wqe)
{
	struct ib_wc wc = { .opcode = IB_WC_RECV, .byte_len = wqe->len, .src_qp = qp->ib.qp_num };
	struct simnic_outcome outcome = {};
	struct simnic_recv recv;

	if (!simnic_rq_take(responder->rq, &recv)) {
		atomic_inc(&responder->device->rnr_naks);
		outcome.kind = SIMNIC_NOT_READY;
		outcome.rnr_timer = responder->attr.min_rnr_timer;
		return outcome;
	}

	if (wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM || wqe->opcode == IB_WR_SEND_WITH_IMM) {
		wc.wc_flags = IB_WC_WITH_IMM;
		wc.ex.imm_data = wqe->immediate;
	}
	if (wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM) {
		outcome.status = simnic_respond_rdma(responder, qp, wqe);
		wc.opcode = IB_WC_RECV_RDMA_WITH_IMM;
		wc.status = outcome.status ? IB_WC_LOC_ACCESS_ERR : IB_WC_SUCCESS;
	} else {
		outcome.status = simnic_respond_send(responder, qp, wqe, &recv, &wc);
	}

	if (wc.status)
		simnic_qp_fail(responder);
	simnic_recv_complete(responder, &recv, &wc);
	return outcome;
}

/* @requester's engine has checked the work request's own SGEs. */
struct simnic_outcome simnic_respond(struct simnic_qp *responder, struct simnic_qp *requester,
				     const struct simnic_wqe *wqe)
{
	struct simnic_outcome outcome = {};

	mutex_lock(&responder->responder_lock);
	if (!simnic_qp_listens(responder) || responder->attr.dest_qp_num != requester->number) {
		outcome.kind = SIMNIC_NO_ANSWER;
		goto unlock;
	}
	if (!responder->heard && simnic_qp_state(responder) == IB_QPS_RTR)
		simnic_qp_event(responder, IB_EVENT_COMM_EST);
	responder->heard = true;

	if (wqe->opcode == IB_WR_RDMA_READ || wqe->opcode == IB_WR_RDMA_WRITE)
		outcome.status = simnic_respond_rdma(responder, requester, wqe);
	else
		outcome = simnic_respond_message(responder, requester, wqe);
unlock:
	mutex_unlock(&responder->responder_lock);
	return outcome;
}
