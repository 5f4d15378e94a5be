/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_PROBE_H
#define _RCHUNK_RPC_PROBE_H

#include "conn/link.h"

struct rchunk_session;

struct rchunk_probe {
	struct delayed_work timer;
	unsigned long heard;		/* when the peer last showed a sign of life */
	bool pinging;
	struct rchunk_ping ping;

	/* Under the connection's lock. */
	struct rchunk_slot *slot;	/* of a NULL call that awaits its reply */
	bool limited;			/* the stall limit runs for that call... */
	unsigned long called;		/* ...since then */
};

void rchunk_probe_init(struct rchunk_session *session);
void rchunk_probe_start(struct rchunk_session *session);
void rchunk_probe_suspect(struct rchunk_probe *probe);
void rchunk_probe_stop(struct rchunk_session *session);

static inline void rchunk_probe_heard(struct rchunk_probe *probe)
{
	WRITE_ONCE(probe->heard, jiffies);
}

#endif /* _RCHUNK_RPC_PROBE_H */
