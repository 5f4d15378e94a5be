// SPDX-License-Identifier: GPL-2.0-only
/* What consumers and operators can read of a connection or a listener. */

#include "rpc/listener.h"
#include "rpc/session.h"
#include "rpc/status.h"
#include "sysfs.h"

void rchunk_conn_query(struct rchunk_conn *conn, struct rchunk_conn_info *info)
{
	struct rchunk_session *session;

	spin_lock_bh(&conn->lock);
	*info = conn->info;
	info->calls_queued = conn->nr_queued;
	session = conn->session;
	if (session) {
		info->connected = rchunk_session_is_open(session);
		info->error = READ_ONCE(session->link.error);
		info->credits = rchunk_credits_window(&session->credits);
		info->calls_in_flight = session->credits.calls;
		info->calls_abandoned = session->requester.nr_abandoned;
		info->grant = session->credits.grant;
		info->requests_held = session->credits.requests;
	}
	if (session && session->pool) {
		info->shares_receives = session->link.shares_recvq;
		info->receive_bytes = rchunk_recvq_bytes(session->link.recvq);
		rchunk_pool_query(session->pool, &info->pool);
	}
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(rchunk_conn_query);

u64 rchunk_conn_counter(struct rchunk_conn *conn, enum rchunk_counter counter)
{
	u64 sum = 0;
	int cpu;

	if ((unsigned int)counter >= RCHUNK_NR_COUNTERS)
		return 0;
	for_each_possible_cpu(cpu)
		sum += per_cpu_ptr(conn->counters, cpu)->values[counter];
	if (counter == RCHUNK_COUNT_ALLOCATIONS)
		sum += rchunk_cache_allocations(&conn->cache) +
		       rchunk_cache_allocations(&conn->bytes);
	return sum;
}
EXPORT_SYMBOL_GPL(rchunk_conn_counter);

static ssize_t rchunk_show_counter(void *conn, unsigned long counter, char *page)
{
	return sysfs_emit(page, "%llu\n", rchunk_conn_counter(conn, counter));
}

static const char *rchunk_conn_state_name(struct rchunk_conn *conn)
{
	struct rchunk_link *link = conn->session ? &conn->session->link : NULL;

	if (link && !rchunk_link_failed(link))
		return READ_ONCE(link->state) == RCHUNK_LINK_CONNECTED ? "connected" : "connecting";
	if (rchunk_conn_persists(conn))
		return "reconnecting";
	return link ? "closing" : "closed";
}

static ssize_t rchunk_show_state(void *owner, unsigned long unused, char *page)
{
	struct rchunk_conn *conn = owner;
	const char *state;

	spin_lock_bh(&conn->lock);
	state = rchunk_conn_state_name(conn);
	spin_unlock_bh(&conn->lock);
	return sysfs_emit(page, "%s\n", state);
}

static ssize_t rchunk_emit_address(char *page, const struct sockaddr_storage *addr)
{
	return addr->ss_family ? sysfs_emit(page, "%pISpc\n", addr) : sysfs_emit(page, "\n");
}

#define RCHUNK_INFO(field)	offsetof(struct rchunk_conn_info, field)

static ssize_t rchunk_show_info(void *conn, unsigned long offset, char *page)
{
	struct rchunk_conn_info info;
	const void *field = (void *)&info + offset;

	rchunk_conn_query(conn, &info);
	switch (offset) {
	case RCHUNK_INFO(device):
		return sysfs_emit(page, "%s\n", info.device);
	case RCHUNK_INFO(local):
	case RCHUNK_INFO(peer):
		return rchunk_emit_address(page, field);
	case RCHUNK_INFO(error):
		return sysfs_emit(page, "%d\n", info.error);
	case RCHUNK_INFO(remote_invalidate):
	case RCHUNK_INFO(shares_receives):
	case RCHUNK_INFO(identified):
		return sysfs_emit(page, "%d\n", *(const bool *)field);
	default:
		return sysfs_emit(page, "%u\n", *(const u32 *)field);
	}
}

#define RCHUNK_INFO_ATTR(field)	RCHUNK_ATTR(#field, rchunk_show_info, RCHUNK_INFO(field))

static const struct rchunk_attr rchunk_conn_attrs[] = {
	RCHUNK_ATTR("state", rchunk_show_state, 0),
	RCHUNK_INFO_ATTR(error),
	RCHUNK_INFO_ATTR(device),
	RCHUNK_INFO_ATTR(local),
	RCHUNK_INFO_ATTR(peer),
	RCHUNK_INFO_ATTR(send_threshold),
	RCHUNK_INFO_ATTR(recv_threshold),
	RCHUNK_INFO_ATTR(remote_invalidate),
	RCHUNK_INFO_ATTR(identified),
	RCHUNK_INFO_ATTR(credits),
	RCHUNK_INFO_ATTR(calls_in_flight),
	RCHUNK_INFO_ATTR(calls_queued),
	RCHUNK_INFO_ATTR(calls_abandoned),
	RCHUNK_INFO_ATTR(grant),
	RCHUNK_INFO_ATTR(requests_held),
	RCHUNK_INFO_ATTR(shares_receives),
	RCHUNK_INFO_ATTR(receive_bytes),
	RCHUNK_ATTR("calls", rchunk_show_counter, RCHUNK_COUNT_CALLS),
	RCHUNK_ATTR("calls_inline", rchunk_show_counter, RCHUNK_COUNT_CALLS_INLINE),
	RCHUNK_ATTR("calls_read_chunk", rchunk_show_counter, RCHUNK_COUNT_CALLS_READ_CHUNK),
	RCHUNK_ATTR("calls_write_chunk", rchunk_show_counter, RCHUNK_COUNT_CALLS_WRITE_CHUNK),
	RCHUNK_ATTR("calls_long", rchunk_show_counter, RCHUNK_COUNT_CALLS_LONG),
	RCHUNK_ATTR("calls_reply_chunk", rchunk_show_counter, RCHUNK_COUNT_CALLS_REPLY_CHUNK),
	RCHUNK_ATTR("calls_failed", rchunk_show_counter, RCHUNK_COUNT_CALLS_FAILED),
	RCHUNK_ATTR("calls_repeated", rchunk_show_counter, RCHUNK_COUNT_CALLS_REPEATED),
	RCHUNK_ATTR("calls_aborted", rchunk_show_counter, RCHUNK_COUNT_CALLS_ABORTED),
	RCHUNK_ATTR("credit_waits", rchunk_show_counter, RCHUNK_COUNT_CREDIT_WAITS),
	RCHUNK_ATTR("requests_received", rchunk_show_counter, RCHUNK_COUNT_REQUESTS_RECEIVED),
	RCHUNK_ATTR("replies", rchunk_show_counter, RCHUNK_COUNT_REPLIES),
	RCHUNK_ATTR("replies_long", rchunk_show_counter, RCHUNK_COUNT_REPLIES_LONG),
	RCHUNK_ATTR("errors_sent", rchunk_show_counter, RCHUNK_COUNT_ERRORS_SENT),
	RCHUNK_ATTR("errors_received", rchunk_show_counter, RCHUNK_COUNT_ERRORS_RECEIVED),
	RCHUNK_ATTR("send_wrs", rchunk_show_counter, RCHUNK_COUNT_SEND_WRS),
	RCHUNK_ATTR("send_posts", rchunk_show_counter, RCHUNK_COUNT_SEND_POSTS),
	RCHUNK_ATTR("send_completions", rchunk_show_counter, RCHUNK_COUNT_SEND_COMPLETIONS),
	RCHUNK_ATTR("send_queue_full", rchunk_show_counter, RCHUNK_COUNT_SEND_QUEUE_FULL),
	RCHUNK_ATTR("recv_wrs", rchunk_show_counter, RCHUNK_COUNT_RECV_WRS),
	RCHUNK_ATTR("recv_posts", rchunk_show_counter, RCHUNK_COUNT_RECV_POSTS),
	RCHUNK_ATTR("bounces", rchunk_show_counter, RCHUNK_COUNT_BOUNCES),
	RCHUNK_ATTR("fetch_waits", rchunk_show_counter, RCHUNK_COUNT_FETCH_WAITS),
	RCHUNK_ATTR("allocations", rchunk_show_counter, RCHUNK_COUNT_ALLOCATIONS),
	RCHUNK_ATTR("refused", rchunk_show_counter, RCHUNK_COUNT_REFUSED),
	RCHUNK_ATTR("refused_too_large", rchunk_show_counter, RCHUNK_COUNT_REFUSED_TOO_LARGE),
	RCHUNK_ATTR("drops_short", rchunk_show_counter, RCHUNK_COUNT_DROPS_SHORT),
	RCHUNK_ATTR("drops_version", rchunk_show_counter, RCHUNK_COUNT_DROPS_VERSION),
	RCHUNK_ATTR("drops_header", rchunk_show_counter, RCHUNK_COUNT_DROPS_HEADER),
	RCHUNK_ATTR("drops_chunks", rchunk_show_counter, RCHUNK_COUNT_DROPS_CHUNKS),
	RCHUNK_ATTR("drops_segments", rchunk_show_counter, RCHUNK_COUNT_DROPS_SEGMENTS),
	RCHUNK_ATTR("drops_too_large", rchunk_show_counter, RCHUNK_COUNT_DROPS_TOO_LARGE),
	RCHUNK_ATTR("drops_unexpected", rchunk_show_counter, RCHUNK_COUNT_DROPS_UNEXPECTED),
	RCHUNK_ATTR("overruns", rchunk_show_counter, RCHUNK_COUNT_OVERRUNS),
	RCHUNK_ATTR("stalls", rchunk_show_counter, RCHUNK_COUNT_STALLS),
	RCHUNK_ATTR("probes", rchunk_show_counter, RCHUNK_COUNT_PROBES),
	RCHUNK_ATTR("reconnects", rchunk_show_counter, RCHUNK_COUNT_RECONNECTS),
	RCHUNK_ATTR("reconnects_failed", rchunk_show_counter, RCHUNK_COUNT_RECONNECTS_FAILED),
	RCHUNK_ATTR("bytes_sent", rchunk_show_counter, RCHUNK_COUNT_BYTES_SENT),
	RCHUNK_ATTR("bytes_received", rchunk_show_counter, RCHUNK_COUNT_BYTES_RECEIVED),
	RCHUNK_ATTR("calls_detached", rchunk_show_counter, RCHUNK_COUNT_CALLS_DETACHED),
	RCHUNK_ATTR("repeats_held", rchunk_show_counter, RCHUNK_COUNT_REPEATS_HELD),
	RCHUNK_ATTR("requests_unstarted", rchunk_show_counter, RCHUNK_COUNT_REQUESTS_UNSTARTED),
	RCHUNK_ATTR("credit_queries", rchunk_show_counter, RCHUNK_COUNT_CREDIT_QUERIES),
	RCHUNK_ATTR("memory_waits", rchunk_show_counter, RCHUNK_COUNT_MEMORY_WAITS),
	{}
};

/* The directory outlasts the session that made it. */
int rchunk_conn_sysfs_add(struct rchunk_conn *conn)
{
	struct kobject *dir;

	if (conn->dir)
		return 0;
	dir = rchunk_sysfs_add(rchunk_sysfs_class(RCHUNK_SYSFS_CONNECTIONS), rchunk_conn_attrs,
			       conn, "%u", conn->id);
	if (IS_ERR(dir))
		return PTR_ERR(dir);
	conn->dir = dir;
	return 0;
}

#define RCHUNK_LISTENER(field)	offsetof(struct rchunk_listener, field)

static ssize_t rchunk_show_listener(void *owner, unsigned long offset, char *page)
{
	struct rchunk_listener *listener = owner;

	switch (offset) {
	case RCHUNK_LISTENER(acceptor.addr):
		return rchunk_emit_address(page, &listener->acceptor.addr);
	case RCHUNK_LISTENER(acceptor.error):
		if (READ_ONCE(listener->acceptor.stopped))
			return sysfs_emit(page, "stopping\n");
		return sysfs_emit(page, "%s\n",
				  READ_ONCE(listener->acceptor.error) ? "waiting" : "listening");
	case RCHUNK_LISTENER(nr_conns):
		return sysfs_emit(page, "%u\n", READ_ONCE(listener->nr_conns));
	case RCHUNK_LISTENER(last_error):
		return sysfs_emit(page, "%d\n", READ_ONCE(listener->acceptor.error) ?:
						READ_ONCE(listener->last_error));
	default:
		return sysfs_emit(page, "%u\n", atomic_read(owner + offset));
	}
}

static const struct rchunk_attr rchunk_listener_attrs[] = {
	RCHUNK_ATTR("state", rchunk_show_listener, RCHUNK_LISTENER(acceptor.error)),
	RCHUNK_ATTR("address", rchunk_show_listener, RCHUNK_LISTENER(acceptor.addr)),
	RCHUNK_ATTR("connections", rchunk_show_listener, RCHUNK_LISTENER(nr_conns)),
	RCHUNK_ATTR("last_error", rchunk_show_listener, RCHUNK_LISTENER(last_error)),
	RCHUNK_ATTR("accepted", rchunk_show_listener, RCHUNK_LISTENER(accepted)),
	RCHUNK_ATTR("refused", rchunk_show_listener, RCHUNK_LISTENER(refused)),
	RCHUNK_ATTR("over_limit", rchunk_show_listener, RCHUNK_LISTENER(over_limit)),
	RCHUNK_ATTR("fetch_bytes_used", rchunk_show_listener, RCHUNK_LISTENER(budget.used)),
	{}
};

int rchunk_listener_sysfs_add(struct rchunk_listener *listener)
{
	struct kobject *dir = rchunk_sysfs_add(rchunk_sysfs_class(RCHUNK_SYSFS_LISTENERS),
					       rchunk_listener_attrs, listener, "%u", listener->id);

	if (IS_ERR(dir))
		return PTR_ERR(dir);
	listener->dir = dir;
	return 0;
}
