/* SPDX-License-Identifier: GPL-2.0-only */
/* rchunk_svc.ko: the transport class for the kernel's NFS server. */
#ifndef _RCHUNK_SUNRPC_SVC_H
#define _RCHUNK_SUNRPC_SVC_H

#include <linux/sunrpc/svc_xprt.h>
#include <linux/sunrpc/xprt.h>
#include <rdma/rchunk.h>

#include "compat/svc.h"

/* nfsd derives its callback transport from this. It is not rpcrdma's, so that both can load. */
#define RCHUNK_SVC_IDENT	0x7263
#define RCHUNK_SVC_CALLBACKS	8

struct rchunk_svc_conn {
	struct svc_xprt xprt;
	struct rchunk_conn *conn;	/* held until xprt is freed */
	struct list_head entry;		/* in the listener's list, until nfsd takes it */

	spinlock_t lock;		/* the rest, and XPT_DATA */
	struct list_head to_pull;	/* calls that need pages, for their Read chunks */
	struct list_head ready;		/* whole calls */
	unsigned int nr_pulls;		/* calls that left to_pull and await a thread */
};

/* A range of a reply that nfsd says may be placed directly. */
struct rchunk_svc_payload {
	u32 offset;
	u32 len;
};

/* One RPC, in its request's private bytes. */
struct rchunk_svc_rpc {
	struct rchunk_request *request;
	struct list_head entry;

	/* The call's first head_len bytes stay where they arrived. Any others go into pages. */
	bool paged;
	u32 head_len;
	u32 len;

	unsigned int nr_payloads;
	struct rchunk_svc_payload payloads[RCHUNK_MAX_CHUNKS];
	unsigned int nr_parts;
	struct rchunk_part parts[RCHUNK_MAX_PARTS];

	/* References to the call's pages, and later to the reply's. */
	unsigned int nr_pages;
	struct page *pages[];
};

static inline size_t rchunk_svc_rpc_size(const struct svc_serv *serv)
{
	return sizeof(struct rchunk_svc_rpc) +
	       (svc_serv_maxpages(serv) + 1) * sizeof(struct page *);
}

static inline struct rchunk_svc_conn *rchunk_svc_conn_of(struct svc_xprt *xprt)
{
	return container_of(xprt, struct rchunk_svc_conn, xprt);
}

static inline void rchunk_svc_put_pages(struct rchunk_svc_rpc *rpc)
{
	release_pages(rpc->pages, rpc->nr_pages);
	rpc->nr_pages = 0;
}

static inline void rchunk_svc_rpc_put(struct rchunk_svc_rpc *rpc)
{
	rchunk_svc_put_pages(rpc);
	rchunk_request_put(rpc->request);
}

/* svc_receive.c */
void rchunk_svc_arrived(struct rchunk_request *request);
int rchunk_svc_receive(struct svc_rqst *rqstp);
void rchunk_svc_purge(struct rchunk_svc_conn *client);

/* svc_reply.c */
int rchunk_svc_mark_payload(struct svc_rqst *rqstp, unsigned int offset, unsigned int len);
int rchunk_svc_reply(struct svc_rqst *rqstp);

/* svc_callback.c */
extern struct xprt_class rchunk_svc_callback_class;

#endif /* _RCHUNK_SUNRPC_SVC_H */
