/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SIMNIC_PROFILE_H
#define _SIMNIC_PROFILE_H

#include <rdma/ib_verbs.h>

/* The limits and habits of one driver. A limit of 0 means that it lacks the feature. */
struct simnic_profile {
	const char *name;
	enum rdma_driver_id driver_id;
	u32 qp_wrs;
	u32 srq_wrs;
	u32 sges;
	u32 read_sges;
	u32 best_read_sges;	/* max_sgl_rd: a longer sink is better registered */
	u32 reads;
	u32 inline_bytes;
	u32 mr_pages;
	u32 sq_bytes;		/* a send queue's size, if that binds before @qp_wrs does */
	bool gaps;
	bool no_local_inv;
	bool no_last_wqe_event;
	bool mapping_sleeps;
	bool loses_inline_data;
	bool loses_invalidate_opcode;
	bool lkey_keeps_mapped_iova;
	bool refuses_posts_when_dead;
};

const struct simnic_profile *simnic_profile_current(void);

#endif /* _SIMNIC_PROFILE_H */
