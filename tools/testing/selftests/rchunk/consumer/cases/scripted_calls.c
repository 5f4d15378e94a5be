// SPDX-License-Identifier: GPL-2.0-only
/* The calls that the puppet makes. Each is kept, with its outcome, until the end. */
#include <linux/bvec.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "scripted.h"
#include "test.h"

struct made_call {
	struct rchunk_call call;
	struct rchunk_conn *conn;
	struct rchunk_part parts[PUPPET_MAX_PARTS];
	struct rchunk_result results[PUPPET_MAX_RESULTS];
	struct bio_vec *words;
	struct work_struct simple_work;

	atomic_t endings;
	int status;
	bool was_connected;
	void *reply;
	u32 reply_len;
};

static void record_ending(struct made_call *made, int status)
{
	struct rchunk_conn_info info;

	rchunk_conn_query(made->conn, &info);
	made->was_connected = info.connected;
	made->status = status;
	expect_eq(atomic_inc_return(&made->endings), 1);
}

/* The reply is copied, since holding it would keep a Receive buffer from rchunk. */
static void call_done(struct rchunk_call *call, int status)
{
	struct made_call *made = container_of(call, struct made_call, call);

	if (!status) {
		made->reply = kmemdup(call->reply, call->reply_len, GFP_KERNEL);
		made->reply_len = expect(made->reply) ? call->reply_len : 0;
	}
	rchunk_call_release(call);
	record_ending(made, status);
}

static int call_echo(struct made_call *made)
{
	static const struct rchunk_target target = { PUPPET_PROGRAM, PUPPET_VERSION };
	struct rchunk_rpc *rpc = rchunk_rpc_begin(made->conn, &target, PUPPET_ECHO);
	struct rchunk_result *result = &made->results[0];
	u32 len;

	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	rchunk_xdr_put_u32(rpc, 0);
	rchunk_xdr_put_u32(rpc, 0);
	rchunk_xdr_put_u32(rpc, 0);
	rchunk_rpc_expect_payload(rpc, result->buf);
	rchunk_rpc_call(rpc);
	rchunk_xdr_get_opaque(rpc, U32_MAX, &len);
	result->len = rchunk_xdr_get_payload(rpc, result->buf);
	rchunk_xdr_get_u32(rpc);
	return rchunk_rpc_end(rpc);
}

static void simple_work(struct work_struct *work)
{
	struct made_call *made = container_of(work, struct made_call, simple_work);

	record_ending(made, call_echo(made));
}

/* No MR can describe such a result, so rchunk has to bounce it. */
static int give_gaps(struct made_call *made, struct rchunk_buf *buf)
{
	const struct bio_vec word = { .bv_page = buf->pages[0], .bv_len = 4,
				      .bv_offset = buf->offset };
	u32 i, count = buf->len / word.bv_len;

	made->words = kcalloc(count, sizeof(word), GFP_KERNEL);
	if (!made->words)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		made->words[i] = word;
	*buf = rchunk_buf_bvec(made->words, 0, count * word.bv_len);
	return 0;
}

static int start_call(struct puppet *puppet, const struct puppet_call *order,
		      struct made_call *made)
{
	struct rchunk_call *call = &made->call;
	unsigned int i;

	if (order->nr_results > PUPPET_MAX_RESULTS)
		return -E2BIG;
	for (i = 0; i < order->nr_results; i++)
		if (puppet_describe(puppet, &order->results[i], &made->results[i].buf))
			return -EFAULT;
	if (order->gaps && order->nr_results && give_gaps(made, &made->results[0].buf))
		return -ENOMEM;
	if (order->simple) {
		queue_work(system_long_wq, &made->simple_work);
		return 0;
	}

	call->results = made->results;
	call->nr_results = order->nr_results;
	call->reply_max = order->reply_max;
	call->flags = order->repeatable ? RCHUNK_CALL_REPEATABLE : 0;
	call->grace_ms = order->grace_ms;
	call->done = call_done;
	return puppet_compose(puppet, &order->args, made->parts, &call->args) ?:
	       rchunk_call_submit(made->conn, call, GFP_KERNEL);
}

int puppet_call(struct puppet *puppet, struct puppet_call *order)
{
	struct rchunk_conn *conn = xa_load(&puppet->conns.entries, order->conn);
	struct made_call *made;
	int number, err;

	if (!conn)
		return -ENOENT;
	made = kzalloc(sizeof(*made), GFP_KERNEL);
	if (!made)
		return -ENOMEM;
	made->conn = conn;
	INIT_WORK(&made->simple_work, simple_work);
	number = roster_add(&puppet->calls, made);
	if (number < 0) {
		kfree(made);
		return number;
	}

	/* A refusal counts as the ending, so a done function that ran as well would show. */
	order->number = number;
	err = start_call(puppet, order, made);
	if (err)
		record_ending(made, err);
	return err;
}

int puppet_cancel(struct puppet *puppet, u32 number)
{
	struct made_call *made = xa_load(&puppet->calls.entries, number);

	if (!made)
		return -ENOENT;
	rchunk_call_cancel(made->conn, &made->call);
	return 0;
}

int puppet_get_outcome(struct puppet *puppet, struct puppet_outcome *outcome)
{
	struct made_call *made = xa_load(&puppet->calls.entries, outcome->number);
	unsigned int i;

	if (!made)
		return -ENOENT;
	outcome->status = -EINPROGRESS;
	if (!atomic_read_acquire(&made->endings))
		return 0;

	outcome->status = made->status;
	outcome->was_connected = made->was_connected;
	for (i = 0; i < PUPPET_MAX_RESULTS; i++) {
		outcome->placed[i] = made->results[i].placed;
		outcome->lens[i] = made->results[i].len;
	}
	return puppet_copy_out(&outcome->reply, made->reply, made->reply_len);
}

/* The connections have closed. */
void puppet_free_calls(struct puppet *puppet)
{
	struct made_call *made;
	unsigned long number;

	xa_for_each(&puppet->calls.entries, number, made) {
		flush_work(&made->simple_work);
		expect_eq(atomic_read(&made->endings), 1);
		kfree(made->reply);
		kfree(made->words);
		kfree(made);
	}
	xa_destroy(&puppet->calls.entries);
}
