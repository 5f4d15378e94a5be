/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_QP_H
#define _RCHUNK_CONN_QP_H

struct rchunk_link;

int rchunk_qp_create(struct rchunk_link *link);
void rchunk_qp_fence(struct rchunk_link *link);
void rchunk_qp_free(struct rchunk_link *link);

#endif /* _RCHUNK_CONN_QP_H */
