/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_CREDITS_H
#define _RCHUNK_RPC_CREDITS_H

#include <linux/minmax.h>
#include <linux/types.h>

struct rchunk_session;

/* Spare Receives for a peer that sends stray or doubled replies. iWARP has no RNR. */
#define RCHUNK_STRAY_RECEIVES	7U

/* Under the connection's lock. A limit of 0 turns that half off. */
struct rchunk_credits {
	/* This end's calls. */
	u32 call_limit;
	u32 asked;			/* of the peer */
	u32 granted;			/* by the peer */
	u32 calls;			/* that hold a credit */
	bool keeps_one;			/* for probes: RFC 8267, section 6.7.2 */

	/* The peer's calls. */
	u32 grant_limit;
	u32 grant;			/* what the peer has been, or is being, promised */
	u32 wished;			/* by the peer, within the limit */
	u32 requests;			/* not answered yet */
	u32 served;			/* since @grant last grew */

	u32 spare;			/* Receives for messages that no credit covers */
};

static inline u32 rchunk_credits_total(const struct rchunk_credits *credits)
{
	return min(credits->asked, credits->granted);
}

/* What the consumer's calls may use. */
static inline u32 rchunk_credits_window(const struct rchunk_credits *credits)
{
	u32 total = rchunk_credits_total(credits);

	return total - (credits->keeps_one && total > 1);
}

static inline bool rchunk_credits_available(const struct rchunk_credits *credits)
{
	return credits->calls < rchunk_credits_window(credits);
}

/* The Receives that must be posted: one for each message that the peer may send, and spares. */
static inline u32 rchunk_credits_receives(const struct rchunk_credits *credits)
{
	return credits->spare + credits->calls + credits->grant -
	       min(credits->requests, credits->grant);
}

void rchunk_credits_init(struct rchunk_session *session);
bool rchunk_credits_refill(struct rchunk_session *session);
u32 rchunk_credits_ask(struct rchunk_session *session);
void rchunk_credits_replied(struct rchunk_session *session, u32 granted);
void rchunk_credits_requested(struct rchunk_session *session, u32 asked);
u32 rchunk_credits_reply_receives(struct rchunk_session *session);
u32 rchunk_credits_grant(struct rchunk_session *session, bool is_error);
u32 rchunk_credits_offer(struct rchunk_session *session, u32 demand);
bool rchunk_credits_offered(struct rchunk_session *session, u32 granted);

#endif /* _RCHUNK_RPC_CREDITS_H */
