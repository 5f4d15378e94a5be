// SPDX-License-Identifier: GPL-2.0-only
/* QPs and their states. All devices share one table of them, which is simnic's fabric. */

#include <rdma/ib_cache.h>

#include "cq.h"
#include "qp.h"

#define SIMNIC_IS_GSI	XA_MARK_1

static DEFINE_XARRAY_ALLOC(simnic_qps);
static u32 simnic_next_qp;

/* Returns the first QP from *@number on that has @filter, with a reference, or NULL. */
static struct simnic_qp *simnic_qp_find(unsigned long *number, unsigned long last, xa_mark_t filter)
{
	struct simnic_qp *qp;

	xa_lock(&simnic_qps);
	qp = xa_find(&simnic_qps, number, last, filter);
	if (qp)
		refcount_inc(&qp->ref);
	xa_unlock(&simnic_qps);
	return qp;
}

struct simnic_qp *simnic_qp_get(u32 number)
{
	unsigned long index = number;

	return simnic_qp_find(&index, index, XA_PRESENT);
}

/* Returns the QP that takes rdma_cm's messages for an address, or NULL. */
struct simnic_qp *simnic_qp_get_gsi(const union ib_gid *gid)
{
	const struct ib_gid_attr *found;
	struct simnic_qp *qp;
	unsigned long number;

	for (number = 0; (qp = simnic_qp_find(&number, ULONG_MAX, SIMNIC_IS_GSI)); number++) {
		found = rdma_find_gid_by_port(qp->ib.device, gid, IB_GID_TYPE_ROCE_UDP_ENCAP, 1,
					      NULL);
		if (!IS_ERR(found)) {
			rdma_put_gid_attr(found);
			break;
		}
		simnic_qp_put(qp);
	}
	return qp;
}

void simnic_qp_put(struct simnic_qp *qp)
{
	if (refcount_dec_and_test(&qp->ref))
		complete(&qp->unused);
}

/* Some drivers raise these from an interrupt, so a handler must not sleep. */
void simnic_qp_event(struct simnic_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .device = qp->ib.device, .element.qp = &qp->ib, .event = type };

	local_bh_disable();
	if (qp->ib.event_handler)
		qp->ib.event_handler(&event, qp->ib.qp_context);
	local_bh_enable();
}

/* Move a QP to the error state, unless it has been reset. Its engine then flushes it. */
void simnic_qp_fail(struct simnic_qp *qp)
{
	enum ib_qp_state state = simnic_qp_state(qp);

	while (state != IB_QPS_RESET && !try_cmpxchg(&qp->state, &state, IB_QPS_ERR))
		;
	simnic_engine_wake(qp);
}

void simnic_qp_fail_all(struct simnic_device *device)
{
	struct simnic_qp *qp;
	unsigned long number;

	for (number = 0; (qp = simnic_qp_find(&number, ULONG_MAX, XA_PRESENT)); number++) {
		if (qp->device == device)
			simnic_qp_fail(qp);
		simnic_qp_put(qp);
	}
}

/* The state is IB_QPS_RESET. Work that was posted is dropped, with no completion. */
static void simnic_qp_clear(struct simnic_qp *qp)
{
	struct simnic_recv recv;

	cancel_delayed_work_sync(&qp->engine);
	simnic_cq_forget(qp->ib.send_cq, &qp->ib);
	simnic_cq_forget(qp->ib.recv_cq, &qp->ib);
	simnic_sq_clear(&qp->sq);
	while (!qp->ib.srq && simnic_rq_take(qp->rq, &recv))
		atomic_dec(&qp->rq->used);
	qp->flushed = false;
	qp->rnr_naks = 0;
	qp->silent_since = 0;
}

static void simnic_qp_set_attr(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qp_num = from->dest_qp_num;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
}

static int simnic_qp_change(struct simnic_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state old = simnic_qp_state(qp), new = mask & IB_QP_STATE ? attr->qp_state : old;
	u32 reads = qp->device->profile->reads;

	if (new == IB_QPS_SQD || new > IB_QPS_ERR ||
	    !ib_modify_qp_is_ok(old, new, qp->ib.qp_type, mask)) {
		/* A QP can fail at any time, so its owner may not have known. */
		if (old != IB_QPS_ERR)
			simnic_rule_broken(qp->ib.device, SIMNIC_RULE_QP_STATE,
					   "QP %u cannot go from %d to %d with attributes %#x",
					   qp->ib.qp_num, old, new, mask);
		return -EINVAL;
	}
	if ((mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > reads) ||
	    (mask & IB_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > reads))
		return -EINVAL;

	simnic_qp_set_attr(&qp->attr, attr, mask);
	if (new == IB_QPS_RESET)
		qp->heard = false;
	if (new == IB_QPS_RESET || new == IB_QPS_ERR)
		WRITE_ONCE(qp->state, new);
	else if (READ_ONCE(qp->device->dead) || cmpxchg(&qp->state, old, new) != old)
		return -EIO;
	return 0;
}

