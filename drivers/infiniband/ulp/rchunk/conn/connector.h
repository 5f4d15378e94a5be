/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_CONNECTOR_H
#define _RCHUNK_CONN_CONNECTOR_H

struct rchunk_link;
struct rdma_conn_param;

int rchunk_connector_init(void);
void rchunk_connector_exit(void);
int rchunk_connector_run(struct rchunk_link *link, struct rdma_conn_param *param);
void rchunk_connector_interrupt(struct rchunk_link *link);

#endif /* _RCHUNK_CONN_CONNECTOR_H */
