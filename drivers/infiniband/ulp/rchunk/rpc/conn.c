// SPDX-License-Identifier: GPL-2.0-only
/* The connection handle: its life, and the delivery of its callbacks. */

#include <linux/random.h>

#include "fault.h"
#include "rpc/call.h"
#include "rpc/listener.h"
#include "sysfs.h"
#include "workqueues.h"

static void rchunk_conn_free(struct work_struct *work)
{
	struct rchunk_conn *conn = container_of(work, struct rchunk_conn, free_work);

	rchunk_cache_destroy(&conn->cache);
	rchunk_cache_destroy(&conn->bytes);
	free_percpu(conn->counters);
	if (conn->listener)
		rchunk_listener_put(conn->listener);
	else
		rchunk_client_put(conn->client);
	kfree(conn);
}

static void rchunk_conn_release(struct kref *ref)
{
	queue_work(rchunk_free_wq, &container_of(ref, struct rchunk_conn, ref)->free_work);
}

struct rchunk_conn *rchunk_conn_get(struct rchunk_conn *conn)
{
	kref_get(&conn->ref);
	return conn;
}
EXPORT_SYMBOL_GPL(rchunk_conn_get);

void rchunk_conn_put(struct rchunk_conn *conn)
{
	kref_put(&conn->ref, rchunk_conn_release);
}
EXPORT_SYMBOL_GPL(rchunk_conn_put);

static void rchunk_conn_hide(struct rchunk_conn *conn)
{
	rchunk_sysfs_remove(xchg(&conn->dir, NULL));
}

/* A connection that a consumer made stays in sysfs, with its error, until it is closed. */
static void rchunk_conn_finish(struct rchunk_conn *conn)
{
	cancel_delayed_work_sync(&conn->timer);
	if (conn->listener) {
		rchunk_conn_hide(conn);
		rchunk_listener_detach(conn);
	} else {
		rchunk_dial_finish(conn);
	}
	complete_all(&conn->closed);
}

static void rchunk_conn_deliver(struct rchunk_conn *conn, unsigned long events)
{
	const struct rchunk_ops *ops = conn->params.ops;
	unsigned int event;

	/* In the order of the enum, where CLOSED must stay last. */
	if (READ_ONCE(conn->announced) && ops->event)
		for_each_set_bit(event, &events, RCHUNK_EVENT_CLOSED + 1)
			ops->event(conn, event);
	if (events & BIT(RCHUNK_EVENT_CLOSED))
		rchunk_conn_finish(conn);
}

/* What the callbacks send is posted together, by the last of them or after it. */
static void rchunk_conn_run_notes(struct rchunk_conn *conn, struct list_head *notes)
{
	bool several = notes->next != notes->prev;
	struct rchunk_note *note, *next;

	list_for_each_entry_safe(note, next, notes, entry) {
		list_del(&note->entry);
		WRITE_ONCE(conn->more_notes, !list_empty(notes));
		note->run(note);
		cond_resched();
	}
	if (!several)
		return;

	spin_lock_bh(&conn->lock);
	if (conn->session)
		rchunk_sendq_flush(&conn->session->link);
	spin_unlock_bh(&conn->lock);
}

/* Every note is queued before CLOSED is, so that event does come last. */
static void rchunk_conn_callback_work(struct work_struct *work)
{
	struct rchunk_conn *conn = container_of(work, struct rchunk_conn, callback_work);
	bool memalloc = READ_ONCE(conn->memalloc);
	unsigned int flags = memalloc ? memalloc_noreclaim_save() : 0;
	unsigned long events;
	LIST_HEAD(notes);

	spin_lock_bh(&conn->lock);
	list_splice_init(&conn->notes, &notes);
	events = conn->events;
	conn->events = 0;
	spin_unlock_bh(&conn->lock);

	rchunk_conn_run_notes(conn, &notes);
	if (memalloc)
		memalloc_noreclaim_restore(flags);
	rchunk_conn_deliver(conn, events);
	rchunk_conn_put(conn);
}

/* The work takes the lock before it puts, so the reference comes in time. */
static void rchunk_conn_wake(struct rchunk_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (queue_work(conn->callback_wq, &conn->callback_work))
		rchunk_conn_get(conn);
}

/* Have a note run in turn, in process context. */
void rchunk_conn_defer(struct rchunk_conn *conn, struct rchunk_note *note)
{
	list_add_tail(&note->entry, &conn->notes);
	rchunk_conn_wake(conn);
}

/* Run a note here, or defer it. No lock may be held. */
void rchunk_conn_notify(struct rchunk_conn *conn, struct rchunk_note *note, bool at_once)
{
	if (at_once) {
		note->run(note);
		return;
	}
	spin_lock_bh(&conn->lock);
	rchunk_conn_defer(conn, note);
	spin_unlock_bh(&conn->lock);
}

void rchunk_conn_event(struct rchunk_conn *conn, enum rchunk_event event)
{
	lockdep_assert_held(&conn->lock);

	if (event != RCHUNK_EVENT_CLOSED && !conn->params.ops->event)
		return;
	if (event == RCHUNK_EVENT_DISCONNECTED && conn->events & BIT(RCHUNK_EVENT_RECONNECTED))
		conn->events &= ~BIT(RCHUNK_EVENT_RECONNECTED);
	else
		conn->events |= BIT(event);
	rchunk_conn_wake(conn);
}

