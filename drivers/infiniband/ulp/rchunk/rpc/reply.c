// SPDX-License-Identifier: GPL-2.0-only
/* Answering a request: its Writes and its Send, as one chain. */

#include "mr/transport.h"
#include "quirks/queues.h"
#include "rpc/msg.h"
#include "rpc/params.h"
#include "rpc/request.h"
#include "trace.h"

/* Could a source of @len bytes take several Writes, on a provider where an MR is cheaper? */
static bool rchunk_reply_may_register(const struct rchunk_link *link, u32 len)
{
	return rchunk_writes_best_from_mrs(link->pd->device) &&
	       len > link->limits.send_sges * PAGE_SIZE;
}

/* The LOCAL_INVs may follow the Writes only because siw runs one work request at a time. */
static int rchunk_reply_build(struct rchunk_incoming *in, const struct rchunk_chunk *chunk,
			      struct rchunk_chain *chain, gfp_t gfp)
{
	unsigned int stage = in->nr_stages - 1;
	struct rchunk_region *region = in->stages[stage].region;
	int err;

	if (!region || !rchunk_region_nr_mrs(region))
		return rchunk_incoming_build(in, stage, chunk, chain, gfp);

	rchunk_region_register_if_cheaper(region, chain);
	err = rchunk_incoming_build(in, stage, chunk, chain, gfp);
	rchunk_region_invalidate(region, chain);
	return err;
}

static int rchunk_reply_write(struct rchunk_incoming *in, struct rchunk_stage_spec *spec,
			      u32 parts, const struct rchunk_chunk *chunk,
			      struct rchunk_chain *chain, gfp_t gfp)
{
	unsigned long each = parts;
	unsigned int part;

	spec->role = RCHUNK_ROLE_LOCAL_SOURCE;
	spec->bounce = in->unmappable & parts;
	spec->map_flags = RCHUNK_MAP_STABLE;
	for_each_set_bit(part, &each, RCHUNK_MAX_PARTS)
		if (!(in->reply.msg.parts[part].flags & RCHUNK_PART_STABLE))
			spec->map_flags = 0;
	if (rchunk_reply_may_register(&in->session->link, spec->len))
		spec->map_flags |= RCHUNK_MAP_LOCAL_MR;
	spec->max_mrs = U32_MAX;

	return rchunk_incoming_map(in, spec, gfp) ?: rchunk_reply_build(in, chunk, chain, gfp);
}

static int rchunk_reply_write_payload(struct rchunk_incoming *in, unsigned int payload,
				      struct rchunk_chain *chain, gfp_t gfp)
{
	u32 position;
	unsigned int part = rchunk_msg_payload(&in->reply.msg, payload, &position);
	const struct rchunk_buf *buf = &in->reply.msg.parts[part].buf;
	struct rchunk_stage_spec spec = { .bufs = buf, .nr_bufs = 1, .len = buf->len };

	return rchunk_reply_write(in, &spec, BIT(part), &in->header.writes[payload], chain, gfp);
}

static noinline_for_stack int rchunk_reply_write_stream(struct rchunk_incoming *in,
							struct rchunk_chain *chain, gfp_t gfp)
{
	struct rchunk_buf bufs[RCHUNK_MAX_STREAM_BUFS];
	struct rchunk_stage_spec spec = { .bufs = bufs, .len = in->reply.route.stream_len };
	u32 parts;

	spec.nr_bufs = rchunk_msg_stream(&in->reply.msg, in->reply.route.placed,
					 &in->session->conn->zero, bufs, &parts);
	return rchunk_reply_write(in, &spec, parts, &in->header.reply, chain, gfp);
}

