// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calling EXCHANGE through either API, and checking what comes back.
 */
#include "exchange.h"
#include "options.h"
#include "test.h"

/* Where the memory for a long reply is cut in two: inside a word of its header. */
#define REPLY_CUT	18

static atomic_t last_serial;

void opt_shape(struct shape *shape)
{
	static const char *const clients[] = { "async", "simple", NULL };

	*shape = (struct shape){
		.call_filler = opt_u32("call_filler", 0),
		.reply_filler = opt_u32("reply_filler", 0),
		.reply_max = opt_u32("reply_max", 0),
		.reply_bufs = opt_u32("reply_bufs", 0),
		.buffers = opt_choice("buffers", buffer_kind_names),
		.offset = opt_u32("offset", 0),
		.simple = opt_choice("client", clients),
	};
	shape->nr_args = opt_list("args", shape->args, RCHUNK_MAX_CHUNKS);
	shape->nr_results = opt_list("results", shape->results, RCHUNK_MAX_CHUNKS);
	shape->nr_room = opt_list("room", shape->room, RCHUNK_MAX_CHUNKS) ?:
			 opt_list("results", shape->room, RCHUNK_MAX_CHUNKS);
}

void shape_set(struct shape *shape, u32 arg, u32 result)
{
	shape->nr_args = 1;
	shape->nr_results = 1;
	shape->nr_room = 1;
	shape->args[0] = arg;
	shape->results[0] = result;
	shape->room[0] = result;
}

static u32 reply_max(const struct shape *shape)
{
	return shape->reply_max ?:
	       REPLY_FIXED_LEN + shape->nr_room * ITEM_HEAD_LEN + shape->reply_filler;
}

static u32 whole_reply_max(const struct shape *shape)
{
	u32 i, len = reply_max(shape);

	for (i = 0; i < shape->nr_room; i++)
		len += round_up(shape->room[i], 4);
	return len;
}

static void visit_sinks(struct exchange *exchange, void (*visit)(struct buffer *buffer))
{
	unsigned int i;

	for (i = 0; i < exchange->shape.nr_room; i++)
		visit(&exchange->result_buffers[i]);
	for (i = 0; exchange->shape.reply_bufs && i < ARRAY_SIZE(exchange->reply_buffers); i++)
		visit(&exchange->reply_buffers[i]);
}

static void expect_untouched(struct buffer *buffer)
{
	if (!buffer_check_clear(buffer))
		fail("a call's memory was written to after the call had failed");
}

/* By now every connection is closed, so any late write has happened. */
static void free_action(void *arg)
{
	struct exchange *exchange = arg;
	unsigned int i;

	expect_eq(atomic_read(&exchange->in_flight), 0);
	if (exchange->status)
		visit_sinks(exchange, expect_untouched);
	rchunk_call_release(&exchange->call);

	for (i = 0; i < RCHUNK_MAX_CHUNKS; i++) {
		buffer_free(&exchange->arg_buffers[i]);
		buffer_free(&exchange->result_buffers[i]);
	}
	buffer_free(&exchange->filler);
	buffer_free(&exchange->reply_buffers[0]);
	buffer_free(&exchange->reply_buffers[1]);
}

static void alloc_buffer(const struct shape *shape, struct buffer *buffer, u32 len)
{
	require(buffer_alloc(buffer, shape->buffers, shape->offset, len, GFP_KERNEL));
}

struct exchange *exchange_create(struct fixture *fixture, const struct shape *shape)
{
	struct exchange *exchange = test_alloc(sizeof(*exchange));
	unsigned int i;

	exchange->fixture = fixture;
	test_on_free(free_action, exchange);
	if (!shape)
		return exchange;

	exchange->shape = *shape;
	for (i = 0; i < shape->nr_args; i++)
		alloc_buffer(shape, &exchange->arg_buffers[i], shape->args[i]);
	for (i = 0; i < shape->nr_room; i++)
		alloc_buffer(shape, &exchange->result_buffers[i], shape->room[i]);
	if (shape->call_filler)
		alloc_buffer(shape, &exchange->filler, shape->call_filler);
	if (shape->reply_bufs) {
		alloc_buffer(shape, &exchange->reply_buffers[0], REPLY_CUT);
		alloc_buffer(shape, &exchange->reply_buffers[1],
			     whole_reply_max(shape) - REPLY_CUT);
		exchange->reply_copy = test_alloc(whole_reply_max(shape));
	}
	return exchange;
}

struct exchange **exchanges_create(struct fixture *fixture, const struct shape *shape,
				   unsigned int count)
{
	struct exchange **exchanges = test_alloc(count * sizeof(*exchanges));

	while (count--)
		exchanges[count] = exchange_create(fixture, shape);
	return exchanges;
}

