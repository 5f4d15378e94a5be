/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_REQUESTER_H
#define _RCHUNK_RPC_REQUESTER_H

#include <linux/hashtable.h>
#include <rdma/rchunk.h>

struct rchunk_header;
struct rchunk_recv;
struct rchunk_session;

/* Under the connection's lock. */
struct rchunk_requester {
	struct list_head slots;		/* sent, and awaiting a reply or the death of keys */
	DECLARE_HASHTABLE(by_xid, 7);	/* those that await their reply */
	struct rchunk_waiter waiter;	/* for the head of the connection's queue */
	bool answered;			/* a reply has come */
};

void rchunk_requester_init(struct rchunk_requester *requester);
int rchunk_requester_open(struct rchunk_session *session);
void rchunk_requester_resume(struct rchunk_session *session);
int rchunk_requester_receive(struct rchunk_session *session, const struct rchunk_header *header,
			     struct rchunk_recv *recv);
void rchunk_requester_abort(struct rchunk_session *session);

#endif /* _RCHUNK_RPC_REQUESTER_H */
