// SPDX-License-Identifier: GPL-2.0-only
/* Turning a call into chunks and a Send: plan it, map it, find it MRs, encode it. */

#include "rpc/call.h"
#include "rpc/msg.h"
#include "trace.h"

/* One attempt to map a call as it was planned. */
struct rchunk_mapping {
	struct rchunk_slot *slot;
	struct rchunk_plan_input input;
	bool bounce_all;
	bool miscounted;		/* a chunk has more segments than @input said */
	gfp_t gfp;
};

static void rchunk_mapping_init(struct rchunk_mapping *mapping)
{
	const struct rchunk_session *session = mapping->slot->session;
	const struct rchunk_call *call = mapping->slot->call;
	struct rchunk_plan_input *input = &mapping->input;
	unsigned int i;

	input->send_threshold = session->terms.send_size;
	input->recv_threshold = session->terms.recv_size;
	input->mixed = session->conn->params.flags & RCHUNK_CONN_MIXED_CHUNKS;
	rchunk_msg_shape(&call->args, &input->call);

	input->reply.xdr_len = rchunk_xdr_align(call->reply_max);
	input->reply.nr_payloads = call->nr_results;
	for (i = 0; i < call->nr_results; i++)
		input->reply.payloads[i] = call->results[i].buf.len;

	/* The true counts depend on DMA addresses, so start from the usual one. */
	input->call_segments.stream = 1;
	memset16(input->call_segments.payloads, 1, RCHUNK_MAX_CHUNKS);
	input->reply_segments = input->call_segments;
}

static int rchunk_map_chunk(struct rchunk_mapping *mapping, struct rchunk_stage_spec *spec,
			    u16 *nr_segments)
{
	struct rchunk_slot *slot = mapping->slot;
	struct rchunk_stage *stage = &slot->stages[slot->nr_stages++];
	int err;

	spec->max_mrs = slot->session->conn->params.max_segments;
	spec->bounce |= mapping->bounce_all;
	err = rchunk_stage_map(slot->session, stage, spec, mapping->gfp);

	if (stage->region && rchunk_region_nr_mrs(stage->region) > *nr_segments) {
		*nr_segments = rchunk_region_nr_mrs(stage->region);
		mapping->miscounted = true;
	}
	return err;
}

static int rchunk_map_payload(struct rchunk_mapping *mapping, const struct rchunk_buf *buf,
			      enum rchunk_role role, u32 unmappable, u16 *nr_segments)
{
	struct rchunk_stage_spec spec = {
		.bufs = buf,
		.nr_bufs = 1,
		.len = buf->len,
		.role = role,
		.bounce = mapping->slot->call->priv.unmappable & unmappable,
	};

	return rchunk_map_chunk(mapping, &spec, nr_segments);
}

static noinline_for_stack int rchunk_map_long_call(struct rchunk_mapping *mapping)
{
	const struct rchunk_route *route = &mapping->slot->plan.call;
	const struct rchunk_call *call = mapping->slot->call;
	struct rchunk_buf bufs[RCHUNK_MAX_STREAM_BUFS];
	struct rchunk_stage_spec spec = {
		.bufs = bufs,
		.len = route->stream_len,
		.role = RCHUNK_ROLE_REMOTE_SOURCE,
	};
	u32 parts;

	spec.nr_bufs = rchunk_msg_stream(&call->args, route->placed, &call->priv.conn->zero, bufs,
					 &parts);
	spec.bounce = call->priv.unmappable & parts;
	return rchunk_map_chunk(mapping, &spec, &mapping->input.call_segments.stream);
}

/* Without memory of the consumer's, the bounce pages themselves are lent to it. */
static noinline_for_stack int rchunk_map_reply(struct rchunk_mapping *mapping)
{
	const struct rchunk_call *call = mapping->slot->call;
	u32 len = mapping->slot->plan.reply.stream_len;
	struct rchunk_buf bufs[RCHUNK_MAX_PARTS];
	struct rchunk_stage_spec spec = {
		.bufs = bufs,
		.nr_bufs = call->nr_reply_bufs,
		.len = call->nr_reply_bufs ? 0 : len,
		.role = RCHUNK_ROLE_REMOTE_SINK,
		.bounce = !call->nr_reply_bufs || call->priv.unmappable & RCHUNK_UNMAPPABLE_REPLY,
	};
	unsigned int i;

	for (i = 0; i < call->nr_reply_bufs; i++) {
		bufs[i] = call->reply_bufs[i];
		bufs[i].len = min(bufs[i].len, len - spec.len);
		spec.len += bufs[i].len;
	}
	return rchunk_map_chunk(mapping, &spec, &mapping->input.reply_segments.stream);
}