struct exchange *exchange_create_chunked(struct fixture *fixture)
{
	struct shape shape = {};

	shape_set(&shape, 9001, 9001);
	return exchange_create(fixture, &shape);
}

static u32 seed(const struct exchange *exchange, unsigned int stream)
{
	return seed_of(exchange->serial, stream);
}

static void fill_source(struct exchange *exchange, struct buffer *buffer, unsigned int stream,
			u32 len)
{
	buffer_select(buffer, exchange->shape.offset, len);
	buffer_fill(buffer, seed(exchange, stream), len);
}

/* Give the next call its bytes, and return its orders as words. */
static void renew(struct exchange *exchange, u32 words[ORDERS_WORDS])
{
	const struct shape *shape = &exchange->shape;
	struct orders orders = {
		.serial = exchange->next_serial ?: atomic_inc_return(&last_serial),
		.nr_args = shape->nr_args,
		.call_filler = shape->call_filler,
		.nr_results = shape->nr_results,
		.reply_filler = shape->reply_filler,
	};
	unsigned int i;

	memcpy(orders.results, shape->results, sizeof(orders.results));
	memcpy(words, &orders, sizeof(orders));
	exchange->serial = orders.serial;
	exchange->status = 0;

	for (i = 0; i < shape->nr_args; i++)
		fill_source(exchange, &exchange->arg_buffers[i], STREAM_ARG + i, shape->args[i]);
	if (shape->call_filler)
		fill_source(exchange, &exchange->filler, STREAM_CALL_FILLER, shape->call_filler);
	for (i = 0; i < shape->nr_room; i++)
		buffer_select(&exchange->result_buffers[i], shape->offset, shape->room[i]);
	visit_sinks(exchange, buffer_clear);
}

static void rewrite_sources(struct exchange *exchange)
{
	unsigned int i;

	for (i = 0; i < exchange->shape.nr_args; i++)
		buffer_clear(&exchange->arg_buffers[i]);
	if (exchange->shape.call_filler)
		buffer_clear(&exchange->filler);
	memset(exchange->writer.words, 0xff, sizeof(exchange->writer.words));
}

/* What a failed call left in its sinks is undefined, but must change no more. */
static int record_status(struct exchange *exchange, int status)
{
	exchange->status = status;
	if (status)
		visit_sinks(exchange, buffer_clear);
	if (status && exchange->rewrite)
		rewrite_sources(exchange);
	return status;
}

static void call_done(struct rchunk_call *call, int status)
{
	struct exchange *exchange = container_of(call, struct exchange, call);
	void (*then)(struct exchange *exchange) = exchange->then;
	struct fixture *fixture = exchange->fixture;

	fixture_enter_callback(fixture);
	record_status(exchange, status);
	if (atomic_xchg(&exchange->in_flight, 0) != 1)
		fail("a call that was not in flight completed, with %d", status);
	else if (then)
		then(exchange);
	fixture_leave_callback(fixture);
}

void exchange_prepare(struct exchange *exchange)
{
	const struct shape *shape = &exchange->shape;
	struct writer *writer = &exchange->writer;
	struct rchunk_call *call = &exchange->call;
	u32 i, orders[ORDERS_WORDS];

	renew(exchange, orders);
	exchange->xid = rchunk_conn_next_xid(exchange->fixture->conn);
	write_call_header(writer, exchange->xid, PROC_EXCHANGE);
	for (i = 0; i < ORDERS_WORDS; i++)
		write_word(writer, orders[i]);
	for (i = 0; i < shape->nr_args; i++) {
		write_word(writer, seed(exchange, STREAM_ARG + i));
		write_word(writer, shape->args[i]);
		write_buf(writer, exchange->arg_buffers[i].buf, RCHUNK_PART_PAYLOAD);
	}
	if (shape->call_filler)
		write_buf(writer, exchange->filler.buf, 0);

	/* The outputs keep their old values, which rchunk must not rely on. */
	for (i = 0; i < shape->nr_room; i++)
		exchange->results[i].buf = exchange->result_buffers[i].buf;
	for (i = 0; i < ARRAY_SIZE(exchange->reply_bufs); i++)
		exchange->reply_bufs[i] = exchange->reply_buffers[i].buf;

	call->args = writer->msg;
	call->results = exchange->results;
	call->nr_results = shape->nr_room;
	call->reply_max = reply_max(shape);
	call->reply_bufs = shape->reply_bufs ? exchange->reply_bufs : NULL;
	call->nr_reply_bufs = shape->reply_bufs ? ARRAY_SIZE(exchange->reply_bufs) : 0;
	call->flags = exchange->flags;
	call->done = call_done;
}

