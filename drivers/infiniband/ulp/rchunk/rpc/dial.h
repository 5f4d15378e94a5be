/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_DIAL_H
#define _RCHUNK_RPC_DIAL_H

#include <linux/completion.h>
#include <linux/socket.h>
#include <linux/workqueue.h>

struct rchunk_conn;
struct rchunk_session;

/* Of a connection that rchunk_connect() made. */
struct rchunk_dialer {
	struct sockaddr_storage peer;
	struct sockaddr_storage source;
	struct completion settled;	/* it has connected once, or never will */
	struct delayed_work work;

	/* Under the connection's lock. */
	struct rchunk_session *attempt;
	unsigned long due;		/* to give that up, or else to start one */
	unsigned long deadline;		/* of the attempt, and of those that take its place... */
	bool stale;			/* ...because the peer said that it was stale */
	u32 wait_ms;			/* the last before an attempt, or 0 */
	bool up;
	unsigned long up_since;
};

bool rchunk_dial_adopt(struct rchunk_session *session);
void rchunk_dial_succeeded(struct rchunk_conn *conn);
void rchunk_dial_later(struct rchunk_conn *conn);
void rchunk_dial_abandon(struct rchunk_conn *conn, int error);
void rchunk_dial_failed(struct rchunk_conn *conn, int error);
void rchunk_dial_finish(struct rchunk_conn *conn);

#endif /* _RCHUNK_RPC_DIAL_H */