static int simnic_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	struct simnic_qp *qp = simnic_qp_of(ib);
	int err;

	mutex_lock(&qp->responder_lock);
	err = simnic_qp_change(qp, attr, mask);
	mutex_unlock(&qp->responder_lock);
	if (err || !(mask & IB_QP_STATE))
		return err;

	if (attr->qp_state == IB_QPS_RESET)
		simnic_qp_clear(qp);
	else if (attr->qp_state == IB_QPS_ERR)
		simnic_engine_wake(qp);
	return 0;
}

static int simnic_query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			   struct ib_qp_init_attr *init)
{
	struct simnic_qp *qp = simnic_qp_of(ib);

	mutex_lock(&qp->responder_lock);
	*attr = qp->attr;
	mutex_unlock(&qp->responder_lock);
	attr->qp_state = simnic_qp_state(qp);
	attr->cur_qp_state = attr->qp_state;
	attr->port_num = 1;
	attr->cap = qp->cap;
	*init = (struct ib_qp_init_attr){ .cap = qp->cap, .qp_type = ib->qp_type };
	return 0;
}

static int simnic_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad)
{
	struct simnic_qp *qp = simnic_qp_of(ib);
	int err;

	if (ib->srq || simnic_qp_state(qp) == IB_QPS_RESET) {
		simnic_rule_broken(ib->device, SIMNIC_RULE_QP_STATE, "QP %u takes no Receive",
				   ib->qp_num);
		*bad = wr;
		return -EINVAL;
	}
	err = simnic_rq_post(qp->rq, wr, bad);

	/* The queue's lock orders this against a flush, which would else miss the Receive. */
	if (simnic_qp_state(qp) == IB_QPS_ERR)
		simnic_engine_ring(qp);
	return err;
}

static void simnic_qp_free(struct simnic_qp *qp)
{
	simnic_sq_free(&qp->sq);
	simnic_rq_free(&qp->own_rq);
	kfree(qp->packet);
}

static int simnic_qp_alloc(struct simnic_qp *qp, const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;
	int err;

	qp->packet = kmalloc(SIMNIC_PACKET, GFP_KERNEL);
	err = qp->packet ? simnic_sq_init(&qp->sq, qp->device->profile, cap) : -ENOMEM;
	if (err || init->srq)
		return err;
	if (cap->max_recv_wr > qp->device->profile->qp_wrs)
		return -EINVAL;
	return simnic_rq_init(&qp->own_rq, qp->ib.pd, cap->max_recv_wr, cap->max_recv_sge);
}

static int simnic_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct simnic_qp *qp = simnic_qp_of(ib);
	int err;

	if ((init->qp_type != IB_QPT_RC && init->qp_type != IB_QPT_GSI) || init->create_flags)
		return -EOPNOTSUPP;
	qp->device = simnic_device_of(ib->device);
	if (READ_ONCE(qp->device->dead))
		return -EIO;

	qp->cap = init->cap;
	qp->signals_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->rq = init->srq ? simnic_srq_queue(init->srq) : &qp->own_rq;
	refcount_set(&qp->ref, 1);
	init_completion(&qp->unused);
	mutex_init(&qp->responder_lock);
	simnic_engine_init(qp);

	err = simnic_qp_alloc(qp, init) ?:
	      xa_alloc_cyclic(&simnic_qps, &qp->number, qp,
			      XA_LIMIT(SIMNIC_FIRST_QP, SIMNIC_LAST_QP), &simnic_next_qp,
			      GFP_KERNEL);
	if (err < 0) {
		simnic_qp_free(qp);
		return err;
	}
	ib->qp_num = init->qp_type == IB_QPT_GSI ? 1 : qp->number;
	if (init->qp_type == IB_QPT_GSI)
		xa_set_mark(&simnic_qps, qp->number, SIMNIC_IS_GSI);
	return 0;
}

static int simnic_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct simnic_qp *qp = simnic_qp_of(ib);

	xa_erase(&simnic_qps, qp->number);
	WRITE_ONCE(qp->state, IB_QPS_RESET);
	simnic_qp_put(qp);
	wait_for_completion(&qp->unused);

	simnic_qp_clear(qp);
	simnic_qp_free(qp);
	return 0;
}

const struct ib_device_ops simnic_qp_ops = {
	.create_qp	= simnic_create_qp,
	.destroy_qp	= simnic_destroy_qp,
	.modify_qp	= simnic_modify_qp,
	.post_recv	= simnic_post_recv,
	.post_send	= simnic_post_send,
	.query_qp	= simnic_query_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, simnic_qp, ib),
};
