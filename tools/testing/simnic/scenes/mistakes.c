// SPDX-License-Identifier: GPL-2.0-only
/* Each scene breaks one rule once. The script checks that simnic has named it. */

#include "stage.h"

static bool fails_locally(struct end *end, int posted)
{
	return check(!posted) && check(stage_await(end) == IB_WC_LOC_PROT_ERR);
}

static struct ib_sge registered_sge(struct end *end, u32 offset, u32 len)
{
	return (struct ib_sge){ STAGE_IOVA + offset, len, end->mr->lkey };
}

static bool unknown_key(struct end *a, struct end *b)
{
	return fails_locally(a, stage_send(a, (struct ib_sge){ a->addr, 4, 0xffffff00 }));
}

static bool stale_key(struct end *a, struct end *b)
{
	struct ib_sge sge = registered_sge(a, 0, 4);

	return stage_register(a, 0) && fails_locally(a, stage_send(a, sge));
}

static bool stale_invalidation(struct end *a, struct end *b)
{
	u32 key = a->mr->lkey;

	return stage_register(a, 0) && fails_locally(a, stage_invalidate(a, key));
}

static bool receive_key(struct end *a, struct end *b)
{
	return check(!stage_receive(b, (struct ib_sge){ b->addr, 4, 0xffffff00 })) &&
	       check(!stage_send(a, stage_sge(a, 0, 4))) &&
	       check(stage_await(a) == IB_WC_REM_OP_ERR) &&
	       check(stage_await(b) == IB_WC_LOC_PROT_ERR);
}

static bool other_pd(struct end *a, struct end *b)
{
	return stage_register(b, 0) && fails_locally(a, stage_send(a, registered_sge(b, 0, 4)));
}

static bool read_only_sink(struct end *a, struct end *b)
{
	return stage_register(a, 0) && stage_register(b, STAGE_RIGHTS) &&
	       fails_locally(a, stage_transfer(a, IB_WR_RDMA_READ, registered_sge(a, 0, 4),
					       STAGE_IOVA, b->mr->rkey));
}

static bool remote_write_alone(struct end *a, struct end *b)
{
	return stage_map(a, 0, 4) &&
	       fails_locally(a, stage_post_registration(a, IB_ACCESS_REMOTE_WRITE));
}

static bool past_the_end(struct end *a, struct end *b)
{
	return stage_register(a, 0) &&
	       fails_locally(a, stage_send(a, registered_sge(a, STAGE_BYTES - 3, 4)));
}

/* This is a mistake only on hfi1. */
static bool local_iova(struct end *a, struct end *b)
{
	return stage_register(a, 0) && fails_locally(a, stage_send(a, registered_sge(a, 0, 4)));
}

static bool no_memory_there(struct end *a, struct end *b)
{
	struct ib_sge sge = { BIT_ULL(38), 4, a->pd->local_dma_lkey };

	return check(!stage_receive(b, stage_sge(b, 0, 4))) && fails_locally(a, stage_send(a, sge));
}

/* This shows only behind an IOMMU. */
static bool unmapped_early(struct end *a, struct end *b)
{
	if (!stage_register(b, STAGE_RIGHTS))
		return false;
	stage_unmap(b);
	return check(!stage_transfer(a, IB_WR_RDMA_WRITE, stage_sge(a, 0, 4), STAGE_IOVA,
				     b->mr->rkey)) &&
	       check(stage_await(a) == IB_WC_REM_ACCESS_ERR);
}

static bool registered_twice(struct end *a, struct end *b)
{
	return stage_register(a, 0) && fails_locally(a, stage_post_registration(a, 0));
}

static bool invalid_source(struct end *a, struct end *b)
{
	return stage_register(a, 0) && check(!stage_invalidate(a, a->mr->lkey)) &&
	       check(!stage_await(a)) && fails_locally(a, stage_send(a, registered_sge(a, 0, 4)));
}

/* What is posted between these two waits behind a Send that finds no Receive. */
static bool block(struct end *a)
{
	return check(!stage_send(a, stage_sge(a, 0, 0)));
}

static bool unblock(struct end *a, struct end *b)
{
	return check(!stage_receive(b, stage_sge(b, 0, 4))) && check(!stage_await(a));
}

static bool mapped_while_queued(struct end *a, struct end *b)
{
	return block(a) && stage_map(a, 0, 4) && check(!stage_post_registration(a, 0)) &&
	       stage_map(a, 0, 8) && unblock(a, b) && fails_locally(a, 0);
}

static bool shifted_iova(struct end *a, struct end *b)
{
	if (!stage_map(a, 0, 4))
		return false;
	a->mr->iova += 4;
	return fails_locally(a, stage_post_registration(a, 0));
}

