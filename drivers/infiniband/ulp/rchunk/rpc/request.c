// SPDX-License-Identifier: GPL-2.0-only
/* A request's life, from its arrival to its last put, and what its operations share. */

#include "mr/transport.h"
#include "rpc/params.h"
#include "rpc/request.h"
#include "trace.h"

static const char * const rchunk_op_names[RCHUNK_OPS] = {
	[RCHUNK_OP_REPLY]	= "reply",
	[RCHUNK_OP_PULL]	= "pull",
	[RCHUNK_OP_FETCH]	= "fetch",
};

/* What a Receive buffer needs beside it, for the request and the consumer's private bytes. */
u32 rchunk_responder_recv_size(const struct rchunk_session *session)
{
	if (!session->credits.grant_limit)
		return 0;
	return ALIGN(sizeof(struct rchunk_incoming), 8) +
	       session->conn->params.request_private_size;
}

/* A drain takes probes, lest the peer give up on the requests that it is waiting for. */
static bool rchunk_responder_admits(struct rchunk_session *session,
				    const struct rchunk_header *header,
				    const struct rchunk_recv *recv)
{
	if (!rchunk_session_is_open(session))
		return false;
	return likely(!session->conn->draining) ||
	       (!session->responder.drained && header->version == RCHUNK_VERSION &&
		header->proc == RCHUNK_RDMA_MSG &&
		rchunk_rpc_is_null(recv->data + header->size, recv->len - header->size));
}

/* Returns NULL, having put @recv, if the session does not admit it. */
static struct rchunk_incoming *rchunk_incoming_init(struct rchunk_session *session,
						    const struct rchunk_header *header,
						    struct rchunk_recv *recv)
{
	struct rchunk_incoming *in = (struct rchunk_incoming *)recv->private;
	struct rchunk_conn *conn = session->conn;
	bool open;

	in->session = session;
	in->request.xid = header->xid;
	in->copy = RCHUNK_COPY_CURRENT;

	spin_lock(&conn->lock);
	open = rchunk_responder_admits(session, header, recv);
	if (open) {
		rchunk_credits_requested(session, header->credits);
		list_add_tail(&in->request_entry, &session->responder.requests);
	}
	spin_unlock(&conn->lock);
	if (!open) {
		rchunk_recv_put(recv);
		spin_lock(&conn->lock);
		if (rchunk_session_is_open(session))
			rchunk_credits_refill(session);
		spin_unlock(&conn->lock);
		return NULL;
	}

	in->recv = recv;
	refcount_set(&in->ref, 1);
	rchunk_header_copy(&in->header, header);
	in->fetched = NULL;
	in->charged_own = false;
	in->charged_listener = false;
	in->waited = false;
	in->busy = false;
	in->answered = false;
	in->counted = true;
	in->nr_stages = 0;
	INIT_LIST_HEAD(&in->entry);
	return in;
}

static void rchunk_incoming_describe(struct rchunk_incoming *in)
{
	const struct rchunk_header *header = &in->header;
	struct rchunk_request *request = &in->request;
	unsigned int i;

	request->conn = in->session->conn;
	request->data = in->layout.first ? NULL : in->recv->data + header->size;
	request->len = in->layout.stream_len;
	request->nr_reads = header->nr_reads;
	for (i = 0; i < header->nr_reads; i++) {
		request->reads[i].position = header->reads[i].position;
		request->reads[i].len = header->reads[i].len;
	}
	request->nr_writes = header->nr_writes;
	for (i = 0; i < header->nr_writes; i++)
		request->write_room[i] = header->writes[i].len;
	request->reply_room = header->has_reply ? header->reply.len : 0;
	request->private = (void *)in + ALIGN(sizeof(*in), 8);
}

static u32 rchunk_incoming_form(const struct rchunk_incoming *in)
{
	return (in->layout.first ? RCHUNK_FORM_LONG_CALL : 0) |
	       (in->header.nr_reads > in->layout.first ? RCHUNK_FORM_READ_CHUNK : 0) |
	       (in->header.nr_writes ? RCHUNK_FORM_WRITE_CHUNK : 0) |
	       (in->header.has_reply ? RCHUNK_FORM_REPLY_CHUNK : 0);
}

bool rchunk_request_connected(const struct rchunk_request *request)
{
	const struct rchunk_incoming *in = container_of(request, struct rchunk_incoming, request);

	return !rchunk_link_failed(&in->session->link);
}
EXPORT_SYMBOL_GPL(rchunk_request_connected);

