/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_SESSION_H
#define _RCHUNK_RPC_SESSION_H

#include "conn/link.h"
#include "rpc/client_record.h"
#include "rpc/conn.h"
#include "rpc/control.h"
#include "rpc/credits.h"
#include "rpc/probe.h"
#include "rpc/requester.h"
#include "rpc/responder.h"
#include "wire/private_data.h"

/*
 * RPC over one link: what was negotiated, the MRs, and the two halves. It lives
 * as long as the link's memory does.
 *
 * Outside completion handlers, the pool and the link's buffers may be used only
 * between rchunk_session_enter() and rchunk_session_leave(). Teardown waits for that.
 */
struct rchunk_session {
	struct rchunk_link link;
	struct rchunk_conn *conn;
	struct rchunk_pool *pool;
	struct rchunk_terms terms;
	bool identified;		/* the peer is rchunk, and said who it is in @peer */
	struct rchunk_identity peer;
	struct rchunk_client_record *record;	/* of such a peer, at the listening end */
	u8 private_data[RCHUNK_PRIVATE_DATA_SIZE + RCHUNK_IDENTITY_SIZE];
	struct work_struct work;	/* goes on with what had to wait */
	struct delayed_work retry;	/* kicks that when memory was short */
	wait_queue_head_t idle;

	/* Under the connection's lock. */
	bool open;
	u32 users;
	struct rchunk_credits credits;
	struct rchunk_requester requester;
	struct rchunk_responder responder;
	struct rchunk_probe probe;
	struct rchunk_control control;
};

struct rchunk_session *rchunk_session_create(struct rchunk_conn *conn,
					     const struct rchunk_identity *client);
void rchunk_session_kick(struct rchunk_session *session);
void rchunk_session_retry(struct rchunk_session *session);
bool __rchunk_session_await_memory(struct rchunk_session *session, bool alone,
				   unsigned long *since);

static inline struct rchunk_session *rchunk_session_of(struct rchunk_link *link)
{
	return container_of(link, struct rchunk_session, link);
}

static inline bool rchunk_session_is_open(struct rchunk_session *session)
{
	lockdep_assert_held(&session->conn->lock);

	return session->open && !rchunk_link_failed(&session->link);
}

/* The session that can carry calls now, or NULL. */
static inline struct rchunk_session *rchunk_open_session(struct rchunk_conn *conn)
{
	return conn->session && rchunk_session_is_open(conn->session) ? conn->session : NULL;
}

static inline void rchunk_session_enter(struct rchunk_session *session)
{
	lockdep_assert_held(&session->conn->lock);

	session->users++;
}

/* The session may be gone as soon as the lock is dropped. */
static inline void rchunk_session_leave(struct rchunk_session *session)
{
	lockdep_assert_held(&session->conn->lock);

	if (!--session->users && !session->open)
		wake_up(&session->idle);
}

/* If this is false, work that needs MRs is left to the session's worker. */
static inline bool rchunk_session_may_register(const struct rchunk_session *session, gfp_t gfp)
{
	return session->link.limits.atomic_register || gfpflags_allow_blocking(gfp);
}

/* Errors that mean "not now": the work keeps its place, and the session's worker retries. */
static inline bool rchunk_is_shortage(int err)
{
	return err == -EAGAIN || err == -ENOMEM;
}

/*
 * The worker's attempt at the head of a queue gave @err. Returns true if that was for want
 * of memory, and the work is to keep its place until a timer brings the worker back. Memory
 * comes back as other work ends, so only work that is @alone ever fails, after the stall
 * limit. *@since is the queue's, and is 0 while it has no such trouble.
 */
static inline bool rchunk_session_await_memory(struct rchunk_session *session, int err, bool alone,
					       unsigned long *since)
{
	if (unlikely(err == -ENOMEM) && __rchunk_session_await_memory(session, alone, since))
		return true;
	*since = 0;
	return false;
}

#endif /* _RCHUNK_RPC_SESSION_H */