static int rchunk_reply_build_writes(struct rchunk_incoming *in, struct rchunk_chain *chain,
				     gfp_t gfp)
{
	unsigned long placed = in->reply.route.placed;
	unsigned int payload;
	int err = 0;

	for_each_set_bit(payload, &placed, RCHUNK_MAX_CHUNKS)
		err = err ?: rchunk_reply_write_payload(in, payload, chain, gfp);
	if (!err && in->reply.route.is_long)
		err = rchunk_reply_write_stream(in, chain, gfp);
	return err;
}

/*
 * The call's header becomes the reply's: the same chunks, with the lengths used.
 * Doing this again, after an attempt that had to wait, changes nothing.
 */
static u32 rchunk_reply_encode(struct rchunk_incoming *in, void *to)
{
	const struct rchunk_route *route = &in->reply.route;
	struct rchunk_header *header = &in->header;
	struct rchunk_shape shape;
	unsigned int i;
	u32 size;

	header->nr_reads = 0;
	if (in->reply.errcode) {
		header->proc = RCHUNK_RDMA_ERROR;
		header->errcode = in->reply.errcode;
		return rchunk_header_encode(header, to);
	}

	rchunk_msg_shape(&in->reply.msg, &shape);
	for (i = 0; i < header->nr_writes; i++)
		rchunk_chunk_fill(&header->writes[i],
				  route->placed & BIT(i) ? shape.payloads[i] : 0);
	if (header->has_reply)
		rchunk_chunk_fill(&header->reply, route->is_long ? route->stream_len : 0);

	header->proc = route->is_long ? RCHUNK_RDMA_NOMSG : RCHUNK_RDMA_MSG;
	size = rchunk_header_encode(header, to);
	if (route->is_long)
		return size;
	rchunk_msg_copy(&in->reply.msg, route->placed, to + size);
	return size + route->stream_len;
}

static u32 rchunk_reply_form(const struct rchunk_incoming *in)
{
	return (in->reply.route.placed ? RCHUNK_FORM_WRITE_CHUNK : 0) |
	       (in->reply.route.is_long ? RCHUNK_FORM_LONG_REPLY : 0) |
	       (in->reply.invalidates ? RCHUNK_FORM_REMOTE_INVALIDATE : 0);
}

/* Only a reply that has Writes refers to the consumer's memory, and waits for its Send. */
static int rchunk_reply_commit(struct rchunk_incoming *in, struct rchunk_send *send, u32 len,
			       struct rchunk_chain *chain)
{
	struct rchunk_session *session = in->session;
	struct rchunk_conn *conn = session->conn;
	struct ib_cqe *owner = chain->count ? &in->cqe : NULL;
	u32 grant;

	if (!rchunk_session_is_open(session))
		return -ENOTCONN;
	if (unlikely(session->control.paused)) {
		if (owner)
			return -EAGAIN;
		/* The key may be invalid just now, and an adapter can refuse to invalidate it. */
		in->reply.invalidates = false;
	}

	grant = rchunk_credits_grant(session, in->reply.errcode);
	if (!grant)
		return -ENOBUFS;
	in->counted = false;
	rchunk_header_set_credits(send->data, grant);
	if (in->reply.invalidates)
		rchunk_send_invalidates(send, in->reply.key);

	trace_rchunk_reply(conn->id, in->header.xid, rchunk_reply_form(in), len, grant);
	rchunk_conn_count(conn,
			  in->reply.errcode ? RCHUNK_COUNT_ERRORS_SENT : RCHUNK_COUNT_REPLIES);
	rchunk_count(conn->counters, RCHUNK_COUNT_BYTES_SENT, rchunk_msg_len(&in->reply.msg));
	if (in->reply.route.is_long)
		rchunk_conn_count(conn, RCHUNK_COUNT_REPLIES_LONG);
	if (rchunk_stages_bounced(in->stages, in->nr_stages))
		rchunk_conn_count(conn, RCHUNK_COUNT_BOUNCES);

	if (owner)
		rchunk_responder_posted(in);
	rchunk_send_post(&session->link, send, len, chain, owner,
			 !owner && rchunk_conn_in_batch(conn));
	rchunk_responder_check_drained(session);
	return owner ? -EINPROGRESS : 0;
}

