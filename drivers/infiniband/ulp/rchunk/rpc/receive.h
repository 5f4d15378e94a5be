/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_RECEIVE_H
#define _RCHUNK_RPC_RECEIVE_H

struct rchunk_link;
struct rchunk_recv;

void rchunk_receive(struct rchunk_link *link, struct rchunk_recv *recv);

#endif /* _RCHUNK_RPC_RECEIVE_H */
