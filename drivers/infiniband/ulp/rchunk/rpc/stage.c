// SPDX-License-Identifier: GPL-2.0-only
/* Chunks' memory, for both halves: mapped where it lies if possible, else bounced. */

#include "mr/transport.h"
#include "rpc/session.h"
#include "rpc/stage.h"

/* Room in the iova's lower half for a 64 MiB chunk and the gaps between its MRs. */
#define RCHUNK_STAGE_SHIFT	27

static int rchunk_stage_try(struct rchunk_session *session, struct rchunk_stage *stage,
			    const struct rchunk_stage_spec *spec, gfp_t gfp)
{
	struct rchunk_region *region = rchunk_region_map(session->pool, spec->bufs, spec->nr_bufs,
							 spec->role, spec->map_flags, gfp);

	/* A mapping fails when the swiotlb or the IOMMU is full, which passes like any shortage. */
	if (IS_ERR(region))
		return PTR_ERR(region) == -EIO ? -ENOMEM : PTR_ERR(region);
	stage->region = region;
	if (rchunk_region_nr_mrs(region) <= spec->max_mrs)
		return 0;
	rchunk_stages_unmap(stage, 1);
	return -EMSGSIZE;
}

static int rchunk_stage_bounce(struct rchunk_session *session, struct rchunk_stage *stage,
			       const struct rchunk_stage_spec *spec, gfp_t gfp)
{
	struct rchunk_stage_spec bounced = *spec;
	struct rchunk_buf buf;
	unsigned int i;
	void *to;

	/* Filling a call's bounce pages can take too long for softirq. */
	if (!gfpflags_allow_blocking(gfp) && !session->link.passive)
		return -EAGAIN;

	stage->bounce = rchunk_block_get(&session->conn->bytes, spec->len, gfp);
	if (!stage->bounce)
		return -ENOMEM;

	/*
	 * The block holds an earlier message, and a peer can claim bytes of a sink that it
	 * never wrote. Only a Read is sure to fill its sink.
	 */
	if (!spec->nr_bufs)
		memset(stage->bounce->data, 0, spec->len);
	else if (spec->role != RCHUNK_ROLE_READ_SINK)
		for (i = 0, to = stage->bounce->data; i < spec->nr_bufs; to += spec->bufs[i++].len)
			rchunk_buf_copy_out(&spec->bufs[i], to, spec->bufs[i].len);

	buf = rchunk_buf_virt(stage->bounce->data, spec->len);
	bounced.bufs = &buf;
	bounced.nr_bufs = 1;
	bounced.map_flags = 0;
	return rchunk_stage_try(session, stage, &bounced, gfp);
}

/* Whatever this returns, the stage is to be unmapped and freed. */
int rchunk_stage_map(struct rchunk_session *session, struct rchunk_stage *stage,
		     const struct rchunk_stage_spec *spec, gfp_t gfp)
{
	int err;

	*stage = (struct rchunk_stage){};
	if (!spec->len)
		return 0;

	if (!spec->bounce) {
		err = rchunk_stage_try(session, stage, spec, gfp);
		if (err != -EMSGSIZE && err != -EFAULT)
			return err;
	}
	return rchunk_stage_bounce(session, stage, spec, gfp);
}

/*
 * Returns 0, -EAGAIN, -EMSGSIZE if the pool can never hold that many, or -ENOMEM if only new
 * MRs would help and none can be had.
 */
int rchunk_stages_get_mrs(struct rchunk_session *session, struct rchunk_stage *stages,
			  unsigned int count, struct rchunk_waiter *waiter)
{
	struct rchunk_region *regions[RCHUNK_MAX_STAGES];
	unsigned int i, nr_regions = 0;
	int err;

	for (i = 0; i < count; i++)
		if (stages[i].region)
			regions[nr_regions++] = stages[i].region;

	err = rchunk_pool_get_mrs(session->pool, regions, nr_regions, waiter);
	if (err == -EAGAIN && rchunk_pool_is_exhausted(session->pool))
		return -ENOMEM;
	return err == -E2BIG ? -EMSGSIZE : err;
}

/* The iova's upper half is the XID, so that a capture ties Reads and Writes to their call. */
int rchunk_stages_register(struct rchunk_stage *stages, unsigned int count, __be32 xid,
			   struct rchunk_chain *chain)
{
	u64 base = (u64)be32_to_cpu(xid) << 32;
	unsigned int i;
	int err = 0;

	BUILD_BUG_ON((RCHUNK_MAX_STAGES + 1ULL) << RCHUNK_STAGE_SHIFT > U32_MAX);

	for (i = 0; i < count && !err; i++, base += BIT(RCHUNK_STAGE_SHIFT))
		if (stages[i].region)
			err = rchunk_region_register(stages[i].region, RCHUNK_IOVA_BASE, base,
						     chain);
	return err;
}

/* For stages that were never registered, or whose keys are all dead. */
void rchunk_stages_unmap(struct rchunk_stage *stages, unsigned int count)
{
	for (; count--; stages++) {
		if (stages->region)
			WARN_ON_ONCE(rchunk_region_unmap(stages->region));
		stages->region = NULL;
	}
}

/* For stages whose work was never posted. */
void rchunk_stages_withdraw(struct rchunk_stage *stages, unsigned int count)
{
	for (; count--; stages++) {
		if (stages->region)
			rchunk_region_withdraw(stages->region);
		stages->region = NULL;
	}
}

/* For stages whose work has ended. Sleeps. After an error, only the fence kills their keys. */
int rchunk_stages_revoke(struct rchunk_stage *stages, unsigned int count)
{
	int err = 0;

	for (; count--; stages++) {
		if (stages->region)
			err = rchunk_region_revoke(stages->region) ?: err;
		stages->region = NULL;
	}
	return err;
}

bool rchunk_stages_bounced(const struct rchunk_stage *stages, unsigned int count)
{
	for (; count--; stages++)
		if (stages->bounce)
			return true;
	return false;
}

/* Deliver the first @len bytes of an unmapped sink, if it was bounced. */
void rchunk_stage_copy_out(const struct rchunk_stage *stage, const struct rchunk_buf *bufs,
			   u32 len)
{
	u32 done, piece;

	if (!stage->bounce)
		return;
	for (done = 0; done < len; done += piece, bufs++) {
		piece = min(bufs->len, len - done);
		rchunk_buf_copy_in(bufs, stage->bounce->data + done, piece);
	}
}

/* The second step after unmapping or revoking. It needs no device. */
void rchunk_stages_free(struct rchunk_stage *stages, unsigned int count)
{
	for (; count--; stages++) {
		rchunk_block_put(stages->bounce);
		stages->bounce = NULL;
	}
}
