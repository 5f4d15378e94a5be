/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_SIMPLE_DISPATCH_H
#define _RCHUNK_SIMPLE_DISPATCH_H

struct rchunk_rpc;
struct rchunk_service;

int rchunk_dispatch_call(const struct rchunk_service *service, struct rchunk_rpc *rpc);

#endif /* _RCHUNK_SIMPLE_DISPATCH_H */
