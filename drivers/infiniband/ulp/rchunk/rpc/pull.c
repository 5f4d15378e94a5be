// SPDX-License-Identifier: GPL-2.0-only
/* Reading a request's chunks: into the consumer's memory (pull), or rchunk's (fetch). */

#include "mr/transport.h"
#include "rpc/listener.h"
#include "rpc/msg.h"
#include "rpc/request.h"

/* On iWARP a sink needs MRs. Elsewhere it may take them, if the device says that it is faster. */
static bool rchunk_sinks_may_use_mrs(const struct rchunk_incoming *in)
{
	return in->session->link.limits.fast_read_sges && !in->session->link.limits.iwarp;
}

static int rchunk_map_sink(struct rchunk_incoming *in, const struct rchunk_buf *bufs,
			   unsigned int nr_bufs, u32 len, bool bounce, gfp_t gfp)
{
	struct rchunk_stage_spec spec = {
		.bufs = bufs,
		.nr_bufs = nr_bufs,
		.len = len,
		.role = RCHUNK_ROLE_READ_SINK,
		.map_flags = rchunk_sinks_may_use_mrs(in) ? RCHUNK_MAP_LOCAL_MR : 0,
		.max_mrs = U32_MAX,
		.bounce = bounce,
	};

	return rchunk_incoming_map(in, &spec, gfp);
}

static int rchunk_reads_get_mrs(struct rchunk_incoming *in, bool may_wait)
{
	struct rchunk_lane *lane = &in->session->responder.lanes[in->op];

	if (!in->session->link.limits.iwarp)
		return 0;
	return rchunk_stages_get_mrs(in->session, in->stages, in->nr_stages,
				     may_wait ? &lane->mrs.waiter : NULL);
}

static int rchunk_reads_register(struct rchunk_incoming *in, struct rchunk_chain *chain)
{
	struct rchunk_stage *stage;

	if (in->session->link.limits.iwarp)
		return rchunk_stages_register(in->stages, in->nr_stages, in->header.xid, chain);

	for (stage = in->stages; stage < in->stages + in->nr_stages; stage++)
		if (stage->region && rchunk_region_nr_mrs(stage->region))
			rchunk_region_register_if_cheaper(stage->region, chain);
	return 0;
}

/* If the link has failed, the fence will find the request. */
static int rchunk_reads_commit(struct rchunk_incoming *in, struct rchunk_chain *chain)
{
	struct rchunk_session *session = in->session;

	lockdep_assert_held(&session->conn->lock);

	if (unlikely(session->control.paused))
		return -EAGAIN;
	if (rchunk_stages_bounced(in->stages, in->nr_stages))
		rchunk_conn_count(session->conn, RCHUNK_COUNT_BOUNCES);
	rchunk_responder_posted(in);
	rchunk_sendq_post(&session->link, chain, &in->cqe);
	return -EINPROGRESS;
}

/* Each Read chunk has a stage, which has the MRs that it cannot do without. */
static int rchunk_reads_post(struct rchunk_incoming *in, gfp_t gfp)
{
	struct rchunk_conn *conn = in->session->conn;
	struct rchunk_chain chain = {};
	unsigned int i;
	int err;

	err = rchunk_reads_register(in, &chain);
	for (i = 0; i < in->nr_stages && !err; i++)
		err = rchunk_incoming_build(in, i, &in->header.reads[i], &chain, gfp);

	if (!err && !chain.count) {
		rchunk_pull_deliver(in);
	} else if (!err) {
		spin_lock_bh(&conn->lock);
		err = rchunk_reads_commit(in, &chain);
		spin_unlock_bh(&conn->lock);
	}
	if (err != -EINPROGRESS)
		rchunk_incoming_undo(in);
	return err;
}

static bool rchunk_reads_must_wait(const struct rchunk_incoming *in, gfp_t gfp)
{
	const struct rchunk_session *session = in->session;
	bool registers = session->link.limits.iwarp || rchunk_sinks_may_use_mrs(in);

	return READ_ONCE(session->control.paused) ||
	       (registers && !rchunk_session_may_register(session, gfp));
}

