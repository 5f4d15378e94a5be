// SPDX-License-Identifier: GPL-2.0-only
/*
 * Flow control: RFC 8166, section 3.3.1. A Receive is posted before anything is
 * sent that lets the peer use it. Both sides start small and double with demand,
 * because each credit costs the responder a buffer.
 */

#include "rpc/session.h"

#define RCHUNK_FIRST_CREDITS	16U

/* The device may have given the link fewer Receives than it asked for. */
static u32 rchunk_credits_spare(const struct rchunk_session *session)
{
	if (session->identified)
		return RCHUNK_CONTROL_RECEIVES;
	if (session->link.passive)
		return 0;
	return min(RCHUNK_STRAY_RECEIVES, session->link.config.recv_wrs / 2);
}

static u32 rchunk_credits_reverse_limit(const struct rchunk_session *session)
{
	const struct rchunk_params *params = &session->conn->params;
	u32 receives = session->link.config.recv_wrs - rchunk_credits_spare(session);

	return min(params->reverse_credits, receives - min(params->credits, receives / 2));
}

void rchunk_credits_init(struct rchunk_session *session)
{
	const struct rchunk_params *params = &session->conn->params;
	struct rchunk_credits *credits = &session->credits;
	u32 reverse = rchunk_credits_reverse_limit(session);
	u32 spare = rchunk_credits_spare(session);
	u32 room = session->link.config.recv_wrs - spare - reverse;

	spin_lock_bh(&session->conn->lock);
	credits->spare = spare;
	if (session->link.passive) {
		credits->grant_limit = min(params->credits, room);
	} else {
		credits->keeps_one = params->probe_ms;
		credits->call_limit = min(params->credits + credits->keeps_one, room);
		credits->grant_limit = reverse;
	}
	credits->asked = min(credits->call_limit, RCHUNK_FIRST_CREDITS);
	credits->grant = min(credits->grant_limit,
			     session->link.shares_recvq ? 1 : RCHUNK_FIRST_CREDITS);

	/* Section 3.3.3: one call until the first reply. */
	credits->granted = 1;
	spin_unlock_bh(&session->conn->lock);
}

/* On a shared queue, replies to reverse calls need a share of their own. */
static int rchunk_credits_open_reverse(struct rchunk_session *session)
{
	struct rchunk_credits *credits = &session->credits;
	u32 limit = rchunk_credits_reverse_limit(session);
	struct rchunk_link *link = &session->link;
	u32 share = link->member.share;

	if (credits->call_limit)
		return 0;
	if (link->shares_recvq)
		limit = rchunk_recvq_share(link, share + limit) - share;
	credits->call_limit = limit;
	credits->asked = min(limit, RCHUNK_FIRST_CREDITS);
	if (!limit)
		return -ENOBUFS;
	rchunk_conn_event(session->conn, RCHUNK_EVENT_CREDITS);
	return 0;
}

int rchunk_conn_enable_reverse(struct rchunk_conn *conn)
{
	struct rchunk_session *session;
	int err;

	if (!conn->listener || !conn->params.reverse_credits)
		return -EINVAL;

	spin_lock_bh(&conn->lock);
	session = rchunk_open_session(conn);
	err = session ? rchunk_credits_open_reverse(session) : -ENOTCONN;
	spin_unlock_bh(&conn->lock);
	return err;
}
EXPORT_SYMBOL_GPL(rchunk_conn_enable_reverse);

/* Post the Receives that are owed. Returns false if there were too few buffers. */
bool rchunk_credits_refill(struct rchunk_session *session)
{
	u32 wanted = rchunk_credits_receives(&session->credits);

	lockdep_assert_held(&session->conn->lock);

	return rchunk_recvq_fill(&session->link, wanted) >= wanted;
}

/* The credit value for a call. */
u32 rchunk_credits_ask(struct rchunk_session *session)
{
	struct rchunk_credits *credits = &session->credits;
	u32 demand = credits->calls + session->conn->nr_queued + credits->keeps_one;
	u32 window = rchunk_credits_window(credits);

	lockdep_assert_held(&session->conn->lock);

	if (demand >= credits->asked && credits->asked < credits->call_limit) {
		credits->asked = min_t(u32, roundup_pow_of_two(demand + 1), credits->call_limit);
		if (rchunk_credits_window(credits) != window)
			rchunk_conn_event(session->conn, RCHUNK_EVENT_CREDITS);
	}
	return credits->asked;
}

/* A reply has come. A grant of 0 is forbidden, and taken as 1 so that calls go on. */
void rchunk_credits_replied(struct rchunk_session *session, u32 granted)
{
	struct rchunk_credits *credits = &session->credits;
	u32 window = rchunk_credits_window(credits);

	lockdep_assert_held(&session->conn->lock);

	credits->calls--;
	credits->granted = max(granted, 1U);
	if (rchunk_credits_window(credits) != window)
		rchunk_conn_event(session->conn, RCHUNK_EVENT_CREDITS);
}

/*
 * Linux's client overruns a little after a timeout, so only a flood ends the connection.
 * On a shared queue the overrun has taken a spare Receive, and the next would be another's.
 */
