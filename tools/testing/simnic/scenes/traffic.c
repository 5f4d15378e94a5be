// SPDX-License-Identifier: GPL-2.0-only
/* Scenes that break no rule: data, errors that a peer causes, and what the controls do. */

#include "stage.h"

#define ODD_OFFSET	1001
#define ODD_LEN		(STAGE_BYTES - 2 * ODD_OFFSET)

static bool succeeds(struct end *end, int posted)
{
	return check(!posted) && check(stage_await(end) == IB_WC_SUCCESS);
}

static bool arrived(struct end *to, u32 at, struct end *from, u32 offset, u32 len)
{
	stage_unmap(to);
	return !memcmp(to->memory + at, from->memory + offset, len);
}

static bool sending(struct end *a, struct end *b)
{
	return check(!stage_receive(b, stage_sge(b, 7, ODD_LEN + 1))) &&
	       succeeds(a, stage_send(a, stage_sge(a, ODD_OFFSET, ODD_LEN))) && succeeds(b, 0) &&
	       check(b->wc.opcode == IB_WC_RECV && b->wc.byte_len == ODD_LEN) &&
	       check(arrived(b, 7, a, ODD_OFFSET, ODD_LEN)) &&
	       check(b->memory[6] > 128 && b->memory[7 + ODD_LEN] > 128);
}

static bool transfer(struct end *a, struct end *b, enum ib_wr_opcode opcode)
{
	return stage_map(b, ODD_OFFSET, ODD_LEN) &&
	       succeeds(b, stage_post_registration(b, STAGE_RIGHTS)) &&
	       succeeds(a, stage_transfer(a, opcode, stage_sge(a, 3, ODD_LEN), b->mr->iova,
					  b->mr->rkey));
}

static bool writing(struct end *a, struct end *b)
{
	return transfer(a, b, IB_WR_RDMA_WRITE) && check(arrived(b, ODD_OFFSET, a, 3, ODD_LEN));
}

static bool reading(struct end *a, struct end *b)
{
	return transfer(a, b, IB_WR_RDMA_READ) && check(arrived(a, 3, b, ODD_OFFSET, ODD_LEN));
}

static bool immediate(struct end *a, struct end *b)
{
	return check(!stage_receive(b, stage_sge(b, 0, 0))) &&
	       transfer(a, b, IB_WR_RDMA_WRITE_WITH_IMM) && succeeds(b, 0) &&
	       check(b->wc.opcode == IB_WC_RECV_RDMA_WITH_IMM) &&
	       check(b->wc.wc_flags == IB_WC_WITH_IMM) &&
	       check(arrived(b, ODD_OFFSET, a, 3, ODD_LEN));
}

/* This is for skip_payloads. */
static bool skipping(struct end *a, struct end *b)
{
	return transfer(a, b, IB_WR_RDMA_WRITE) && check(arrived(b, ODD_OFFSET, a, 3, 512)) &&
	       check(b->memory[ODD_OFFSET + 512] > 128);
}

/* This is for swiotlb, where the CPU sees nothing until the mapping is synced. */
static bool unsynced(struct end *a, struct end *b)
{
	return transfer(a, b, IB_WR_RDMA_WRITE) && check(b->memory[ODD_OFFSET] > 128) &&
	       check(arrived(b, ODD_OFFSET, a, 3, ODD_LEN));
}

static bool gaps(struct end *a, struct end *b)
{
	static const u32 pieces[][2] = { { 9000, 5000 }, { 3, 100 }, { 20001, 7 } };
	struct scatterlist sg[ARRAY_SIZE(pieces)];
	u32 i, at = 0;

	sg_init_table(sg, ARRAY_SIZE(sg));
	for (i = 0; i < ARRAY_SIZE(sg); i++) {
		sg_dma_address(&sg[i]) = b->addr + pieces[i][0];
		sg_dma_len(&sg[i]) = pieces[i][1];
	}
	if (!check(ib_map_mr_sg(b->mr, sg, ARRAY_SIZE(sg), NULL, PAGE_SIZE) == ARRAY_SIZE(sg)) ||
	    !succeeds(b, stage_post_registration(b, STAGE_RIGHTS)) ||
	    !succeeds(a, stage_transfer(a, IB_WR_RDMA_READ, stage_sge(a, 0, 5107), b->mr->iova,
					b->mr->rkey)))
		return false;
	for (i = 0; i < ARRAY_SIZE(sg); at += pieces[i++][1])
		if (!check(arrived(a, at, b, pieces[i][0], pieces[i][1])))
			return false;
	return true;
}

/* The Send waits for its Receive, and meanwhile its source changes. */
static bool sending_inline(struct end *a, struct end *b)
{
	u8 bytes[STAGE_INLINE];
	struct ib_sge sge = { (uintptr_t)memcpy(bytes, a->memory, sizeof(bytes)), sizeof(bytes) };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND, .send_flags = IB_SEND_INLINE, .sg_list = &sge, .num_sge = 1,
	};

	if (!check(!ib_post_send(a->qp, &wr, NULL)))
		return false;
	memzero_explicit(bytes, sizeof(bytes));
	return succeeds(b, stage_receive(b, stage_sge(b, 0, sizeof(bytes)))) &&
	       check(arrived(b, 0, a, 0, sizeof(bytes)));
}

static bool is_refused(struct end *a, struct end *b, enum ib_wr_opcode opcode, u64 iova)
{
	return check(!stage_transfer(a, opcode, stage_sge(a, 0, 4), iova, b->mr->rkey)) &&
	       check(stage_await(a) == IB_WC_REM_ACCESS_ERR) &&
	       check(stage_await_event(b, IB_EVENT_QP_ACCESS_ERR)) &&
	       check(!stage_receive(b, stage_sge(b, 0, 4))) &&
	       check(stage_await(b) == IB_WC_WR_FLUSH_ERR);
}