static int rchunk_map_plan(struct rchunk_mapping *mapping)
{
	struct rchunk_plan_input *input = &mapping->input;
	struct rchunk_slot *slot = mapping->slot;
	const struct rchunk_call *call = slot->call;
	unsigned long reads = slot->plan.call.placed;
	unsigned int i, part;
	u32 position;
	int err;

	err = slot->plan.call.is_long ? rchunk_map_long_call(mapping) : 0;
	for_each_set_bit(i, &reads, RCHUNK_MAX_CHUNKS) {
		part = rchunk_msg_payload(&call->args, i, &position);
		err = err ?: rchunk_map_payload(mapping, &call->args.parts[part].buf,
						RCHUNK_ROLE_REMOTE_SOURCE, BIT(part),
						&input->call_segments.payloads[i]);
	}
	slot->nr_reads = slot->nr_stages;

	slot->nr_writes = fls(slot->plan.reply.placed);
	for (i = 0; i < slot->nr_writes && !err; i++)
		err = rchunk_map_payload(mapping, &call->results[i].buf, RCHUNK_ROLE_REMOTE_SINK,
					 RCHUNK_UNMAPPABLE_RESULT(i),
					 &input->reply_segments.payloads[i]);

	if (!err && slot->plan.reply.is_long)
		err = rchunk_map_reply(mapping);
	return err;
}

static void rchunk_slot_unmap(struct rchunk_slot *slot)
{
	rchunk_stages_unmap(slot->stages, slot->nr_stages);
	rchunk_stages_free(slot->stages, slot->nr_stages);
	slot->nr_stages = 0;
}

static bool rchunk_same_route(const struct rchunk_route *a, const struct rchunk_route *b)
{
	return a->placed == b->placed && a->is_long == b->is_long;
}

/*
 * More segments make a longer header, which can change the plan. The counts only
 * rise, and only to the limit on segments, so this ends; nearly always at once.
 */
static int rchunk_slot_map(struct rchunk_mapping *mapping, struct rchunk_waiter *waiter)
{
	struct rchunk_slot *slot = mapping->slot;
	struct rchunk_plan check;
	int err;

	rchunk_mapping_init(mapping);
	err = rchunk_plan_call(&mapping->input, &slot->plan);
	if (err || (!rchunk_route_has_chunks(&slot->plan.call) &&
		    !rchunk_route_has_chunks(&slot->plan.reply)))
		return err;
	if (slot->session->link.passive)
		return -EMSGSIZE;
	if (!rchunk_session_may_register(slot->session, mapping->gfp))
		return -EAGAIN;

	for (;;) {
		mapping->miscounted = false;
		err = rchunk_map_plan(mapping);
		if (err || !mapping->miscounted)
			break;
		err = rchunk_plan_call(&mapping->input, &check);
		if (err || (rchunk_same_route(&check.call, &slot->plan.call) &&
			    rchunk_same_route(&check.reply, &slot->plan.reply)))
			break;
		rchunk_slot_unmap(slot);
		slot->plan = check;
	}

	err = err ?: rchunk_stages_get_mrs(slot->session, slot->stages, slot->nr_stages, waiter);
	if (err)
		rchunk_slot_unmap(slot);
	return err;
}

/* Returns a slot with no call and no stages, or NULL. */
struct rchunk_slot *rchunk_slot_alloc(struct rchunk_session *session, __be32 xid, gfp_t gfp)
{
	struct rchunk_block *block;
	struct rchunk_slot *slot;

	block = rchunk_block_get(&session->conn->cache, sizeof(*slot), gfp);
	if (!block)
		return NULL;
	slot = block->data;
	memset(slot, 0, offsetof(struct rchunk_slot, stages));
	slot->block = block;
	slot->session = session;
	slot->xid = xid;
	return slot;
}

