/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_STAGE_H
#define _RCHUNK_RPC_STAGE_H

#include <rdma/rchunk.h>

struct rchunk_session;

/* A chunk's memory on this side, made ready for the device. Empty ones are all NULL. */
struct rchunk_stage {
	struct rchunk_region *region;
	struct rchunk_block *bounce;	/* stands in for the consumer's memory */
};

struct rchunk_stage_spec {
	const struct rchunk_buf *bufs;
	unsigned int nr_bufs;
	u32 len;			/* their sum */
	enum rchunk_role role;
	u32 map_flags;
	u32 max_mrs;			/* bounce if they need more */
	bool bounce;			/* bounce in any case */
};

int rchunk_stage_map(struct rchunk_session *session, struct rchunk_stage *stage,
		     const struct rchunk_stage_spec *spec, gfp_t gfp);
int rchunk_stages_get_mrs(struct rchunk_session *session, struct rchunk_stage *stages,
			  unsigned int count, struct rchunk_waiter *waiter);
int rchunk_stages_register(struct rchunk_stage *stages, unsigned int count, __be32 xid,
			   struct rchunk_chain *chain);
void rchunk_stages_unmap(struct rchunk_stage *stages, unsigned int count);
void rchunk_stages_withdraw(struct rchunk_stage *stages, unsigned int count);
int rchunk_stages_revoke(struct rchunk_stage *stages, unsigned int count);
bool rchunk_stages_bounced(const struct rchunk_stage *stages, unsigned int count);
void rchunk_stage_copy_out(const struct rchunk_stage *stage, const struct rchunk_buf *bufs,
			   u32 len);
void rchunk_stages_free(struct rchunk_stage *stages, unsigned int count);

/* The stream and every payload, in both directions. */
#define RCHUNK_MAX_STAGES	(2 * (RCHUNK_MAX_CHUNKS + 1))

#endif /* _RCHUNK_RPC_STAGE_H */
