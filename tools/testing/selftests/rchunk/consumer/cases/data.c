// SPDX-License-Identifier: GPL-2.0-only
/*
 * One call at a time: do the bytes arrive, and in which form?
 */
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>

#include "exchange.h"
#include "options.h"
#include "test.h"

/* Make "calls" calls of one shape, which must travel in "form". */
static void transfer(void)
{
	struct fixture *fixture = fixture_open();
	u32 calls = opt_u32("calls", 2), form = opt_form();
	struct exchange *exchange;
	struct shape shape;

	opt_shape(&shape);
	exchange = exchange_create(fixture, &shape);
	while (calls--) {
		require(expect_eq(exchange_run(exchange), 0));
		require(exchange_expect_form(exchange, form));
		if (!shape.simple)
			note("xid=0x%08x", be32_to_cpu(exchange->xid));
	}

	/*
	 * A close can overtake the completion of the last reply, which then fails though
	 * it was delivered. A remote service cannot be watched, but answers in order.
	 */
	if (!fixture->service)
		expect_eq(exchange_run(exchange_create(fixture, NULL)), 0);
}

/* A call of this shape must fail with "error", and cost the connection nothing. */
static void too_large(void)
{
	struct fixture *fixture = fixture_open();
	int error = opt_error();
	bool sent = error != -EMSGSIZE;
	struct shape shape;

	opt_shape(&shape);
	fixture->service->may_fail = true;
	expect_eq(exchange_run(exchange_create(fixture, &shape)), error);
	require(fixture_settle(fixture));

	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_CALLS), sent);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_REFUSED), !sent);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_CALLS_FAILED), sent);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_ERRORS_RECEIVED), sent);
	expect_eq(rchunk_conn_counter(fixture->server_conn, RCHUNK_COUNT_ERRORS_SENT), sent);
	expect_eq(exchange_run(exchange_create(fixture, NULL)), 0);
}

/* Send and receive each of "lengths" at each of "offsets". Both lists rise. */
static void sizes(void)
{
	struct fixture *fixture = fixture_open();
	u32 lengths[24], offsets[8], nr_lengths, nr_offsets, i, j;
	struct exchange *exchange;
	struct shape shape;

	nr_lengths = opt_list("lengths", lengths, ARRAY_SIZE(lengths));
	nr_offsets = opt_list("offsets", offsets, ARRAY_SIZE(offsets));
	require(expect(nr_lengths && nr_offsets));
	opt_shape(&shape);
	shape_set(&shape, lengths[nr_lengths - 1], lengths[nr_lengths - 1]);
	shape.offset = offsets[nr_offsets - 1];
	exchange = exchange_create(fixture, &shape);

	for (i = 0; i < nr_lengths; i++) {
		for (j = 0; j < nr_offsets; j++) {
			shape_set(&exchange->shape, lengths[i], lengths[i]);
			exchange->shape.offset = offsets[j];
			require(expect_eq(exchange_run(exchange), 0));
		}
	}
}

/*
 * One length of a shape, swept across the threshold.
 *
 * @len: the length
 * @room: another that follows it, or NULL
 * @last_inline: its greatest value that fits a Send
 * @form: what a greater one needs
 */
struct sweep {
	u32 *len;
	u32 *room;
	u32 step;
	u32 last_inline;
	u32 form;
};

#define SWEEP_MARGIN	12

/* Pass both the length that fills a Send, and the threshold itself. */
static void sweep(struct exchange *exchange, u32 threshold, const struct sweep *sweep)
{
	u32 len;

	for (len = sweep->last_inline - SWEEP_MARGIN; len <= threshold + SWEEP_MARGIN;
	     len += sweep->step) {
		*sweep->len = len;
		if (sweep->room)
			*sweep->room = len;
		require(expect_eq(exchange_run(exchange), 0));
		require(exchange_expect_form(exchange, len > sweep->last_inline ? sweep->form : 0));
	}
	*sweep->len = 0;
	if (sweep->room)
		*sweep->room = 0;
}

/* The ends must agree on "threshold", and go inline up to exactly that. */
static void threshold(void)
{
	struct fixture *fixture = fixture_open();
	u32 limit = opt_u32("threshold", 0), most = limit + SWEEP_MARGIN;
	u32 call_room = limit - TRANSPORT_HEADER_LEN - CALL_FIXED_LEN - ITEM_HEAD_LEN;
	u32 reply_room = limit - TRANSPORT_HEADER_LEN - REPLY_FIXED_LEN - ITEM_HEAD_LEN;
	struct exchange *exchange;
	struct shape first, *shape;
	struct sweep sweeps[4];
	unsigned int i;

	expect_eq(conn_info(fixture->conn, send_threshold), limit);
	expect_eq(conn_info(fixture->conn, recv_threshold), limit);
	expect_eq(conn_info(fixture->server_conn, send_threshold), limit);
	expect_eq(conn_info(fixture->server_conn, recv_threshold), limit);
	require(!test_failed());

	opt_shape(&first);
	shape_set(&first, most, most);
	first.call_filler = most;
	exchange = exchange_create(fixture, &first);
	shape = &exchange->shape;
	shape_set(shape, 0, 0);
	shape->call_filler = 0;

	sweeps[0] = (struct sweep){ shape->args, NULL, 1, call_room, RCHUNK_FORM_READ_CHUNK };
	sweeps[1] = (struct sweep){ shape->results, shape->room, 1, reply_room,
				    RCHUNK_FORM_WRITE_CHUNK };
	sweeps[2] = (struct sweep){ &shape->call_filler, NULL, 4, call_room,
				    RCHUNK_FORM_LONG_CALL };
	sweeps[3] = (struct sweep){ &shape->reply_filler, NULL, 4, reply_room,
				    RCHUNK_FORM_REPLY_CHUNK | RCHUNK_FORM_LONG_REPLY };
	for (i = 0; i < ARRAY_SIZE(sweeps); i++)
		sweep(exchange, limit, &sweeps[i]);
}

