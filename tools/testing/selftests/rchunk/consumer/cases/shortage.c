// SPDX-License-Identifier: GPL-2.0-only
/*
 * Allocations or DMA mappings fail for a while. Each case pauses twice: for the shell to
 * start the shortage, and for the shell to end it.
 */
#include "exchange.h"
#include "options.h"
#include "test.h"

enum stage {
	STAGE_CALL,
	STAGE_LOAD,
	STAGE_REPLY,
};

static struct exchange *shaped_exchange(struct fixture *fixture)
{
	struct shape shape;

	opt_shape(&shape);
	warm_up(fixture, 2);
	return exchange_create(fixture, &shape);
}

static struct rchunk_request *start_and_take(struct exchange *exchange, enum hold hold)
{
	struct service *service = exchange->fixture->service;
	struct rchunk_request *request;

	service_hold(service, hold);
	require(exchange_start(exchange));
	request = service_take(service);
	service_let_pass(service);
	return request;
}

/*
 * A call meets the shortage at "stage", and ends by itself afterwards. With "slow=1"
 * another call is held throughout, so there is something to wait for in vain.
 */
static void shortage_passes(void)
{
	static const char *const stages[] = { "call", "load", "reply", NULL };
	enum stage stage = opt_choice("stage", stages);
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = shaped_exchange(fixture);
	struct exchange *slow = exchange_create(fixture, NULL);
	struct rchunk_conn *conn = stage == STAGE_CALL ? fixture->conn : fixture->server_conn;
	struct rchunk_request *held = NULL, *request = NULL;

	if (opt_u32("slow", 0))
		held = start_and_take(slow, HOLD_ARRIVED);
	if (stage != STAGE_CALL)
		request = start_and_take(exchange,
					 stage == STAGE_LOAD ? HOLD_ARRIVED : HOLD_LOADED);
	note("starved=%u", conn_info(conn, id));
	test_pause();

	if (request)
		service_resume(request);
	else
		require(exchange_start(exchange));
	require(await(conn_count(conn, MEMORY_WAITS) >= 2 || !atomic_read(&exchange->in_flight)));
	require(atomic_read(&exchange->in_flight) ||
		fail("the call ended in the shortage, with %d", exchange->status));
	test_pause();

	exchange_finish(exchange);
	if (held) {
		service_resume(held);
		exchange_finish(slow);
	}
}

/* With nothing else in flight, a call fails once the stall limit has passed, and not before. */
static void shortage_lasts(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = shaped_exchange(fixture);
	unsigned long start;

	test_pause();
	start = jiffies;
	require(exchange_start(exchange));
	expect_eq(exchange_wait(exchange), -ENOMEM);
	expect_le(fixture->params.stall_timeout_ms, jiffies_to_msecs(jiffies - start));
	expect(!exchange->call.sent);
	test_pause();

	expect_eq(exchange_run(exchange), 0);
}

/* While a call that was given up waits for memory, the peer goes on, and its reply ends it. */
static void shortage_answered(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = shaped_exchange(fixture);
	struct rchunk_request *request;
	int status;

	/* This leaves the service with all the memory that the next call needs. */
	require(expect_eq(exchange_run(exchange), 0));
	exchange->call.grace_ms = 1;
	request = start_and_take(exchange, HOLD_ARRIVED);
	test_pause();

	rchunk_call_cancel(fixture->conn, &exchange->call);
	require(await(conn_count(fixture->conn, MEMORY_WAITS) >= 2));
	service_resume(request);
	status = exchange_wait(exchange);
	expect(status == -ECANCELED || (!status && exchange_check(exchange)));
	expect_eq(conn_info(fixture->conn, error), 0);
	expect_eq(conn_count(fixture->conn, CALLS_DETACHED), 0);
	test_pause();

	expect_eq(exchange_run(exchange), 0);
}

/* With no memory to leave the peer, a call that is given up gets its own back by a fence. */
static void shortage_fences(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = shaped_exchange(fixture);

	fixture->service->may_fail = true;
	exchange->call.grace_ms = 1;
	exchange->rewrite = true;
	start_and_take(exchange, HOLD_ARRIVED);
	test_pause();

	rchunk_call_cancel(fixture->conn, &exchange->call);
	expect_eq(exchange_wait(exchange), -ECANCELED);
	expect(conn_info(fixture->conn, error));
	expect_eq(conn_info(fixture->conn, pool.mrs_in_use), 0);
	expect_eq(conn_count(fixture->conn, CALLS_DETACHED), 0);
	test_pause();

	fixture_close(fixture);
}

const struct test_case shortage_cases[] = {
	{ "shortage_passes", shortage_passes },
	{ "shortage_lasts", shortage_lasts },
	{ "shortage_answered", shortage_answered },
	{ "shortage_fences", shortage_fences },
	{}
};
