/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_CONN_H
#define _RCHUNK_RPC_CONN_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <rdma/rchunk.h>

#include "cache.h"
#include "counters.h"
#include "log.h"
#include "rpc/client.h"
#include "rpc/dial.h"
#include "rpc/quiesce.h"

/*
 * How a consumer's task waits for a peer, which may take as long as it likes: that is no hung
 * task, and does not hold up a suspend. Like sunrpc's callers, the task may hold locks.
 */
#define RCHUNK_TASK_WAITING	(TASK_IDLE | TASK_FREEZABLE_UNSAFE)

/*
 * The consumer's handle. What belongs to one transport connection is in the
 * session beneath it; what is here can outlast that, and the device.
 *
 * Lock order: the listener's lock, a client record's, @lock, then the link's and the pool's.
 */
struct rchunk_conn {
	struct kref ref;
	u32 id;
	struct rchunk_params params;	/* with the defaults filled in */
	void *context;
	struct rchunk_peer *served;	/* the simple API's, which leaves @context alone */
	atomic_t next_xid;
	struct rchunk_counters __percpu *counters;
	struct rchunk_cache cache;	/* for structs */
	struct rchunk_cache bytes;	/* for messages, apart so that none shows a pointer */
	struct kobject *dir;
	u32 zero;			/* XDR padding that a device can be given */
	bool memalloc;

	struct rchunk_client *client;	/* of one that connects, or NULL */
	struct rchunk_listener *listener;	/* that accepted it, or NULL */
	struct list_head listener_entry;
	refcount_t place;		/* in max_conns: held by its callbacks, and its requests */

	struct completion closed;	/* the last callback has returned */
	struct workqueue_struct *callback_wq;	/* the client's or the listener's */
	struct work_struct callback_work;
	bool more_notes;		/* for that work alone: another follows the one that runs */
	struct work_struct free_work;

	spinlock_t lock;		/* all below, and the session's two halves */
	struct rchunk_session *session;	/* or NULL, between connections and at the end */
	struct rchunk_dialer dialer;
	struct rchunk_conn_info info;	/* the part that needs no live session */
	bool announced;			/* the consumer has been given the handle */
	bool closing;			/* there will be no further session */
	bool draining;			/* it takes no more requests */
	struct list_head queue;		/* calls not yet sent, unencoded */
	u32 nr_queued;
	u32 nr_slots;			/* sent calls whose memory is not yet free */
	bool wants_space;
	struct list_head notes;		/* callbacks that are due */
	unsigned long events;
	struct delayed_work timer;	/* expiry.c */
	unsigned long timer_due;
	bool timer_armed;
	struct rb_root_cached call_timers;
	u64 last_abandoned;		/* numbers the calls that ended ahead of their replies */
	struct rchunk_losses losses;
};

struct rchunk_conn *rchunk_conn_alloc(const struct rchunk_params *params,
				      struct rchunk_client *client,
				      struct rchunk_listener *listener);
void rchunk_conn_notify(struct rchunk_conn *conn, struct rchunk_note *note, bool at_once);
void rchunk_conn_defer(struct rchunk_conn *conn, struct rchunk_note *note);
void rchunk_conn_event(struct rchunk_conn *conn, enum rchunk_event event);
void rchunk_conn_lost(struct rchunk_conn *conn, int error);
int rchunk_conn_refuse(struct rchunk_conn *conn, int err);

/* Will it connect again if it is lost? */
static inline bool rchunk_conn_persists(struct rchunk_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	return conn->params.flags & RCHUNK_CONN_RECONNECT && conn->announced && !conn->closing;
}

/* Is the caller a callback that another will follow at once? */
static inline bool rchunk_conn_in_batch(struct rchunk_conn *conn)
{
	return READ_ONCE(conn->more_notes) && current_work() == &conn->callback_work;
}

static inline void rchunk_conn_count(struct rchunk_conn *conn, enum rchunk_counter counter)
{
	rchunk_count(conn->counters, counter, 1);
}

#define rchunk_conn_warn(conn, ...)	rchunk_warn((conn)->id, __VA_ARGS__)

#endif /* _RCHUNK_RPC_CONN_H */
