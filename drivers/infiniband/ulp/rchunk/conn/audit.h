/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_AUDIT_H
#define _RCHUNK_CONN_AUDIT_H

#include <rdma/ib_verbs.h>

struct rchunk_link;

#ifdef CONFIG_RCHUNK_DEBUG

int rchunk_audit_create(struct rchunk_link *link, const struct ib_qp_cap *cap, u32 cq_entries);
void rchunk_audit_free(struct rchunk_link *link);
void rchunk_audit_post_send(struct rchunk_link *link, const struct ib_send_wr *wr);
void rchunk_audit_send_done(struct rchunk_link *link, const struct ib_wc *wc);
void rchunk_audit_post_recv(struct rchunk_link *link, const struct ib_recv_wr *wr);
void rchunk_audit_recv_done(struct rchunk_link *link);

#else

static inline int rchunk_audit_create(struct rchunk_link *link, const struct ib_qp_cap *cap,
				      u32 cq_entries)
{
	return 0;
}

static inline void rchunk_audit_free(struct rchunk_link *link) {}
static inline void rchunk_audit_post_send(struct rchunk_link *link, const struct ib_send_wr *wr) {}
static inline void rchunk_audit_send_done(struct rchunk_link *link, const struct ib_wc *wc) {}
static inline void rchunk_audit_post_recv(struct rchunk_link *link, const struct ib_recv_wr *wr) {}
static inline void rchunk_audit_recv_done(struct rchunk_link *link) {}

#endif

#endif /* _RCHUNK_CONN_AUDIT_H */