static void rchunk_credits_overrun(struct rchunk_session *session)
{
	rchunk_conn_count(session->conn, RCHUNK_COUNT_OVERRUNS);
	rchunk_conn_warn(session->conn, "the peer overran its %u credits", session->credits.grant);
	if (session->link.shares_recvq || session->credits.requests > session->link.config.recv_wrs)
		rchunk_link_fail(&session->link, -EPROTO);
}

/*
 * A call has come. Asking is not enough to be granted more, since Linux always
 * asks for its maximum. The peer must also be using half of what it has or, as a
 * quick service over a long link never sees that, have used it four times over.
 */
void rchunk_credits_requested(struct rchunk_session *session, u32 asked)
{
	struct rchunk_credits *credits = &session->credits;

	lockdep_assert_held(&session->conn->lock);

	if (unlikely(++credits->requests > credits->grant))
		rchunk_credits_overrun(session);
	credits->wished = min(asked, credits->grant_limit);
	if (session->link.shares_recvq || credits->wished <= credits->grant)
		return;

	/* Only answered calls count, or a flood could raise the grant that bounds it. */
	if (credits->served >= (credits->requests > credits->grant / 2 ? 1 : 4 * credits->grant)) {
		credits->grant = min(2 * credits->grant, credits->grant_limit);
		credits->served = 0;
	}
}

/*
 * On a shared queue the grant follows the requests in hand, so that it shrinks as
 * a burst ends. A promise stands, so each reply can take back only its own credit.
 * The margin is this request's, one to grow by, and one that the peer may keep.
 */
static u32 rchunk_credits_shared_goal(const struct rchunk_credits *credits)
{
	u32 others = credits->requests;

	return max3(min(others + others / 4 + 3, credits->wished), credits->grant - 1, 1U);
}

/* The Receives to have ready for a reply. */
u32 rchunk_credits_reply_receives(struct rchunk_session *session)
{
	struct rchunk_credits after = session->credits;

	lockdep_assert_held(&session->conn->lock);

	after.requests--;
	if (session->link.shares_recvq)
		after.grant = max(after.grant, rchunk_credits_shared_goal(&after));
	return rchunk_credits_receives(&after);
}

/* Change the link's share of a shared queue to suit @grant. Returns the grant that fits. */
static u32 rchunk_credits_share(struct rchunk_session *session, u32 grant)
{
	u32 others = session->credits.call_limit + session->credits.spare;

	return rchunk_recvq_share(&session->link, grant + others) - others;
}

/* Post the Receives for @credits. Returns as much of its grant as they can back. */
static u32 rchunk_credits_back(struct rchunk_link *link, const struct rchunk_credits *credits)
{
	u32 posted = rchunk_recvq_fill(link, rchunk_credits_receives(credits));

	posted -= min(posted, credits->spare + credits->calls);
	return min(credits->grant, posted + credits->requests);
}

/*
 * Count a request as answered, and return the credit value for its reply, which
 * must be queued before the lock is dropped. That is less than the grant if
 * buffers are short. If it would be 0, nothing is counted and the reply must wait.
 * A peer may ignore the value in an error, so that takes nothing back.
 */
u32 rchunk_credits_grant(struct rchunk_session *session, bool is_error)
{
	struct rchunk_credits *credits = &session->credits, after = *credits;
	struct rchunk_link *link = &session->link;
	u32 backed;

	lockdep_assert_held(&session->conn->lock);

	after.requests--;
	if (link->shares_recvq && !is_error)
		after.grant = rchunk_credits_share(session, rchunk_credits_shared_goal(&after));

	backed = rchunk_credits_back(link, &after);
	if (!backed)
		return 0;

	/* @backed misses a call that has used its Receive and is not yet counted. */
	if (link->shares_recvq && !is_error)
		after.grant = max(backed, credits->grant - 1);
	if (after.served < U32_MAX)
		after.served++;
	*credits = after;
	return backed;
}

/*
 * The credit value for the answer to a query, which must be queued before the lock is
 * dropped. The grant doubles if the peer uses half of it and has calls for more, as far as
 * buffers allow.
 */
u32 rchunk_credits_offer(struct rchunk_session *session, u32 demand)
{
	struct rchunk_credits *credits = &session->credits, after = *credits;
	struct rchunk_link *link = &session->link;
	u32 backed;

	lockdep_assert_held(&session->conn->lock);

	if (!demand || !credits->grant_limit)
		return 0;
	if (demand > credits->grant && credits->requests >= credits->grant / 2)
		after.grant = min(2 * credits->grant, credits->grant_limit);
	if (link->shares_recvq)
		after.grant = rchunk_credits_share(session, after.grant);

	rchunk_recvq_stock(link, rchunk_credits_receives(&after), GFP_NOWAIT);
	backed = rchunk_credits_back(link, &after);
	credits->grant = max(credits->grant, backed);
	return backed;
}

/* The answer to a query has come, which takes no credit back. Returns true if it gave any. */
bool rchunk_credits_offered(struct rchunk_session *session, u32 granted)
{
	struct rchunk_credits *credits = &session->credits;
	u32 window = rchunk_credits_window(credits);

	lockdep_assert_held(&session->conn->lock);

	if (granted <= credits->granted)
		return false;
	credits->granted = granted;
	if (rchunk_credits_window(credits) != window)
		rchunk_conn_event(session->conn, RCHUNK_EVENT_CREDITS);
	return true;
}
