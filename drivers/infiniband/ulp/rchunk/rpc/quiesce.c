// SPDX-License-Identifier: GPL-2.0-only
/*
 * No late copy: the client's half. A call that ended here without a reply is finished at
 * the peer once its reply has come after all or, if its connection was lost, once the same
 * server says that it holds no request of any earlier connection.
 *
 * The server says so only when it is asked, and so rchunk_conn_quiesce() polls.
 */

#include <linux/freezer.h>
#include <linux/sched/signal.h>

#include "rpc/call.h"
#include "rpc/params.h"

#define RCHUNK_QUIESCE_MAX_PAUSE	(HZ / 10)

/* Where one caller of rchunk_conn_quiesce() has got to. */
struct rchunk_quiescer {
	u64 abandoned;			/* the last abandoned call that it waits for */
	u64 losses;			/* the last loss; U64_MAX until those calls are gone */
};

static void rchunk_losses_settle(struct rchunk_losses *losses, int error)
{
	if (error && losses->settled != losses->count && losses->error != -EOPNOTSUPP)
		losses->error = error;
	losses->settled = losses->count;
}

/* The session has been fenced with calls unanswered. */
void rchunk_quiesce_lost(struct rchunk_session *session)
{
	struct rchunk_losses *losses = &session->conn->losses;

	lockdep_assert_held(&session->conn->lock);

	losses->count++;
	memcpy(losses->server, session->peer.id, sizeof(losses->server));
	if (!session->identified)
		rchunk_losses_settle(losses, -EOPNOTSUPP);
}

/* A session has opened. Only the server that had the lost calls can speak for them. */
void rchunk_quiesce_opened(struct rchunk_session *session)
{
	struct rchunk_losses *losses = &session->conn->losses;

	lockdep_assert_held(&session->conn->lock);

	if (!session->identified || memcmp(losses->server, session->peer.id, RCHUNK_ID_SIZE))
		rchunk_losses_settle(losses, -ESTALE);
}

/* The server holds no request of an earlier connection. */
void rchunk_quiesce_confirmed(struct rchunk_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	rchunk_losses_settle(&conn->losses, 0);
}

/* Returns rchunk_conn_quiesce()'s result, or -EINPROGRESS. */
static int rchunk_quiesce_poll(struct rchunk_conn *conn, struct rchunk_quiescer *quiescer)
{
	struct rchunk_session *session = rchunk_open_session(conn);
	struct rchunk_losses *losses = &conn->losses;

	/* A fence that is under way turns abandoned calls into a loss. */
	if (quiescer->losses == U64_MAX) {
		if (conn->session != session ||
		    (session && rchunk_oldest_abandoned(session) <= quiescer->abandoned))
			return -EINPROGRESS;
		quiescer->losses = losses->count;
	}

	if (losses->settled < quiescer->losses) {
		if (session)
			rchunk_control_query(session);
		return conn->closing ? -ENOTCONN : -EINPROGRESS;
	}
	return losses->error;
}

int rchunk_conn_quiesce(struct rchunk_conn *conn, u32 timeout_ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(timeout_ms);
	struct rchunk_quiescer quiescer = { .losses = U64_MAX };
	long pause = 1;
	int err;

	might_sleep();
	if (timeout_ms > RCHUNK_MAX_TIMEOUT_MS)
		return rchunk_conn_refuse(conn, -EINVAL);

	spin_lock_bh(&conn->lock);
	quiescer.abandoned = conn->last_abandoned;
	while ((err = rchunk_quiesce_poll(conn, &quiescer)) == -EINPROGRESS) {
		spin_unlock_bh(&conn->lock);
		if (timeout_ms && time_after(jiffies, deadline))
			return -ETIMEDOUT;
		if (fatal_signal_pending(current))
			return -EINTR;

		/*
		 * The cgroup freezer asks only once, and may have found this task awake.
		 * try_to_freeze() would object to the caller's locks.
		 */
		if (freezing(current))
			__refrigerator(false);
		set_current_state(RCHUNK_TASK_WAITING | TASK_WAKEKILL);
		schedule_timeout(pause);
		pause = min_t(long, 2 * pause, RCHUNK_QUIESCE_MAX_PAUSE);
		spin_lock_bh(&conn->lock);
	}
	spin_unlock_bh(&conn->lock);
	return err;
}
EXPORT_SYMBOL_GPL(rchunk_conn_quiesce);