static int rchunk_pull_map(struct rchunk_incoming *in, u32 bounce, bool may_wait, gfp_t gfp)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < in->request.nr_reads && !err; i++)
		err = rchunk_map_sink(in, &in->sinks[i], 1, in->sinks[i].len, bounce & BIT(i), gfp);
	err = err ?: rchunk_reads_get_mrs(in, may_wait);
	if (err)
		rchunk_incoming_undo(in);
	return err;
}

int rchunk_pull_post(struct rchunk_incoming *in, bool may_wait, gfp_t gfp)
{
	int err;

	if (rchunk_reads_must_wait(in, gfp))
		return -EAGAIN;

	err = rchunk_pull_map(in, in->unmappable, may_wait, gfp);
	if (err == -EMSGSIZE) {
		/* The sinks have more gaps than the pool has MRs. */
		err = rchunk_pull_map(in, U32_MAX, may_wait, gfp);
	}
	return err ?: rchunk_reads_post(in, gfp);
}

int rchunk_request_pull(struct rchunk_request *request, const struct rchunk_buf *sinks,
			rchunk_request_done_t done, gfp_t gfp)
{
	struct rchunk_incoming *in = rchunk_incoming_of(request);
	unsigned int i;
	int err;

	if (!done || (request->nr_reads && !sinks))
		return rchunk_incoming_refuse(in, -EINVAL);
	for (i = 0; i < request->nr_reads; i++)
		if (!rchunk_buf_valid(&sinks[i]))
			return rchunk_incoming_refuse(in, -EINVAL);

	err = rchunk_incoming_claim(in, RCHUNK_OP_PULL);
	if (err)
		return err;

	in->unmappable = 0;
	for (i = 0; i < request->nr_reads; i++) {
		in->sinks[i] = sinks[i];
		in->sinks[i].len = min(sinks[i].len, in->header.reads[i].len);
		if (rchunk_buf_on_stack(&in->sinks[i]))
			in->unmappable |= BIT(i);
	}
	return rchunk_responder_start(in, done, gfp);
}
EXPORT_SYMBOL_GPL(rchunk_request_pull);

/* Where the stream's bytes go in the fetched message: before each data chunk, and after. */
static unsigned int rchunk_fetch_stream(const struct rchunk_incoming *in, struct rchunk_buf *bufs)
{
	const struct rchunk_layout *layout = &in->layout;
	unsigned int i, count = 0;
	u32 cut = 0, to = 0;

	for (i = layout->first; i < in->header.nr_reads; i++) {
		const struct rchunk_chunk *chunk = &in->header.reads[i];

		bufs[count++] = rchunk_buf_virt(in->fetched->data + to, layout->cuts[i] - cut);
		cut = layout->cuts[i];
		to = chunk->position + rchunk_xdr_align(chunk->len);
	}
	bufs[count++] = rchunk_buf_virt(in->fetched->data + to, layout->stream_len - cut);
	return count;
}

static int rchunk_fetch_map(struct rchunk_incoming *in, gfp_t gfp)
{
	struct rchunk_buf bufs[RCHUNK_MAX_CHUNKS + 1];
	unsigned int i, count;
	int err = 0;

	for (i = 0; i < in->header.nr_reads && !err; i++) {
		const struct rchunk_chunk *chunk = &in->header.reads[i];

		count = 1;
		if (chunk->position)
			bufs[0] = rchunk_buf_virt(in->fetched->data + chunk->position, chunk->len);
		else
			count = rchunk_fetch_stream(in, bufs);
		err = rchunk_map_sink(in, bufs, count, chunk->len, false, gfp);
	}
	return err;
}

/* A charge is kept while the other budget, or memory, is waited for. */
static bool rchunk_fetch_charge(struct rchunk_incoming *in, bool may_wait)
{
	struct rchunk_responder *responder = &in->session->responder;
	struct rchunk_listener *listener = in->session->conn->listener;
	struct rchunk_waiter *own = may_wait ? &responder->own_bytes.waiter : NULL;
	struct rchunk_waiter *shared = may_wait ? &responder->listener_bytes.waiter : NULL;
	u32 bytes = rchunk_block_size(in->layout.total_len);

	if (!in->charged_own)
		in->charged_own = rchunk_budget_charge(&responder->budget, bytes, own);
	if (!in->charged_own || !listener)
		return in->charged_own;

	if (!in->charged_listener)
		in->charged_listener = rchunk_budget_charge(&listener->budget, bytes, shared);
	return in->charged_listener;
}

