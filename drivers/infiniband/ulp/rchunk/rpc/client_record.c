// SPDX-License-Identifier: GPL-2.0-only
/*
 * No late copy: the server's half. An rchunk client names itself, its channel and a
 * generation each time that it connects, and all of this kernel's listeners share a record
 * for each such channel.
 *
 * rchunk_record_advance() runs before a new connection is accepted. It closes the
 * channel's last connection, whether or not that had noticed any trouble, and enters the
 * requests that the consumer has yet to put in the record. A request that arrives on the
 * new connection with one of their XIDs is a repeat. rchunk_record_hold_repeat() keeps it
 * from the consumer until rchunk_record_forget() has seen the last earlier copy go. No
 * other request waits, since an earlier copy may itself be waiting for one.
 */

#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/random.h>

#include "fault.h"
#include "rpc/request.h"

static DEFINE_SPINLOCK(rchunk_records_lock);
static DEFINE_HASHTABLE(rchunk_records, 10);

struct rchunk_identity rchunk_server_identity __ro_after_init;

void __init rchunk_records_init(void)
{
	get_random_bytes(rchunk_server_identity.id, sizeof(rchunk_server_identity.id));
}

/* Returns the channel's record with a reference, which is @fresh if it had none. */
static struct rchunk_client_record *rchunk_record_insert(struct rchunk_client_record *fresh)
{
	const struct rchunk_identity *identity = &fresh->identity;
	u32 hash = jhash(identity->id, sizeof(identity->id), identity->channel);
	struct rchunk_client_record *record;

	spin_lock_bh(&rchunk_records_lock);
	hash_for_each_possible(rchunk_records, record, entry, hash)
		if (!memcmp(record->identity.id, identity->id, sizeof(identity->id)) &&
		    record->identity.channel == identity->channel &&
		    kref_get_unless_zero(&record->ref))
			break;
	if (!record) {
		record = fresh;
		hash_add(rchunk_records, &record->entry, hash);
	}
	spin_unlock_bh(&rchunk_records_lock);
	return record;
}

static struct rchunk_client_record *rchunk_record_get(const struct rchunk_identity *identity)
{
	struct rchunk_client_record *fresh, *record;

	fresh = rchunk_fallible(kzalloc(sizeof(*fresh), GFP_KERNEL), NULL);
	if (!fresh)
		return NULL;
	kref_init(&fresh->ref);
	spin_lock_init(&fresh->lock);
	fresh->identity = *identity;
	fresh->identity.generation = 0;

	record = rchunk_record_insert(fresh);
	if (record != fresh)
		kfree(fresh);
	return record;
}

static void rchunk_record_release(struct kref *ref)
{
	struct rchunk_client_record *record = container_of(ref, struct rchunk_client_record, ref);

	spin_lock_bh(&rchunk_records_lock);
	hash_del(&record->entry);
	spin_unlock_bh(&rchunk_records_lock);
	kfree(record);
}

/* Process or atomic context. Takes NULL. */
void rchunk_record_put(struct rchunk_client_record *record)
{
	if (record)
		kref_put(&record->ref, rchunk_record_release);
}

static struct rchunk_incoming *rchunk_copy_of(const struct rb_node *node)
{
	return rb_entry(node, struct rchunk_incoming, copy_node);
}

static int rchunk_copy_cmp(const void *xid, const struct rb_node *node)
{
	return memcmp(xid, &rchunk_copy_of(node)->request.xid, sizeof(__be32));
}

static bool rchunk_copy_less(struct rb_node *a, const struct rb_node *b)
{
	return rchunk_copy_cmp(&rchunk_copy_of(a)->request.xid, b) < 0;
}

static bool rchunk_record_has_earlier(struct rchunk_client_record *record, __be32 xid)
{
	struct rb_node *node;

	rb_for_each(node, &xid, &record->copies, rchunk_copy_cmp)
		if (rchunk_copy_of(node)->copy == RCHUNK_COPY_EARLIER)
			return true;
	return false;
}

/* Once its link has failed, a session admits no request, and starts none that it holds. */
static void rchunk_record_supersede(struct rchunk_client_record *record)
{
	struct rchunk_session *session = record->session;
	struct rchunk_incoming *in;

	lockdep_assert_held(&record->lock);

	spin_lock(&session->conn->lock);
	if (rchunk_session_is_open(session))
		rchunk_conn_warn(session->conn, "closing, since its client has connected again");
	rchunk_link_fail(&session->link, -ECONNRESET);
	list_for_each_entry(in, &session->responder.requests, request_entry) {
		if (in->copy != RCHUNK_COPY_CURRENT)
			continue;
		in->copy = RCHUNK_COPY_EARLIER;
		rb_add(&in->copy_node, &record->copies, rchunk_copy_less);
		WRITE_ONCE(record->nr_earlier, record->nr_earlier + 1);
	}
	spin_unlock(&session->conn->lock);
	record->session = NULL;
}