int exchange_submit(struct exchange *exchange, gfp_t gfp)
{
	int error;

	atomic_set(&exchange->in_flight, 1);
	error = rchunk_call_submit(exchange->fixture->conn, &exchange->call, gfp);
	if (error && atomic_xchg(&exchange->in_flight, 0) != 1)
		fail("a call that was refused with %d also completed", error);
	return error;
}

int exchange_submit_as(struct exchange *exchange, __be32 xid)
{
	exchange_prepare(exchange);
	exchange->xid = xid;
	exchange->writer.words[0] = xid;
	return exchange_submit(exchange, GFP_KERNEL);
}

int exchange_wait(struct exchange *exchange)
{
	return await(!atomic_read_acquire(&exchange->in_flight)) ? exchange->status : -ETIME;
}

static bool check_sources(struct exchange *exchange)
{
	const struct shape *shape = &exchange->shape;
	unsigned int i;

	for (i = 0; i < shape->nr_args; i++)
		if (!buffer_check(&exchange->arg_buffers[i], seed(exchange, STREAM_ARG + i),
				  shape->args[i]))
			return fail("the call changed its argument %u", i);
	return true;
}

static bool find_reply(struct exchange *exchange, struct reader *reader)
{
	const struct rchunk_call *call = &exchange->call;
	const struct buffer *buffers = exchange->reply_buffers;

	*reader = (struct reader){ call->reply ?: exchange->reply_copy, call->reply_len };
	if (!exchange->shape.reply_bufs)
		return expect(call->reply);
	if (!(call->form & RCHUNK_FORM_LONG_REPLY))
		return expect(call->reply) && buffer_check_clear(&buffers[0]) &&
		       buffer_check_clear(&buffers[1]);
	return expect(!call->reply) &&
	       buffer_extract(&buffers[0], exchange->reply_copy, REPLY_CUT) &&
	       buffer_extract(&buffers[1], exchange->reply_copy + REPLY_CUT,
			      call->reply_len - REPLY_CUT);
}

static bool check_result(struct exchange *exchange, struct reader *reader, unsigned int index)
{
	const struct rchunk_result *result = &exchange->results[index];
	const struct buffer *buffer = &exchange->result_buffers[index];
	bool offered = index < exchange->shape.nr_room;
	u32 tag = seed(exchange, STREAM_RESULT + index);
	u32 len = 0;

	if (index < exchange->shape.nr_results) {
		len = exchange->shape.results[index];
		if (!expect_eq(read_word(reader), tag) || !expect_eq(read_word(reader), len))
			return false;
	}
	if (offered && result->placed)
		return expect(exchange->form & RCHUNK_FORM_WRITE_CHUNK) &&
		       expect_eq(result->len, len) && buffer_check(buffer, tag, len);
	return read_pattern(reader, tag, len) &&
	       (!offered || (expect_eq(result->len, 0) && buffer_check_clear(buffer)));
}

static bool check_reply(struct exchange *exchange)
{
	const struct shape *shape = &exchange->shape;
	struct reader reader;
	unsigned int i;

	if (!find_reply(exchange, &reader) || !read_reply_header(&reader, exchange->xid) ||
	    !expect_eq(read_word(&reader), exchange->serial))
		return false;
	for (i = 0; i < max(shape->nr_results, shape->nr_room); i++)
		if (!check_result(exchange, &reader, i))
			return fail("in result %u", i);
	return read_pattern(&reader, seed(exchange, STREAM_REPLY_FILLER), shape->reply_filler) &&
	       expect_eq(reader.done, reader.len);
}

static bool blame(const struct exchange *exchange)
{
	const struct shape *shape = &exchange->shape;

	return fail("in a call of form %#x: first argument %u, first result %u, fillers %u and %u",
		    exchange->form, shape->args[0], shape->results[0], shape->call_filler,
		    shape->reply_filler);
}

bool exchange_check(struct exchange *exchange)
{
	bool good;

	exchange->form = exchange->call.form;
	good = check_reply(exchange) && check_sources(exchange);
	rchunk_call_release(&exchange->call);
	return good || blame(exchange);
}

bool exchange_start(struct exchange *exchange)
{
	exchange_prepare(exchange);
	return expect_eq(exchange_submit(exchange, GFP_KERNEL), 0);
}

bool exchange_finish(struct exchange *exchange)
{
	return expect_eq(exchange_wait(exchange), 0) && exchange_check(exchange);
}

