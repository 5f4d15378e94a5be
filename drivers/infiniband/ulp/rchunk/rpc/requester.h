/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_REQUESTER_H
#define _RCHUNK_RPC_REQUESTER_H

#include <rdma/rchunk.h>

struct rchunk_header;
struct rchunk_recv;
struct rchunk_session;

/* Under the connection's lock. */
struct rchunk_requester {
	struct list_head slots;		/* sent, and awaiting a reply or the death of keys */
	struct hlist_head *by_xid;	/* those that await their reply; a bucket for each credit */
	unsigned int xid_bits;
	struct rchunk_waiter waiter;	/* for the head of the connection's queue */
	unsigned long short_since;	/* see rchunk_session_await_memory() */
	bool answered;			/* a reply has come */
	bool opened_with_repeat;	/* the first call had been sent before */
	struct list_head revoking;	/* answered slots whose MRs are to be destroyed... */
	struct work_struct revoke_work;	/* ...by this */

	/* abandon.c. The lists are not emptied by the fence. */
	struct list_head copying;	/* slots that have no substitute memory yet */
	struct list_head detaching;	/* those whose REG_MRs have yet to be posted */
	struct rchunk_slot *between_keys;	/* the first of them, from its LOCAL_INVs on */
	struct list_head querying;	/* those that await the answer to a query */
	struct list_head abandoned;	/* those without a call that await their reply */
	u32 nr_abandoned;
	bool blocked;			/* they leave room for no other call... */
	unsigned long blocked_since;	/* ...since then */
};

void rchunk_requester_init(struct rchunk_requester *requester);
int rchunk_requester_open(struct rchunk_session *session);
void rchunk_requester_free(struct rchunk_requester *requester);
void rchunk_requester_resume(struct rchunk_session *session);
int rchunk_requester_receive(struct rchunk_session *session, const struct rchunk_header *header,
			     struct rchunk_recv *recv);
bool rchunk_requester_suspect(struct rchunk_session *session, __be32 xid,
			      const struct rchunk_recv *recv);
void rchunk_requester_abort(struct rchunk_session *session);

#endif /* _RCHUNK_RPC_REQUESTER_H */