/*
 * A client asks to connect. Returns its record for rchunk_record_put(), or ERR_PTR() of
 * -ENOMEM, or of -ESTALE if the client has made a later attempt since. Sleeps.
 */
struct rchunk_client_record *rchunk_record_advance(const struct rchunk_identity *identity)
{
	struct rchunk_client_record *record = rchunk_record_get(identity);
	bool later;

	if (!record)
		return ERR_PTR(-ENOMEM);

	spin_lock_bh(&record->lock);
	later = identity->generation > record->identity.generation;
	if (later) {
		record->identity.generation = identity->generation;
		if (record->session)
			rchunk_record_supersede(record);
	}
	spin_unlock_bh(&record->lock);
	if (later)
		return record;

	rchunk_record_put(record);
	return ERR_PTR(-ESTALE);
}

/* Give the attempt its session, which closes if another listener has had a later attempt. */
void rchunk_record_attach(struct rchunk_client_record *record, struct rchunk_session *session)
{
	kref_get(&record->ref);
	WRITE_ONCE(session->record, record);

	spin_lock_bh(&record->lock);
	WRITE_ONCE(record->nr_sessions, record->nr_sessions + 1);
	if (record->identity.generation == session->peer.generation)
		record->session = session;
	else
		rchunk_link_fail(&session->link, -ECONNRESET);
	spin_unlock_bh(&record->lock);
}

/* The session is about to be freed, so all of its requests have been put. */
void rchunk_record_detach(struct rchunk_session *session)
{
	struct rchunk_client_record *record = session->record;

	spin_lock_bh(&record->lock);
	WRITE_ONCE(record->nr_sessions, record->nr_sessions - 1);
	if (record->session == session)
		record->session = NULL;
	spin_unlock_bh(&record->lock);
	rchunk_record_put(record);
}

/* Softirq. Returns true if the new request is a repeat that has to wait. */
bool rchunk_record_hold_repeat(struct rchunk_incoming *in)
{
	struct rchunk_session *session = in->session;
	struct rchunk_client_record *record = session->record;
	bool held;

	spin_lock(&record->lock);
	held = in->copy == RCHUNK_COPY_CURRENT &&
	       rchunk_record_has_earlier(record, in->request.xid);
	if (held) {
		in->copy = RCHUNK_COPY_HELD;
		rb_add(&in->copy_node, &record->copies, rchunk_copy_less);
		list_add_tail(&in->entry, &session->responder.repeats_held);
		rchunk_conn_count(session->conn, RCHUNK_COUNT_REPEATS_HELD);
	}
	spin_unlock(&record->lock);
	return held;
}

/* An earlier copy has been put. If it was the last with its XID, the repeats may start. */
void rchunk_record_forget(struct rchunk_incoming *in)
{
	struct rchunk_client_record *record = in->session->record;
	__be32 xid = in->request.xid;
	struct rb_node *node;

	spin_lock_bh(&record->lock);
	rb_erase(&in->copy_node, &record->copies);
	WRITE_ONCE(record->nr_earlier, record->nr_earlier - 1);

	if (!rchunk_record_has_earlier(record, xid)) {
		while ((node = rb_find(&xid, &record->copies, rchunk_copy_cmp))) {
			struct rchunk_incoming *repeat = rchunk_copy_of(node);
			struct rchunk_session *session = repeat->session;

			rb_erase(node, &record->copies);
			repeat->copy = RCHUNK_COPY_RELEASED;
			list_move_tail(&repeat->entry, &session->responder.repeats_released);
			rchunk_session_kick(session);
		}
	}
	spin_unlock_bh(&record->lock);
}

/* Have each repeat on @list announced, which only puts it if its connection has failed. */
static void rchunk_record_start_repeats(struct rchunk_session *session, struct list_head *list)
{
	struct rchunk_client_record *record = session->record;
	struct rchunk_incoming *in, *next;

	spin_lock_bh(&record->lock);
	spin_lock(&session->conn->lock);
	list_for_each_entry_safe(in, next, list, entry) {
		if (in->copy == RCHUNK_COPY_HELD)
			rb_erase(&in->copy_node, &record->copies);
		in->copy = RCHUNK_COPY_CURRENT;
		list_del_init(&in->entry);
		rchunk_conn_defer(session->conn, &in->note);
	}
	spin_unlock(&session->conn->lock);
	spin_unlock_bh(&record->lock);
}

/* The session's worker, which is kicked after each addition to the list. */
void rchunk_record_resume(struct rchunk_session *session)
{
	if (!list_empty(&session->responder.repeats_released))
		rchunk_record_start_repeats(session, &session->responder.repeats_released);
}

/* After the fence. The order matters, since a repeat can move from one list to the other. */
void rchunk_record_abort(struct rchunk_session *session)
{
	if (!READ_ONCE(session->record))
		return;
	rchunk_record_start_repeats(session, &session->responder.repeats_held);
	rchunk_record_start_repeats(session, &session->responder.repeats_released);
}
