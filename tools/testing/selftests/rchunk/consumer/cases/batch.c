// SPDX-License-Identifier: GPL-2.0-only
/* Calls that share a doorbell. */
#include "exchange.h"
#include "options.h"
#include "test.h"

#define DEPTH		32
#define PER_POST	16

struct burst {
	struct fixture *fixture;
	struct exchange **first, **second;
	unsigned int submitted;
	unsigned long start;
	unsigned long ticks;
	u64 posts;
	u64 completions;
};

static void burst_mark(struct burst *burst)
{
	struct rchunk_conn *conn = burst->fixture->conn;

	burst->posts = rchunk_conn_counter(conn, RCHUNK_COUNT_SEND_POSTS) - burst->posts;
	burst->completions = rchunk_conn_counter(conn, RCHUNK_COUNT_SEND_COMPLETIONS) -
			     burst->completions;
}

/* Submit the next of @second, and measure from the first to the last. */
static void burst_step(struct burst *burst)
{
	if (!burst->submitted) {
		burst->start = jiffies;
		burst->posts = 0;
		burst->completions = 0;
		burst_mark(burst);
	}
	expect_eq(exchange_submit(burst->second[burst->submitted], GFP_KERNEL), 0);
	if (burst->submitted == DEPTH - 1)
		burst->ticks = jiffies - burst->start;
	WRITE_ONCE(burst->submitted, burst->submitted + 1);
}

/*
 * A timer tick or a completion posts what is held, so the bound allows for those
 * that came. One of each may have been under way as the burst began.
 */
static void burst_finish(struct burst *burst)
{
	require(await(READ_ONCE(burst->submitted) == DEPTH));
	exchanges_finish(burst->second, DEPTH);
	require(fixture_settle(burst->fixture));
	burst_mark(burst);
	expect_le(burst->completions, DEPTH / 4);
	expect_le(burst->posts, DEPTH / PER_POST + burst->ticks + burst->completions + 2);
}

static void burst_prepare(struct burst *burst, u32 flags)
{
	unsigned int i;

	burst->submitted = 0;
	for (i = 0; i < DEPTH; i++) {
		burst->second[i]->flags = i < DEPTH - 1 ? flags : 0;
		exchange_prepare(burst->second[i]);
	}
}

static struct burst *burst_create(void)
{
	struct burst *burst = test_alloc(sizeof(*burst));

	burst->fixture = fixture_open();
	burst->first = exchanges_create(burst->fixture, NULL, DEPTH);
	burst->second = exchanges_create(burst->fixture, NULL, DEPTH);
	warm_up(burst->fixture, 2 * DEPTH);
	return burst;
}

static void flagged(void)
{
	struct burst *burst = burst_create();

	burst_prepare(burst, RCHUNK_CALL_MORE);
	while (burst->submitted < DEPTH)
		burst_step(burst);
	burst_finish(burst);
}

static void follow(struct exchange *exchange)
{
	burst_step(exchange->data);
}

/* Keep the connection's callbacks waiting until all the others are due. */
static void block(struct exchange *exchange)
{
	struct burst *burst = exchange->data;
	unsigned int i;

	for (i = 0; i < DEPTH; i++) {
		burst->first[i]->data = burst;
		burst->first[i]->then = follow;
		exchange_start(burst->first[i]);
	}
	await(!conn_info(burst->fixture->conn, calls_in_flight));
}

static void from_callbacks(void)
{
	struct burst *burst = burst_create();
	struct exchange *blocker = exchange_create(burst->fixture, NULL);
	unsigned int i;

	burst_prepare(burst, 0);
	blocker->data = burst;
	blocker->then = block;
	require(exchange_start(blocker));
	require(await(READ_ONCE(burst->submitted) == DEPTH));
	require(exchange_finish(blocker));
	for (i = 0; i < DEPTH; i++)
		require(exchange_finish(burst->first[i]));
	burst_finish(burst);
}

/* No call follows one that said so. */
static void broken_promise(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange;
	struct shape shape;
	unsigned int i;

	opt_shape(&shape);
	exchange = exchange_create(fixture, &shape);
	exchange->flags = RCHUNK_CALL_MORE;
	exchange->call.timeout_ms = 60 * MSEC_PER_SEC;
	for (i = 0; i < 3 * PER_POST; i++)
		require(expect_eq(exchange_run(exchange), 0));
}

const struct test_case batch_cases[] = {
	{ "batch_flagged", flagged },
	{ "batch_from_callbacks", from_callbacks },
	{ "batch_broken_promise", broken_promise },
	{}
};
