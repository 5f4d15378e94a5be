/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SIMNIC_SQ_H
#define _SIMNIC_SQ_H

#include "mr.h"

/* Where a datagram goes from and to. */
struct simnic_route {
	union ib_gid source;
	union ib_gid destination;
};

/* A posted work request. Its SGEs, or its inline bytes, follow it. */
struct simnic_wqe {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	u32 flags;
	u32 len;
	u32 nr_sges;
	unsigned long due;	/* it does not run before this time */
	union {
		__be32 immediate;
		u32 invalidated_key;
	};
	union {
		struct ib_sge remote;
		struct simnic_registration registration;
		struct simnic_route route;
	};
	struct ib_sge sges[];
};

/* Posts add entries. Only the QP's engine reads or removes them, so it needs no lock to read. */
struct simnic_sq {
	u32 size;
	u32 stride;
	atomic_t used;		/* posted, and not yet freed by a completion that was polled */
	u32 unreported;		/* done since the last completion; the engine's */

	spinlock_t lock;	/* all below */
	u32 first;
	u32 count;
	void *ring;
};

struct simnic_qp;

int simnic_sq_init(struct simnic_sq *sq, const struct simnic_profile *profile,
		   const struct ib_qp_cap *cap);
void simnic_sq_free(struct simnic_sq *sq);
int simnic_post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
struct simnic_wqe *simnic_sq_peek(struct simnic_sq *sq, u32 position);
void simnic_sq_complete(struct simnic_qp *qp, enum ib_wc_status status);
void simnic_sq_clear(struct simnic_sq *sq);

#endif /* _SIMNIC_SQ_H */
