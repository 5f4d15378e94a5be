/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_STATUS_H
#define _RCHUNK_RPC_STATUS_H

struct rchunk_conn;
struct rchunk_listener;

int rchunk_conn_sysfs_add(struct rchunk_conn *conn);
int rchunk_listener_sysfs_add(struct rchunk_listener *listener);

#endif /* _RCHUNK_RPC_STATUS_H */