/* @params have been through rchunk_params_resolve(). One of the other two is NULL. */
struct rchunk_conn *rchunk_conn_alloc(const struct rchunk_params *params,
				      struct rchunk_client *client,
				      struct rchunk_listener *listener)
{
	struct rchunk_conn *conn = rchunk_fallible(kzalloc(sizeof(*conn), GFP_KERNEL), NULL);

	if (!conn)
		return NULL;
	conn->counters = rchunk_fallible(alloc_percpu(struct rchunk_counters), NULL);
	if (!conn->counters) {
		kfree(conn);
		return NULL;
	}

	kref_init(&conn->ref);
	conn->id = rchunk_sysfs_next_id(RCHUNK_SYSFS_CONNECTIONS);
	conn->info.id = conn->id;
	conn->params = *params;
	conn->context = params->context;
	conn->memalloc = params->flags & RCHUNK_CONN_MEMALLOC;
	conn->client = client ? rchunk_client_get(client) : NULL;
	conn->listener = listener ? rchunk_listener_get(listener) : NULL;
	conn->callback_wq = client ? client->callback_wq : listener->callback_wq;
	atomic_set(&conn->next_xid, get_random_u32());
	rchunk_cache_init(&conn->cache);
	rchunk_cache_init(&conn->bytes);
	spin_lock_init(&conn->lock);
	INIT_LIST_HEAD(&conn->queue);
	INIT_LIST_HEAD(&conn->notes);
	INIT_DELAYED_WORK(&conn->timer, rchunk_expiry_work);
	init_completion(&conn->closed);
	INIT_WORK(&conn->callback_work, rchunk_conn_callback_work);
	INIT_WORK(&conn->free_work, rchunk_conn_free);
	return conn;
}

/* Count and log a consumer's call, pull or reply that is refused with @err. */
int rchunk_conn_refuse(struct rchunk_conn *conn, int err)
{
	rchunk_conn_count(conn, RCHUNK_COUNT_REFUSED);
	if (err == -EMSGSIZE) {
		rchunk_conn_count(conn, RCHUNK_COUNT_REFUSED_TOO_LARGE);
		rchunk_conn_warn(conn, "a message is too large for max_payload or its chunks");
	}
	return err;
}

/* It has neither a session nor an attempt at one. */
void rchunk_conn_lost(struct rchunk_conn *conn, int error)
{
	lockdep_assert_held(&conn->lock);

	conn->info.error = error;
	if (rchunk_conn_persists(conn)) {
		rchunk_dial_later(conn);
		return;
	}
	conn->closing = true;
	rchunk_queue_prune(conn);
	rchunk_conn_event(conn, RCHUNK_EVENT_CLOSED);
}

void rchunk_disconnect(struct rchunk_conn *conn)
{
	spin_lock_bh(&conn->lock);
	if (!conn->closing) {
		conn->closing = true;
		if (conn->session) {
			rchunk_sendq_flush(&conn->session->link);
			rchunk_link_fail(&conn->session->link, -ESHUTDOWN);
		} else {
			rchunk_dial_abandon(conn, -ESHUTDOWN);
		}
	}
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(rchunk_disconnect);

void rchunk_conn_reset(struct rchunk_conn *conn)
{
	spin_lock_bh(&conn->lock);
	if (conn->session)
		rchunk_link_fail(&conn->session->link, -ECONNRESET);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(rchunk_conn_reset);

void rchunk_conn_set_memalloc(struct rchunk_conn *conn, bool memalloc)
{
	WRITE_ONCE(conn->memalloc, memalloc);
}
EXPORT_SYMBOL_GPL(rchunk_conn_set_memalloc);

void rchunk_close(struct rchunk_conn *conn)
{
	rchunk_disconnect(conn);

	/* From a callback the wait would never end. The handle leaks, but nothing hangs. */
	if (WARN_ON_ONCE(current_work() == &conn->callback_work))
		return;
	wait_for_completion(&conn->closed);

	/* Unloading the module waits only for the shared queues, so the work must put first. */
	flush_work(&conn->callback_work);
	rchunk_conn_hide(conn);
	rchunk_conn_put(conn);
}
EXPORT_SYMBOL_GPL(rchunk_close);

void *rchunk_conn_context(const struct rchunk_conn *conn)
{
	return READ_ONCE(conn->context);
}
EXPORT_SYMBOL_GPL(rchunk_conn_context);

void rchunk_conn_set_context(struct rchunk_conn *conn, void *context)
{
	WRITE_ONCE(conn->context, context);
}
EXPORT_SYMBOL_GPL(rchunk_conn_set_context);

__be32 rchunk_conn_next_xid(struct rchunk_conn *conn)
{
	return cpu_to_be32(atomic_inc_return_relaxed(&conn->next_xid));
}
EXPORT_SYMBOL_GPL(rchunk_conn_next_xid);