void exchanges_start(struct exchange **exchanges, unsigned int count)
{
	while (count--)
		require(exchange_start(*exchanges++));
}

void exchanges_finish(struct exchange **exchanges, unsigned int count)
{
	while (count--)
		require(exchange_finish(*exchanges++));
}

static void put_args(struct exchange *exchange, struct rchunk_rpc *rpc)
{
	const struct shape *shape = &exchange->shape;
	u32 i, orders[ORDERS_WORDS];

	renew(exchange, orders);
	for (i = 0; i < ORDERS_WORDS; i++)
		rchunk_xdr_put_u32(rpc, orders[i]);
	for (i = 0; i < shape->nr_args; i++) {
		rchunk_xdr_put_u32(rpc, seed(exchange, STREAM_ARG + i));
		rchunk_xdr_put_payload(rpc, exchange->arg_buffers[i].buf);
	}
	put_pattern(rpc, seed(exchange, STREAM_CALL_FILLER), shape->call_filler);

	rchunk_rpc_expect(rpc, reply_max(shape) - REPLY_HEADER_WORDS * 4);
	for (i = 0; i < shape->nr_room; i++)
		rchunk_rpc_expect_payload(rpc, exchange->result_buffers[i].buf);
}

static bool get_results(struct exchange *exchange, struct rchunk_rpc *rpc)
{
	const struct shape *shape = &exchange->shape;
	const struct buffer *buffer = exchange->result_buffers;
	u32 i, tag;

	if (!expect_eq(rchunk_xdr_get_u32(rpc), exchange->serial))
		return false;
	for (i = 0; i < shape->nr_results; i++, buffer++) {
		tag = seed(exchange, STREAM_RESULT + i);
		if (!expect_eq(rchunk_xdr_get_u32(rpc), tag) ||
		    !expect_eq(rchunk_xdr_peek_payload(rpc), shape->results[i]) ||
		    !expect_eq(rchunk_xdr_get_payload(rpc, buffer->buf), shape->results[i]) ||
		    !buffer_check(buffer, tag, shape->results[i]))
			return fail("in result %u", i);
	}
	for (; i < shape->nr_room; i++, buffer++)
		if (!buffer_check_clear(buffer))
			return false;
	return get_pattern(rpc, seed(exchange, STREAM_REPLY_FILLER), shape->reply_filler);
}

static int run_simple(struct exchange *exchange)
{
	const struct rchunk_target target = {
		.program = TEST_PROGRAM,
		.version = TEST_VERSION,
		.timeout_ms = exchange->call.timeout_ms,
		.grace_ms = exchange->call.grace_ms,
	};
	struct rchunk_rpc *rpc = rchunk_rpc_begin(exchange->fixture->conn, &target, PROC_EXCHANGE);
	bool good = true;

	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	put_args(exchange, rpc);
	if (exchange->flags & RCHUNK_CALL_REPEATABLE)
		rchunk_rpc_set_repeatable(rpc);
	expect(!rchunk_rpc_sent(rpc));
	if (!record_status(exchange, rchunk_rpc_call(rpc))) {
		expect(rchunk_rpc_sent(rpc));
		exchange->form = rchunk_rpc_form(rpc);
		good = (get_results(exchange, rpc) && check_sources(exchange)) || blame(exchange);
	}
	return rchunk_rpc_end(rpc) ?: good ? 0 : -EILSEQ;
}

int exchange_run(struct exchange *exchange)
{
	if (exchange->shape.simple)
		return run_simple(exchange);

	exchange_prepare(exchange);
	if (record_status(exchange, rchunk_call_sync(exchange->fixture->conn, &exchange->call)))
		return exchange->status;
	return exchange_check(exchange) ? 0 : -EILSEQ;
}

bool exchange_expect_form(struct exchange *exchange, u32 form)
{
	if (form && conn_info(exchange->fixture->conn, remote_invalidate))
		form |= RCHUNK_FORM_REMOTE_INVALIDATE;
	return expect_eq(exchange->form, form) || blame(exchange);
}

void warm_up(struct fixture *fixture, u32 credits)
{
	struct exchange **exchanges = exchanges_create(fixture, NULL, credits);
	u32 now, round;

	for (round = 0; (now = conn_info(fixture->conn, credits)) < credits; round++) {
		require(expect_le(round, ilog2(credits)));
		service_hold(fixture->service, HOLD_ARRIVED);
		exchanges_start(exchanges, now);
		require(await(conn_info(fixture->server_conn, requests_held) == now));
		service_release(fixture->service);
		exchanges_finish(exchanges, now);
		require(fixture_settle(fixture));
	}
}