/* Returns a slot whose stages have their MRs but are not yet registered, or an ERR_PTR(). */
struct rchunk_slot *rchunk_slot_prepare(struct rchunk_session *session, struct rchunk_call *call,
					struct rchunk_waiter *waiter, gfp_t gfp)
{
	struct rchunk_slot *slot = rchunk_slot_alloc(session, call->priv.xid, gfp);
	struct rchunk_mapping mapping;
	int err;

	if (!slot)
		return ERR_PTR(-ENOMEM);
	slot->call = call;

	mapping.slot = slot;
	mapping.gfp = gfp;
	mapping.bounce_all = false;
	err = rchunk_slot_map(&mapping, waiter);
	if (err == -EMSGSIZE) {
		/* Each chunk was within its limit, but the header or the pool is not. */
		mapping.bounce_all = true;
		err = rchunk_slot_map(&mapping, waiter);
	}
	if (err) {
		rchunk_slot_free(slot);
		return ERR_PTR(err);
	}
	return slot;
}

/* Its stages have been unmapped or revoked. The session may be gone. */
void rchunk_slot_free(struct rchunk_slot *slot)
{
	rchunk_stages_free(slot->stages, slot->nr_stages);
	rchunk_block_put(slot->block);
}

static void rchunk_offer_chunk(const struct rchunk_slot *slot, const struct rchunk_stage *stage,
			       const char *kind, u32 position, struct rchunk_chunk *chunk)
{
	u32 i;

	*chunk = (struct rchunk_chunk){ .position = position };
	if (!stage->region)
		return;

	/* Encoding only reads them. */
	chunk->segments = (struct rchunk_segment *)rchunk_region_segments(stage->region);
	chunk->nr_segments = rchunk_region_nr_mrs(stage->region);
	for (i = 0; i < chunk->nr_segments; i++)
		trace_rchunk_call_segment(slot->session->conn->id, slot->xid, kind, position,
					  &chunk->segments[i]);
}

/* Write the Send of a registered slot, and return its length. */
u32 rchunk_slot_encode(struct rchunk_slot *slot, void *to)
{
	const struct rchunk_route *route = &slot->plan.call;
	const struct rchunk_stage *stage = slot->stages;
	const struct rchunk_msg *args = &slot->call->args;
	unsigned long reads = route->placed;
	struct rchunk_header header;
	u32 position, size;
	unsigned int i;

	rchunk_header_init(&header, slot->xid,
			   route->is_long ? RCHUNK_RDMA_NOMSG : RCHUNK_RDMA_MSG);

	if (route->is_long)
		rchunk_offer_chunk(slot, stage++, "read", 0,
				   &header.reads[header.nr_reads++]);
	for_each_set_bit(i, &reads, RCHUNK_MAX_CHUNKS) {
		rchunk_msg_payload(args, i, &position);
		rchunk_offer_chunk(slot, stage++, "read", position,
				   &header.reads[header.nr_reads++]);
	}
	while (header.nr_writes < slot->nr_writes)
		rchunk_offer_chunk(slot, stage++, "write", 0,
				   &header.writes[header.nr_writes++]);
	header.has_reply = slot->plan.reply.is_long;
	if (header.has_reply)
		rchunk_offer_chunk(slot, stage, "reply", 0, &header.reply);

	size = rchunk_header_encode(&header, to);
	if (route->is_long)
		return size;
	rchunk_msg_copy(args, route->placed, to + size);
	return size + route->stream_len;
}

u32 rchunk_slot_form(const struct rchunk_slot *slot)
{
	const struct rchunk_plan *plan = &slot->plan;
	bool lends = plan->reply.is_long && !slot->call->nr_reply_bufs;

	return (plan->call.placed ? RCHUNK_FORM_READ_CHUNK : 0) |
	       (plan->call.is_long ? RCHUNK_FORM_LONG_CALL : 0) |
	       (plan->reply.placed ? RCHUNK_FORM_WRITE_CHUNK : 0) |
	       (plan->reply.is_long ? RCHUNK_FORM_REPLY_CHUNK : 0) |
	       (rchunk_stages_bounced(slot->stages, slot->nr_stages - lends) ?
		RCHUNK_FORM_BOUNCED : 0);
}