/* Nobody could learn the outcome of a closed connection's request, so it is never started. */
static void rchunk_incoming_announce(struct rchunk_note *note)
{
	struct rchunk_request *request = &container_of(note, struct rchunk_incoming, note)->request;

	if (likely(rchunk_request_connected(request))) {
		request->conn->params.ops->request(request);
	} else {
		rchunk_conn_count(request->conn, RCHUNK_COUNT_REQUESTS_UNSTARTED);
		rchunk_request_put(request);
	}
}

/* Softirq. Returns 0 having taken @recv, -EBADMSG, -EMSGSIZE or -E2BIG (chunks). */
int rchunk_responder_receive(struct rchunk_session *session, const struct rchunk_header *header,
			     struct rchunk_recv *recv)
{
	struct rchunk_conn *conn = session->conn;
	struct rchunk_layout layout;
	struct rchunk_incoming *in;
	int err;

	/* RFC 8167, section 5.3. */
	if (!session->link.passive && (header->nr_reads || header->nr_writes || header->has_reply))
		return -E2BIG;

	err = rchunk_layout_call(header, recv->len - header->size,
				 rchunk_max_message(&conn->params), &layout);
	if (err)
		return err;

	/* A Read would wait for ever on a peer that offered to serve none. */
	if (header->nr_reads && !session->link.reads_out)
		return -EBADMSG;

	in = rchunk_incoming_init(session, header, recv);
	if (!in) {
		trace_rchunk_drop(conn->id, header->xid, RCHUNK_COUNT_DROPS_UNEXPECTED);
		rchunk_conn_count(conn, RCHUNK_COUNT_DROPS_UNEXPECTED);
		return 0;
	}
	in->layout = layout;
	rchunk_incoming_describe(in);

	trace_rchunk_request(conn->id, header->xid, rchunk_incoming_form(in), recv->len,
			     header->credits);
	rchunk_conn_count(conn, RCHUNK_COUNT_REQUESTS_RECEIVED);
	rchunk_count(conn->counters, RCHUNK_COUNT_BYTES_RECEIVED, layout.total_len);
	in->note.run = rchunk_incoming_announce;
	if (unlikely(rchunk_record_nr_earlier(session->record)) && rchunk_record_hold_repeat(in))
		return 0;
	rchunk_conn_notify(conn, &in->note, conn->params.flags & RCHUNK_CONN_ATOMIC_REQUESTS);
	return 0;
}

/* Softirq. Take @recv, and answer it with RDMA_ERROR without the consumer. */
void rchunk_responder_refuse(struct rchunk_session *session, const struct rchunk_header *header,
			     struct rchunk_recv *recv, u32 errcode)
{
	struct rchunk_incoming *in = rchunk_incoming_init(session, header, recv);

	if (!in)
		return;
	if (!rchunk_incoming_claim(in, RCHUNK_OP_REPLY))
		rchunk_reply_error(in, errcode);
	rchunk_request_put(&in->request);
}

static void rchunk_incoming_free(struct rchunk_incoming *in)
{
	struct rchunk_session *session = in->session;
	struct rchunk_conn *conn = session->conn;
	bool counted = in->counted;

	rchunk_fetch_release(in);

	rchunk_link_get(&session->link);

	spin_lock_bh(&conn->lock);
	list_del(&in->request_entry);
	if (unlikely(session->responder.closed))
		rchunk_responder_closed(session);
	if (unlikely(in->copy == RCHUNK_COPY_EARLIER)) {
		spin_unlock_bh(&conn->lock);
		rchunk_record_forget(in);
		spin_lock_bh(&conn->lock);
	}

	/* The buffer may be the one that a grant, or a waiting reply, has been short of. */
	rchunk_recv_put(in->recv);
	session->credits.requests -= counted;
	if (rchunk_session_is_open(session)) {
		rchunk_credits_refill(session);
		if (!list_empty(&session->responder.lanes[RCHUNK_OP_REPLY].waiting))
			rchunk_session_kick(session);
		rchunk_responder_check_drained(session);
	}
	spin_unlock_bh(&conn->lock);
	rchunk_link_put(&session->link);
}

void rchunk_request_put(struct rchunk_request *request)
{
	struct rchunk_incoming *in = rchunk_incoming_of(request);

	if (refcount_dec_and_test(&in->ref))
		rchunk_incoming_free(in);
}
EXPORT_SYMBOL_GPL(rchunk_request_put);

int rchunk_incoming_refuse(struct rchunk_incoming *in, int err)
{
	return rchunk_conn_refuse(in->session->conn, err);
}

