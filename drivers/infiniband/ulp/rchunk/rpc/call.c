// SPDX-License-Identifier: GPL-2.0-only
/* A call as the consumer sees it: checked, accepted, ended and released. */

#include <linux/sched/mm.h>

#include "rpc/call.h"
#include "rpc/msg.h"
#include "rpc/params.h"
#include "trace.h"

static int rchunk_call_check_results(struct rchunk_call *call, u32 max_len)
{
	u64 len = call->reply_max, room = 0;
	unsigned int i;

	if (call->nr_results > RCHUNK_MAX_CHUNKS || (call->nr_results && !call->results) ||
	    call->nr_reply_bufs > RCHUNK_MAX_PARTS || (call->nr_reply_bufs && !call->reply_bufs))
		return -EINVAL;

	for (i = 0; i < call->nr_results; i++) {
		struct rchunk_result *result = &call->results[i];

		len += result->buf.len;
		if (len > max_len)
			return -EMSGSIZE;
		if (!rchunk_buf_valid(&result->buf))
			return -EINVAL;
		if (rchunk_buf_on_stack(&result->buf))
			call->priv.unmappable |= RCHUNK_UNMAPPABLE_RESULT(i);
		result->placed = false;
		result->len = 0;
	}
	if (len > max_len)
		return -EMSGSIZE;

	for (i = 0; i < call->nr_reply_bufs; i++) {
		if (!rchunk_buf_valid(&call->reply_bufs[i]))
			return -EINVAL;
		if (rchunk_buf_on_stack(&call->reply_bufs[i]))
			call->priv.unmappable |= RCHUNK_UNMAPPABLE_REPLY;
		room += call->reply_bufs[i].len;
	}
	return call->nr_reply_bufs && room < len ? -EINVAL : 0;
}

static int rchunk_call_check(struct rchunk_conn *conn, struct rchunk_call *call)
{
	u32 max_len = rchunk_max_message(&conn->params);

	if (call->flags & ~(RCHUNK_CALL_NOWAIT | RCHUNK_CALL_REPEATABLE | RCHUNK_CALL_MORE) ||
	    (!call->done && !call->priv.sync) ||
	    max(call->timeout_ms, call->grace_ms) > RCHUNK_MAX_TIMEOUT_MS)
		return -EINVAL;
	return rchunk_msg_check(&call->args, max_len, &call->priv.xid, &call->priv.unmappable) ?:
	       rchunk_call_check_results(call, max_len);
}

/* Give back what the call holds, and let it be submitted again. */
static void rchunk_call_reset(struct rchunk_call *call)
{
	struct rchunk_conn *conn = call->priv.conn;

	if (call->priv.recv)
		rchunk_recv_put(call->priv.recv);
	rchunk_block_put(call->priv.block);
	call->priv.recv = NULL;
	call->priv.block = NULL;
	call->reply = NULL;

	/* Pairs with the cmpxchg() in rchunk_call_start(). */
	smp_store_release(&call->priv.state, RCHUNK_CALL_IDLE);
	rchunk_conn_put(conn);
}

static void rchunk_call_copy_out(struct rchunk_call *call, struct rchunk_slot *slot)
{
	struct rchunk_stage *reply = rchunk_slot_reply(slot);
	unsigned int i;

	for (i = 0; i < slot->nr_writes; i++)
		rchunk_stage_copy_out(rchunk_slot_write(slot, i), &call->results[i].buf,
				      call->results[i].len);

	if (!(call->form & RCHUNK_FORM_LONG_REPLY))
		return;
	if (call->nr_reply_bufs) {
		rchunk_stage_copy_out(reply, call->reply_bufs, call->reply_len);
	} else {
		swap(call->priv.block, reply->bounce);
		call->reply = call->priv.block->data;
	}
}

static u32 rchunk_call_reply_bytes(const struct rchunk_call *call)
{
	u32 i, len = call->reply_len;

	for (i = 0; i < call->nr_results; i++)
		len += rchunk_xdr_align(call->results[i].len);
	return len;
}