/* Count a fetch that waits for a budget, or behind one that does. */
void rchunk_fetch_count_wait(struct rchunk_incoming *in)
{
	if (!in->waited)
		rchunk_conn_count(in->session->conn, RCHUNK_COUNT_FETCH_WAITS);
	WRITE_ONCE(in->waited, true);
}

static int rchunk_fetch_try(struct rchunk_incoming *in, bool may_wait, gfp_t gfp)
{
	struct rchunk_conn *conn = in->session->conn;
	int err;

	if (!in->request.nr_reads)
		return 0;
	if (!rchunk_fetch_charge(in, may_wait)) {
		rchunk_fetch_count_wait(in);
		return -EAGAIN;
	}
	if (rchunk_reads_must_wait(in, gfp))
		return -EAGAIN;

	if (!in->fetched)
		in->fetched = rchunk_block_get(&conn->bytes, in->layout.total_len, gfp);
	if (!in->fetched)
		return -ENOMEM;

	err = rchunk_fetch_map(in, gfp) ?: rchunk_reads_get_mrs(in, may_wait);
	if (err) {
		rchunk_incoming_undo(in);
		return err;
	}
	return rchunk_reads_post(in, gfp);
}

/* Only the head of the lane may wait with a charge, or it could block those before it. */
int rchunk_fetch_post(struct rchunk_incoming *in, bool may_wait, gfp_t gfp)
{
	int err = rchunk_fetch_try(in, may_wait, gfp);

	if (err && err != -EINPROGRESS && !(may_wait && rchunk_is_shortage(err)))
		rchunk_fetch_release(in);
	return err;
}

int rchunk_request_fetch(struct rchunk_request *request, rchunk_request_done_t done, gfp_t gfp)
{
	struct rchunk_incoming *in = rchunk_incoming_of(request);

	if (!done)
		return rchunk_incoming_refuse(in, -EINVAL);
	return rchunk_incoming_claim(in, RCHUNK_OP_FETCH) ?: rchunk_responder_start(in, done, gfp);
}
EXPORT_SYMBOL_GPL(rchunk_request_fetch);

/* The CPU writes its share only now, as it has cache lines in common with the device's. */
static void rchunk_fetch_deliver(struct rchunk_incoming *in)
{
	struct rchunk_request *request = &in->request;
	struct rchunk_buf bufs[RCHUNK_MAX_CHUNKS + 1];
	const void *from = request->data;
	unsigned int i, count;

	if (!in->layout.first) {
		count = rchunk_fetch_stream(in, bufs);
		for (i = 0; i < count; from += bufs[i++].len)
			memcpy(bufs[i].addr, from, bufs[i].len);
	}
	for (i = in->layout.first; i < in->header.nr_reads; i++) {
		const struct rchunk_chunk *chunk = &in->header.reads[i];

		memset(in->fetched->data + chunk->position + chunk->len, 0,
		       rchunk_xdr_pad(chunk->len));
	}

	request->data = in->fetched->data;
	request->len = in->layout.total_len;
	request->nr_reads = 0;
}

/* The Reads have completed and are unmapped. */
void rchunk_pull_deliver(struct rchunk_incoming *in)
{
	unsigned int i;

	if (in->op == RCHUNK_OP_PULL)
		for (i = 0; i < in->nr_stages; i++)
			rchunk_stage_copy_out(&in->stages[i], &in->sinks[i], in->sinks[i].len);
	else if (in->request.nr_reads)
		rchunk_fetch_deliver(in);
}

void rchunk_fetch_release(struct rchunk_incoming *in)
{
	struct rchunk_session *session = in->session;
	u32 bytes;

	/* The connection's budget is charged first. */
	if (!in->charged_own)
		return;

	bytes = rchunk_block_size(in->layout.total_len);
	rchunk_block_put(in->fetched);
	rchunk_budget_refund(&session->responder.budget, bytes);
	if (in->charged_listener)
		rchunk_budget_refund(&session->conn->listener->budget, bytes);
	in->fetched = NULL;
	in->charged_own = false;
	in->charged_listener = false;
}
