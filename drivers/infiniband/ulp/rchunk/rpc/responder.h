/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_RESPONDER_H
#define _RCHUNK_RPC_RESPONDER_H

#include <rdma/rchunk.h>

#include "conn/link.h"
#include "rpc/budget.h"

struct rchunk_header;
struct rchunk_session;

/* Each kind waits apart: a fetch may be waiting for bytes that a reply will free. */
enum rchunk_op {
	RCHUNK_OP_REPLY,
	RCHUNK_OP_PULL,
	RCHUNK_OP_FETCH,
	RCHUNK_OPS
};

/* A place in the queue of a pool or a budget, which wakes the session's worker. */
struct rchunk_session_waiter {
	struct rchunk_waiter waiter;
	struct rchunk_session *session;
};

struct rchunk_lane {
	struct list_head waiting;
	struct rchunk_session_waiter mrs;
	unsigned long short_since;	/* see rchunk_session_await_memory() */
};

/* The lists are under the connection's lock. */
struct rchunk_responder {
	struct list_head requests;	/* all that have not been put */
	bool closed;			/* the link has, and the last put ends the responder */
	struct rchunk_lane lanes[RCHUNK_OPS];
	struct list_head posted;
	struct rchunk_budget budget;
	struct rchunk_session_waiter own_bytes;
	struct rchunk_session_waiter listener_bytes;
	bool drained;			/* the last reply has been queued... */
	struct rchunk_ping farewell;	/* ...and this follows it */

	/* Under the lock of the client's record. */
	struct list_head repeats_held;
	struct list_head repeats_released;
};

void rchunk_responder_init(struct rchunk_session *session);
u32 rchunk_responder_recv_size(const struct rchunk_session *session);
int rchunk_responder_receive(struct rchunk_session *session, const struct rchunk_header *header,
			     struct rchunk_recv *recv);
void rchunk_responder_refuse(struct rchunk_session *session, const struct rchunk_header *header,
			     struct rchunk_recv *recv, u32 errcode);
void rchunk_responder_resume(struct rchunk_session *session);
void rchunk_responder_check_drained(struct rchunk_session *session);
void rchunk_responder_abort(struct rchunk_session *session);
void rchunk_responder_closed(struct rchunk_session *session);

#endif /* _RCHUNK_RPC_RESPONDER_H */