/* Hand the call back to the consumer, and return its status. */
static int rchunk_call_settle(struct rchunk_call *call)
{
	struct rchunk_conn *conn = call->priv.conn;
	struct rchunk_slot *slot = call->priv.slot;
	int status = call->priv.status;

	if (slot) {
		if (!status)
			rchunk_call_copy_out(call, slot);
		rchunk_requester_forget(conn, slot);
		call->priv.slot = NULL;
	}
	trace_rchunk_call_done(conn->id, call->priv.xid, call->form, status);

	if (status) {
		rchunk_conn_count(conn, RCHUNK_COUNT_CALLS_FAILED);
		rchunk_call_reset(call);
	} else {
		rchunk_count(conn->counters, RCHUNK_COUNT_BYTES_RECEIVED,
			     rchunk_call_reply_bytes(call));
		WRITE_ONCE(call->priv.state, RCHUNK_CALL_REPLIED);
	}
	return status;
}

static void rchunk_call_deliver(struct rchunk_note *note)
{
	struct rchunk_call *call = container_of(note, struct rchunk_call, priv.note);
	void (*done)(struct rchunk_call *call, int status) = call->done;

	done(call, rchunk_call_settle(call));
}

/* Neither the device nor the peer can reach the call's memory. No lock is held. */
void rchunk_call_end(struct rchunk_call *call, int status)
{
	struct rchunk_conn *conn = call->priv.conn;

	call->priv.status = status;
	if (call->priv.sync) {
		complete(call->priv.sync);
		return;
	}

	/* Copying out of bounce pages can take too long for softirq. */
	call->priv.note.run = rchunk_call_deliver;
	rchunk_conn_notify(conn, &call->priv.note,
			   conn->params.flags & RCHUNK_CONN_ATOMIC_CALLS &&
			   !(call->form & RCHUNK_FORM_BOUNCED));
}

/* The same for a call that has no slot, under the connection's lock. */
void rchunk_call_end_locked(struct rchunk_call *call, int status)
{
	rchunk_call_set_phase(call, RCHUNK_PHASE_NONE);
	call->priv.status = status;
	call->priv.note.run = rchunk_call_deliver;
	if (call->priv.sync)
		complete(call->priv.sync);
	else
		rchunk_conn_defer(call->priv.conn, &call->priv.note);
}

static int rchunk_call_start(struct rchunk_conn *conn, struct rchunk_call *call,
			     struct completion *sync, gfp_t gfp)
{
	int err;

	might_alloc(gfp);

	if (cmpxchg(&call->priv.state, RCHUNK_CALL_IDLE, RCHUNK_CALL_BUSY) != RCHUNK_CALL_IDLE)
		return rchunk_conn_refuse(conn, -EBUSY);
	call->priv.conn = rchunk_conn_get(conn);
	call->priv.sync = sync;
	call->reply = NULL;
	call->reply_len = 0;
	call->form = 0;
	call->sent = false;
	call->priv.sends = 0;
	call->priv.given_up = 0;
	if (call->timeout_ms)
		call->priv.deadline = jiffies + msecs_to_jiffies(call->timeout_ms);

	err = rchunk_call_check(conn, call) ?: rchunk_requester_submit(conn, call, gfp);
	if (unlikely(err)) {
		if (err != -EAGAIN && err != -ENOTCONN)
			rchunk_conn_refuse(conn, err);
		rchunk_call_reset(call);
	}
	return err;
}

int rchunk_call_submit(struct rchunk_conn *conn, struct rchunk_call *call, gfp_t gfp)
{
	return rchunk_call_start(conn, call, NULL, gfp);
}
EXPORT_SYMBOL_GPL(rchunk_call_submit);

int rchunk_call_sync(struct rchunk_conn *conn, struct rchunk_call *call)
{
	DECLARE_COMPLETION_ONSTACK(ended);
	int err = rchunk_call_start(conn, call, &ended, GFP_NOIO);

	if (err)
		return err;

	if (wait_for_completion_state(&ended, RCHUNK_TASK_WAITING | TASK_WAKEKILL)) {
		rchunk_call_cancel(conn, call);
		wait_for_completion_state(&ended, RCHUNK_TASK_WAITING);
	}
	return rchunk_call_settle(call);
}
EXPORT_SYMBOL_GPL(rchunk_call_sync);

void rchunk_call_release(struct rchunk_call *call)
{
	if (READ_ONCE(call->priv.state) == RCHUNK_CALL_REPLIED)
		rchunk_call_reset(call);
}
EXPORT_SYMBOL_GPL(rchunk_call_release);