static int rchunk_reply_send(struct rchunk_incoming *in, struct rchunk_chain *chain, gfp_t gfp)
{
	struct rchunk_session *session = in->session;
	struct rchunk_send *send = rchunk_send_get(&session->link, gfp);
	int err;
	u32 len;

	if (!send)
		return -EAGAIN;
	len = rchunk_reply_encode(in, send->data);

	spin_lock_bh(&session->conn->lock);
	err = rchunk_reply_commit(in, send, len, chain);
	spin_unlock_bh(&session->conn->lock);

	if (err && err != -EINPROGRESS)
		rchunk_send_put(&session->link, send);
	if (err != -ENOBUFS)
		return err;

	/* There was no Receive to promise. Unless none can be had, another took it first. */
	err = rchunk_recvq_stock(&session->link, 1, gfp);
	if (!err)
		rchunk_session_kick(session);
	return err ?: -EAGAIN;
}

int rchunk_reply_post(struct rchunk_incoming *in, gfp_t gfp)
{
	struct rchunk_chain chain = {};
	int err = rchunk_reply_build_writes(in, &chain, gfp) ?: rchunk_reply_send(in, &chain, gfp);

	if (err != -EINPROGRESS)
		rchunk_incoming_undo(in);
	return err;
}

/* The reply has been claimed. Nothing of the consumer's is involved, so it need not wait. */
int rchunk_reply_error(struct rchunk_incoming *in, u32 errcode)
{
	int err;

	memset(&in->reply, 0, sizeof(in->reply));
	in->reply.errcode = errcode;
	err = rchunk_responder_start(in, NULL, GFP_NOWAIT);
	return err == -EINPROGRESS ? 0 : err;
}

int rchunk_request_reject(struct rchunk_request *request)
{
	struct rchunk_incoming *in = rchunk_incoming_of(request);

	return rchunk_incoming_claim(in, RCHUNK_OP_REPLY) ?:
	       rchunk_reply_error(in, RCHUNK_ERR_CHUNK);
}
EXPORT_SYMBOL_GPL(rchunk_request_reject);

static int rchunk_reply_plan(struct rchunk_incoming *in, const struct rchunk_msg *reply)
{
	const struct rchunk_terms *terms = &in->session->terms;
	const struct rchunk_segment *segment = rchunk_first_segment(&in->header);
	struct rchunk_shape shape;

	in->reply.msg = *reply;
	in->reply.errcode = 0;
	in->reply.invalidates = terms->remote_invalidate && segment;
	if (in->reply.invalidates)
		in->reply.key = segment->key;

	rchunk_msg_shape(reply, &shape);
	return rchunk_plan_reply(&in->header, &shape, terms->send_size, &in->reply.route);
}

int rchunk_request_reply(struct rchunk_request *request, const struct rchunk_msg *reply,
			 rchunk_request_done_t done, gfp_t gfp)
{
	struct rchunk_incoming *in = rchunk_incoming_of(request);
	u32 unmappable, max_len = rchunk_max_message(&request->conn->params);
	int err, too_long;
	__be32 xid;

	too_long = rchunk_msg_check(reply, max_len, &xid, &unmappable);
	if (!done || too_long == -EINVAL || (!too_long && xid != request->xid))
		return rchunk_incoming_refuse(in, -EINVAL);

	err = rchunk_incoming_claim(in, RCHUNK_OP_REPLY);
	if (err)
		return err;

	if (too_long || rchunk_reply_plan(in, reply)) {
		rchunk_reply_error(in, RCHUNK_ERR_CHUNK);
		return rchunk_incoming_refuse(in, -EMSGSIZE);
	}
	in->unmappable = unmappable;
	return rchunk_responder_start(in, done, gfp);
}
EXPORT_SYMBOL_GPL(rchunk_request_reply);
