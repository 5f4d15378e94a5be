/* SPDX-License-Identifier: GPL-2.0-only */
/* Each step that can fail goes through here, so that a test build can make it fail. */
#ifndef _RCHUNK_FAULT_H
#define _RCHUNK_FAULT_H

#include <rdma/ib_verbs.h>

#ifdef CONFIG_RCHUNK_DEBUG

bool rchunk_fault(const char *function, const char *step);
int rchunk_post_send(struct ib_qp *qp, struct ib_send_wr *first);
bool rchunk_fault_cut_receives(struct ib_recv_wr **first);

#else

static inline bool rchunk_fault(const char *function, const char *step)
{
	return false;
}

static inline int rchunk_post_send(struct ib_qp *qp, struct ib_send_wr *first)
{
	return ib_post_send(qp, first, NULL);
}

static inline bool rchunk_fault_cut_receives(struct ib_recv_wr **first)
{
	return false;
}

#endif

#define rchunk_fallible(call, failure)	(rchunk_fault(__func__, #call) ? (failure) : (call))

#endif /* _RCHUNK_FAULT_H */