/* Longer than the least threshold, yet within the limit on a stack frame. */
#define STACK_LEN	981
#define STACK_GUARD	3

/* Send @memory as a payload, and receive another in its place. */
static noinline_for_stack void exchange_in_place(struct fixture *fixture, u8 *memory, u32 form)
{
	struct rchunk_buf buf = rchunk_buf_virt(memory + STACK_GUARD, STACK_LEN);
	struct exchange *exchange;
	struct shape shape = {};

	shape_set(&shape, STACK_LEN, STACK_LEN);
	exchange = exchange_create(fixture, &shape);
	exchange_prepare(exchange);
	memset(memory, 0, STACK_LEN + 2 * STACK_GUARD);
	memcpy(buf.addr, pattern_at(seed_of(exchange->serial, STREAM_ARG), 0), STACK_LEN);
	exchange->writer.parts[1].buf = buf;
	exchange->results[0].buf = buf;

	/* Some architectures, i386 among them, keep a module's data in vmalloc space. */
	if (is_vmalloc_addr(memory) && !object_is_on_stack(memory))
		form &= ~RCHUNK_FORM_BOUNCED;
	expect_eq(rchunk_buf_mappable(&buf), !(form & RCHUNK_FORM_BOUNCED));
	require(expect_eq(rchunk_call_sync(fixture->conn, &exchange->call), 0));
	exchange->form = exchange->call.form;
	exchange_expect_form(exchange, form);
	expect_eq(exchange->results[0].len, STACK_LEN);
	pattern_check(buf.addr, seed_of(exchange->serial, STREAM_RESULT), STACK_LEN);
	expect(!memchr_inv(memory, 0, STACK_GUARD));
	expect(!memchr_inv(buf.addr + STACK_LEN, 0, STACK_GUARD));
}

/* Memory that no device can be given is copied. Needs inline_size=1K. */
static void unmappable(void)
{
	static u8 in_module[STACK_LEN + 2 * STACK_GUARD];
	u8 on_stack[STACK_LEN + 2 * STACK_GUARD];

	exchange_in_place(fixture_open(), opt_u32("static", 0) ? in_module : on_stack, opt_form());
}

static void sink_filled(struct rchunk_request *request, int status)
{
	struct service *service = service_of(request);

	expect_eq(status, 0);
	atomic_inc_return(service->intercept_data);
	test_progress();
}

/* A sink gets what it has room for, an empty one nothing, and a long one no more. */
static void partial_pull(void)
{
	static const u32 room[] = { 5001, 0, 30000 }, filled[] = { 5001, 0, 20001 };
	const struct shape shape = { .nr_args = 3, .args = { 20001, 20001, 20001 } };
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create(fixture, &shape);
	atomic_t *done = test_alloc(sizeof(*done));
	struct rchunk_request *request;
	struct rchunk_buf sinks[3];
	struct buffer *buffers[3];
	unsigned int i;

	for (i = 0; i < 3; i++) {
		buffers[i] = buffer_create(BUFFER_PAGES, 7, room[i]);
		buffer_clear(buffers[i]);
		sinks[i] = buffers[i]->buf;
	}
	fixture->service->intercept_data = done;
	service_hold(fixture->service, HOLD_ARRIVED);
	require(exchange_start(exchange));
	request = service_take(fixture->service);
	require(expect_eq(request->nr_reads, 3));
	require(expect_eq(rchunk_request_pull(request, sinks, sink_filled, GFP_KERNEL),
			  -EINPROGRESS));
	require(await(atomic_read_acquire(done)));
	for (i = 0; i < 3; i++)
		buffer_check(buffers[i], seed_of(exchange->serial, STREAM_ARG + i), filled[i]);

	/* The chunks are still there to be pulled whole. */
	service_resume(request);
	exchange_finish(exchange);
	expect_eq(atomic_read(done), 1);
}

const struct test_case data_cases[] = {
	{ "transfer", transfer },
	{ "too_large", too_large },
	{ "sizes", sizes },
	{ "threshold", threshold },
	{ "unmappable", unmappable },
	{ "partial_pull", partial_pull },
	{}
};
