// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls that are given up while the service holds them. With "timeout_ms" a
 * deadline does it, and otherwise rchunk_call_cancel().
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "exchange.h"
#include "options.h"
#include "test.h"

static struct exchange *held_exchange(struct fixture *fixture)
{
	struct shape shape;

	opt_shape(&shape);
	service_hold(fixture->service, HOLD_ARRIVED);
	return exchange_create(fixture, &shape);
}

/* Start a call, wait for it to be held if it is @to_arrive, and give it up. Returns the error. */
static int start_and_give_up(struct exchange *exchange, bool to_arrive)
{
	struct fixture *fixture = exchange->fixture;
	unsigned int held = service_held(fixture->service);

	exchange->call.timeout_ms = opt_u32("timeout_ms", 0);
	exchange->call.grace_ms = opt_u32("grace_ms", 0);
	require(exchange_start(exchange));
	if (to_arrive)
		require(await(service_held(fixture->service) == held + 1));
	if (exchange->call.timeout_ms)
		return -ETIMEDOUT;

	local_bh_disable();
	rchunk_call_cancel(fixture->conn, &exchange->call);
	rchunk_call_cancel(fixture->conn, &exchange->call);
	local_bh_enable();
	return -ECANCELED;
}

static void expect_reusable(struct exchange *exchange)
{
	exchange->call.timeout_ms = 0;
	expect_eq(exchange_run(exchange), 0);
	rchunk_call_cancel(exchange->fixture->conn, &exchange->call);
	expect_eq(exchange_run(exchange), 0);
}

/* With credits=1. The first call has the credit, so the second is never sent. */
static void give_up_queued(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *first = held_exchange(fixture), *second = held_exchange(fixture);
	int error;

	require(exchange_start(first));
	require(await(service_held(fixture->service) == 1));
	error = start_and_give_up(second, false);
	expect_eq(exchange_wait(second), error);
	expect(!second->call.sent);

	service_release(fixture->service);
	exchange_finish(first);
	expect_eq(rchunk_conn_counter(fixture->server_conn, RCHUNK_COUNT_REQUESTS_RECEIVED), 1);
	expect_reusable(second);
}

/* The call ends at once, but its credit comes back only with the reply. */
static void give_up_inline(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = held_exchange(fixture);
	int error = start_and_give_up(exchange, true);

	expect_eq(exchange_wait(exchange), error);
	expect(exchange->call.sent);
	expect_eq(conn_info(fixture->conn, calls_in_flight), 1);

	service_release(fixture->service);
	require(fixture_settle(fixture));
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_DROPS_UNEXPECTED), 0);
	expect_reusable(exchange);
}

/* The peer can still reach the memory, so the call waits, and its reply counts. */
static void give_up_in_grace(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = held_exchange(fixture);

	start_and_give_up(exchange, true);
	msleep(100);
	expect_eq(atomic_read(&exchange->in_flight), 1);
	expect(conn_info(fixture->conn, pool.mrs_in_use));

	service_release(fixture->service);
	exchange_finish(exchange);
	expect_reusable(exchange);
}

/* Calls of every phase are cancelled as others end. Each ends once, with its data or none. */
static void give_up_racing(void)
{
	u32 i, round, rounds = opt_u32("rounds", 1), cancelled = 0;
	struct fixture *fixture = fixture_open();
	const unsigned int depth = 8;
	struct exchange **exchanges;
	struct shape shape;

	opt_shape(&shape);
	exchanges = exchanges_create(fixture, &shape, depth);
	for (round = 0; round < rounds; round++) {
		for (i = 0; i < depth; i++) {
			exchanges[i]->call.grace_ms = 3600 * MSEC_PER_SEC;
			exchange_prepare(exchanges[i]);
			require(expect_eq(exchange_submit(exchanges[i], GFP_NOWAIT), 0));
		}
		for (i = 0; i < depth; i++) {
			usleep_range(round % 4 * 200 + 1, round % 4 * 200 + 50);
			rchunk_call_cancel(fixture->conn, &exchanges[(i + round) % depth]->call);
		}
		for (i = 0; i < depth; i++) {
			if (exchange_wait(exchanges[i]) == -ECANCELED)
				cancelled++;
			else
				exchange_finish(exchanges[i]);
		}
	}
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_CALLS_FAILED), cancelled);
}

static void killed(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = held_exchange(fixture);

	allow_signal(SIGKILL);
	send_sig(SIGKILL, current, 1);
	expect_eq(exchange_run(exchange), -ECANCELED);
	disallow_signal(SIGKILL);

	service_release(fixture->service);
	expect_reusable(exchange);
}

/* siw's first message can go unread. The empty Write that cures this must do no harm. */
static void nudged(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = held_exchange(fixture);

	require(exchange_start(exchange));
	require(await(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_SEND_WRS) > 1));
	service_release(fixture->service);
	exchange_finish(exchange);
	expect_eq(exchange_run(exchange), 0);
}

const struct test_case expiry_cases[] = {
	{ "give_up_queued", give_up_queued },
	{ "give_up_inline", give_up_inline },
	{ "give_up_in_grace", give_up_in_grace },
	{ "give_up_racing", give_up_racing },
	{ "killed", killed },
	{ "nudged", nudged },
	{}
};