static bool unfenced(struct end *a, struct end *b)
{
	return stage_register(a, IB_ACCESS_LOCAL_WRITE) && stage_register(b, STAGE_RIGHTS) &&
	       block(a) &&
	       check(!stage_transfer(a, IB_WR_RDMA_READ, registered_sge(a, 0, 4), STAGE_IOVA,
				     b->mr->rkey)) &&
	       check(!stage_invalidate(a, a->mr->lkey)) && unblock(a, b) && fails_locally(a, 0);
}

static bool early_send(struct end *a, struct end *b)
{
	return check(stage_send(a, stage_sge(a, 0, 4)) == -EINVAL);
}

static bool early_receive(struct end *a, struct end *b)
{
	return check(stage_receive(a, stage_sge(a, 0, 4)) == -EINVAL);
}

static bool skipped_state(struct end *a, struct end *b)
{
	return check(!stage_set_state(a, IB_QPS_RTS));
}

static bool read_with_invalidate(struct end *a, struct end *b)
{
	struct ib_sge sge = stage_sge(a, 0, 4);

	return check(stage_transfer(a, IB_WR_RDMA_READ_WITH_INV, sge, 0, 0) == -EINVAL);
}

/* This is a mistake only on hns. */
static bool local_invalidation(struct end *a, struct end *b)
{
	return check(stage_invalidate(a, a->mr->lkey) == -EINVAL);
}

static bool many_send_sges(struct end *a, struct end *b)
{
	struct ib_sge sges[STAGE_SGES + 1] = {};
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = sges, .num_sge = STAGE_SGES + 1 };

	return check(ib_post_send(a->qp, &wr, NULL) == -EINVAL);
}

static bool many_receive_sges(struct end *a, struct end *b)
{
	struct ib_sge sges[2] = {};
	struct ib_recv_wr wr = { .sg_list = sges, .num_sge = 2 };

	return check(ib_post_recv(a->qp, &wr, NULL) == -EINVAL);
}

static bool refuses_inline(struct end *a, struct ib_sge sge)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND, .send_flags = IB_SEND_INLINE, .sg_list = &sge, .num_sge = 1,
	};

	return check(ib_post_send(a->qp, &wr, NULL) == -EINVAL);
}

static bool long_inline(struct end *a, struct end *b)
{
	return refuses_inline(a, (struct ib_sge){ (uintptr_t)a->memory, STAGE_INLINE + 1 });
}

static bool inline_bus_address(struct end *a, struct end *b)
{
	return refuses_inline(a, stage_sge(a, 0, 4));
}

/* All of the work has been done, as the peer's completions show, but none was signalled. */
static bool unsignalled(struct end *a, struct end *b)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };
	int i;

	for (i = 0; i < STAGE_DEPTH; i++)
		if (!check(!stage_receive(b, stage_sge(b, 0, 4))) ||
		    !check(!ib_post_send(a->qp, &wr, NULL)) || !check(!stage_await(b)))
			return false;
	return check(ib_post_send(a->qp, &wr, NULL) == -ENOMEM);
}

static bool many_receives(struct end *a, struct end *b)
{
	int i;

	for (i = 0; i < STAGE_DEPTH; i++)
		if (!check(!stage_receive(a, stage_sge(a, 0, 4))))
			return false;
	return check(stage_receive(a, stage_sge(a, 0, 4)) == -ENOMEM);
}

/* A Receive's completion is queued before that of its Send. */
static bool small_cq(struct end *a, struct end *b)
{
	int i;

	for (i = 0; i < 2; i++)
		if (!check(!stage_receive(b, stage_sge(b, 0, 4))) ||
		    !check(!stage_send(a, stage_sge(a, 0, 4))) || !check(!stage_await(a)))
			return false;
	return true;
}

const struct scene mistake_scenes[] = {
	SCENE(unknown_key),
	SCENE(stale_key),
	SCENE(stale_invalidation),
	SCENE(receive_key),
	SCENE(other_pd),
	SCENE(read_only_sink),
	SCENE(remote_write_alone),
	SCENE(past_the_end),
	SCENE(local_iova),
	SCENE(no_memory_there),
	SCENE(unmapped_early),
	SCENE(registered_twice),
	SCENE(invalid_source),
	SCENE(mapped_while_queued, .rnr_retry = 7),
	SCENE(shifted_iova),
	SCENE(unfenced, .rnr_retry = 7),
	SCENE(early_send, .unconnected = true),
	SCENE(early_receive, .unconnected = true),
	SCENE(skipped_state, .unconnected = true),
	SCENE(read_with_invalidate),
	SCENE(local_invalidation),
	SCENE(many_send_sges),
	SCENE(many_receive_sges),
	SCENE(long_inline),
	SCENE(inline_bus_address),
	SCENE(unsignalled),
	SCENE(many_receives),
	SCENE(small_cq, .cqes = 1),
	{}
};