/* Win the right to set up an operation. rchunk_responder_start() must follow. */
int rchunk_incoming_claim(struct rchunk_incoming *in, enum rchunk_op op)
{
	struct rchunk_conn *conn = in->session->conn;
	int err = 0;

	spin_lock_bh(&conn->lock);
	if (in->answered) {
		err = -EALREADY;
	} else if (in->busy) {
		err = -EBUSY;
	} else {
		in->busy = true;
		in->answered = op == RCHUNK_OP_REPLY;
		in->op = op;
		refcount_inc(&in->ref);
	}
	spin_unlock_bh(&conn->lock);
	return err ? rchunk_incoming_refuse(in, err) : 0;
}

/* Allow the next operation. This one's reference is still to be put. */
static void rchunk_incoming_retire(struct rchunk_incoming *in)
{
	spin_lock_bh(&in->session->conn->lock);
	in->busy = false;
	spin_unlock_bh(&in->session->conn->lock);
}

int rchunk_incoming_map(struct rchunk_incoming *in, const struct rchunk_stage_spec *spec,
			gfp_t gfp)
{
	unsigned int stage = in->nr_stages++;

	in->rws[stage] = NULL;
	return rchunk_stage_map(in->session, &in->stages[stage], spec, gfp);
}

/* Build the Reads or Writes between a stage and one of the peer's chunks. */
int rchunk_incoming_build(struct rchunk_incoming *in, unsigned int stage,
			  const struct rchunk_chunk *chunk, struct rchunk_chain *chain, gfp_t gfp)
{
	struct rchunk_rw *rw;

	if (!in->stages[stage].region)
		return 0;
	rw = rchunk_rw_build(&in->stages[stage].region, 1, chunk->segments, chunk->nr_segments,
			     chain, gfp);
	if (IS_ERR(rw))
		return PTR_ERR(rw);
	in->rws[stage] = rw;
	return 0;
}

static void rchunk_incoming_free_rws(struct rchunk_incoming *in)
{
	unsigned int i;

	for (i = 0; i < in->nr_stages; i++)
		if (in->rws[i])
			rchunk_rw_free(in->rws[i]);
}

/*
 * The operation has succeeded, so give the pool back all that it lent. Bounce pages stay, to
 * be copied out. A key that is still live is that of a sink that was registered for speed.
 */
void rchunk_incoming_unmap(struct rchunk_incoming *in)
{
	unsigned int i;

	rchunk_incoming_free_rws(in);
	for (i = 0; i < in->nr_stages; i++)
		if (in->stages[i].region)
			rchunk_region_invalidate_later(in->stages[i].region);
	rchunk_stages_unmap(in->stages, in->nr_stages);
}

/* The same after the fence. */
void rchunk_incoming_revoke(struct rchunk_incoming *in)
{
	rchunk_incoming_free_rws(in);
	rchunk_stages_revoke(in->stages, in->nr_stages);
}

static void rchunk_incoming_free_stages(struct rchunk_incoming *in)
{
	rchunk_stages_free(in->stages, in->nr_stages);
	in->nr_stages = 0;
}

/* For an attempt that posted nothing. */
void rchunk_incoming_undo(struct rchunk_incoming *in)
{
	rchunk_incoming_free_rws(in);
	rchunk_stages_withdraw(in->stages, in->nr_stages);
	rchunk_incoming_free_stages(in);
}

static void rchunk_incoming_deliver(struct rchunk_note *note)
{
	struct rchunk_incoming *in = container_of(note, struct rchunk_incoming, note);
	rchunk_request_done_t done = in->done;
	int status = in->status;

	if (!status && in->op != RCHUNK_OP_REPLY)
		rchunk_pull_deliver(in);
	rchunk_incoming_free_stages(in);

	rchunk_incoming_retire(in);
	if (done)
		done(&in->request, status);
	rchunk_request_put(&in->request);
}

/* The operation is unmapped and on no list. No lock is held. */
void rchunk_incoming_end(struct rchunk_incoming *in, int status)
{
	struct rchunk_conn *conn = in->session->conn;
	bool at_once = !in->done || conn->params.flags & RCHUNK_CONN_ATOMIC_REQUESTS;

	/* Copying out of bounce pages can take too long for softirq. */
	if (in->op != RCHUNK_OP_REPLY && rchunk_stages_bounced(in->stages, in->nr_stages))
		at_once = false;

	trace_rchunk_request_done(conn->id, in->header.xid, rchunk_op_names[in->op], status);
	in->status = status;
	in->note.run = rchunk_incoming_deliver;
	rchunk_conn_notify(conn, &in->note, at_once);
}
