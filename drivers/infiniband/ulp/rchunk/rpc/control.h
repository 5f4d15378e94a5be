/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_CONTROL_H
#define _RCHUNK_RPC_CONTROL_H

#include <linux/workqueue.h>

struct rchunk_recv;
struct rchunk_session;

/* One for the peer's query, and one for its answer to this end's. */
#define RCHUNK_CONTROL_RECEIVES	2

/* Under the connection's lock. Queries are numbered from 1. */
struct rchunk_control {
	u64 wanted;			/* the last query that somebody has asked for */
	u64 sent;
	u64 answered;
	unsigned long wanted_at;	/* when the first unanswered one was asked for */
	bool answer_due;
	u32 peer_demand;		/* in the query that is to be answered */

	u32 pauses;			/* of this end's slots, those that want the peer paused */
	bool paused;			/* the peer wants that of this end... */
	unsigned long paused_at;	/* ...and was told then that it is, or 0 */

	struct delayed_work widen;	/* asks for credits */
	unsigned long widen_delay;
	u32 demand;			/* for the next query to carry */
	u64 demand_query;		/* the last that carried any */
	u32 peer_limit;			/* the most credits that the peer will grant */
};

void rchunk_control_init(struct rchunk_control *control);
void rchunk_control_stop(struct rchunk_control *control);
u64 rchunk_control_query(struct rchunk_session *session);
u64 rchunk_control_pause_peer(struct rchunk_session *session);
void rchunk_control_unpause_peer(struct rchunk_session *session);
void rchunk_control_want_credits(struct rchunk_session *session);
void rchunk_control_resume(struct rchunk_session *session);
bool rchunk_control_receive(struct rchunk_session *session, struct rchunk_recv *recv);

static inline bool rchunk_control_awaits_answer(const struct rchunk_control *control)
{
	return control->answered != control->wanted;
}

#endif /* _RCHUNK_RPC_CONTROL_H */