static bool invalidating(struct end *a, struct end *b)
{
	bool is_hns = b->device->ops.driver_id == RDMA_DRIVER_HNS;

	return stage_register(b, STAGE_RIGHTS) && check(!stage_receive(b, stage_sge(b, 0, 4))) &&
	       succeeds(a, stage_transfer(a, IB_WR_SEND_WITH_INV, stage_sge(a, 0, 4), 0,
					  b->mr->rkey)) &&
	       succeeds(b, 0) && check(b->wc.wc_flags == IB_WC_WITH_INVALIDATE) &&
	       check(b->wc.ex.invalidate_rkey == b->mr->rkey) &&
	       check((b->wc.opcode == IB_WC_RECV) != is_hns) &&
	       is_refused(a, b, IB_WR_RDMA_READ, STAGE_IOVA);
}

static bool remote_rights(struct end *a, struct end *b)
{
	return stage_register(b, IB_ACCESS_REMOTE_READ) &&
	       is_refused(a, b, IB_WR_RDMA_WRITE, STAGE_IOVA);
}

static bool remote_bounds(struct end *a, struct end *b)
{
	return stage_register(b, STAGE_RIGHTS) && is_refused(a, b, IB_WR_RDMA_READ, STAGE_IOVA - 1);
}

static bool short_receive(struct end *a, struct end *b)
{
	return check(!stage_receive(b, stage_sge(b, 0, 3))) &&
	       check(!stage_send(a, stage_sge(a, 0, 4))) &&
	       check(stage_await(a) == IB_WC_REM_INV_REQ_ERR) &&
	       check(stage_await(b) == IB_WC_LOC_LEN_ERR);
}

static bool not_ready(struct end *a, struct end *b)
{
	return check(!stage_send(a, stage_sge(a, 0, 4))) &&
	       check(stage_await(a) == IB_WC_RNR_RETRY_EXC_ERR);
}

/* This is for a link that is cut. */
static bool no_answer(struct end *a, struct end *b)
{
	return check(!stage_send(a, stage_sge(a, 0, 4))) &&
	       check(stage_await(a) == IB_WC_RETRY_EXC_ERR);
}

/* Unsignalled work is flushed too. The Send waits for a Receive. */
static bool flushing(struct end *a, struct end *b)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };

	return check(!ib_post_send(a->qp, &wr, NULL)) && check(stage_set_state(a, IB_QPS_ERR)) &&
	       check(stage_await(a) == IB_WC_WR_FLUSH_ERR);
}

static bool sharing(struct end *a, struct end *b)
{
	if (!sending(a, b) || !check(stage_set_state(b, IB_QPS_ERR)))
		return false;
	if (b->device->ops.driver_id != RDMA_DRIVER_IRDMA)
		return check(stage_await_event(b, IB_EVENT_QP_LAST_WQE_REACHED));

	/* The event would have come by the end of the flush before this one. */
	return check(!stage_send(b, stage_sge(b, 0, 0))) && check(stage_await(b)) &&
	       check(!stage_send(b, stage_sge(b, 0, 0))) && check(stage_await(b)) &&
	       check(!b->events);
}

static bool interrupting(struct end *a, struct end *b)
{
	int vector = b->device->num_comp_vectors - 1;

	if (!check(!ib_req_notify_cq(b->cq, IB_CQ_NEXT_COMP)) || !sending(a, b))
		return false;
	/* Destroying the QP waits for its interrupt. */
	ib_destroy_qp(b->qp);
	b->qp = NULL;
	return check(atomic_read(&b->interrupts) == 1 && !atomic_read(&a->interrupts)) &&
	       check(b->interrupt_cpu == cpumask_local_spread(vector, NUMA_NO_NODE));
}

/* The script raises a fatal error once the Send has found no Receive. */
static bool dying(struct end *a, struct end *b)
{
	return check(!stage_send(a, stage_sge(a, 0, 4))) &&
	       check(stage_await(a) == IB_WC_WR_FLUSH_ERR) &&
	       check(stage_send(a, stage_sge(a, 0, 4)) == -EIO);
}

/* This is for mlx5, which cannot give all its entries all its SGEs. */
static bool large_queue(struct end *a, struct end *b)
{
	struct ib_qp_init_attr attr = {
		.cap = { a->device->attrs.max_qp_wr, 1, a->device->attrs.max_send_sge, 1 },
		.send_cq = a->cq, .recv_cq = a->cq, .qp_type = IB_QPT_RC,
	};
	struct ib_qp *qp = ib_create_qp(a->pd, &attr);
	bool refused = check(qp == ERR_PTR(-ENOMEM));

	if (IS_ERR(qp)) {
		attr.cap.max_send_sge = 1;
		qp = ib_create_qp(a->pd, &attr);
	}
	return check(!IS_ERR(qp)) && !ib_destroy_qp(qp) && refused;
}

const struct scene traffic_scenes[] = {
	SCENE(sending),
	SCENE(writing),
	SCENE(reading),
	SCENE(immediate),
	SCENE(skipping),
	SCENE(unsynced),
	SCENE(gaps, .gaps = true),
	SCENE(sending_inline, .rnr_retry = 7),
	SCENE(invalidating),
	SCENE(remote_rights),
	SCENE(remote_bounds),
	SCENE(short_receive),
	SCENE(not_ready, .rnr_retry = 2),
	SCENE(no_answer),
	SCENE(flushing, .rnr_retry = 7),
	SCENE(sharing, .shared = true),
	SCENE(interrupting),
	SCENE(dying, .rnr_retry = 7),
	SCENE(large_queue),
	{}
};
