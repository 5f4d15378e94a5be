// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each result of rchunk_conn_quiesce().
 */
#include "errand.h"
#include "options.h"
#include "stranger.h"
#include "test.h"

/* The first limit is for a wait that cannot end, and the second for one that must. */
#define BRIEF_MS	50
#define AMPLE_MS	(60 * MSEC_PER_SEC)

#define DAY_MS		(24 * 3600 * MSEC_PER_SEC)

static struct exchange *start_held(struct fixture *fixture)
{
	struct exchange *exchange = exchange_create(fixture, NULL);
	unsigned int held = service_held(fixture->service);

	service_hold(fixture->service, HOLD_ARRIVED);
	require(exchange_start(exchange));
	require(await(service_held(fixture->service) == held + 1));
	service_let_pass(fixture->service);
	return exchange;
}

static void cancel(struct exchange *exchange)
{
	rchunk_call_cancel(exchange->fixture->conn, &exchange->call);
	require(expect_eq(exchange_wait(exchange), -ECANCELED));
}

/* Start a wait that cannot end yet, and see that calls go on beside it. */
static struct errand *start_waiting(struct fixture *fixture)
{
	struct errand *waiter = errand_start(fixture, errand_quiesce, fixture->conn);

	errand_await_sleep(waiter);
	expect_eq(rchunk_conn_quiesce(fixture->conn, BRIEF_MS), -ETIMEDOUT);
	expect_eq(exchange_run(exchange_create_chunked(fixture)), 0);
	errand_await_sleep(waiter);
	return waiter;
}

/* A call that has not ended is not waited for. */
static void quiesce_nothing(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange;

	expect_eq(rchunk_conn_quiesce(fixture->conn, DAY_MS), 0);
	expect_eq(rchunk_conn_quiesce(fixture->conn, DAY_MS + 1), -EINVAL);
	exchange = start_held(fixture);
	expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), 0);
	service_release(fixture->service);
	exchange_finish(exchange);
}

/* The wait is for both calls that were given up before it, and not for the one after. */
static void quiesce_given_up(void)
{
	struct fixture *fixture = fixture_open();
	struct service *service = fixture->service;
	struct errand *waiter;

	cancel(start_held(fixture));
	cancel(start_held(fixture));
	waiter = start_waiting(fixture);
	cancel(start_held(fixture));

	service_resume(service_take(service));
	require(await(conn_info(fixture->conn, calls_abandoned) == 2));
	errand_await_sleep(waiter);
	service_resume(service_take(service));
	expect_eq(errand_wait(waiter), 0);
	expect_eq(rchunk_conn_quiesce(fixture->conn, BRIEF_MS), -ETIMEDOUT);
}

/*
 * The service keeps a request while "losses" connections are reset. With "cancel=1" its
 * call was given up first, and a wait for it has begun.
 */
static void quiesce_lost(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = start_held(fixture);
	u32 loss, losses = opt_u32("losses", 1);
	struct errand *waiter = NULL;

	fixture->service->may_fail = true;
	if (opt_u32("cancel", 0)) {
		cancel(exchange);
		waiter = start_waiting(fixture);
	}
	for (loss = 1; loss <= losses; loss++) {
		fixture_reset(fixture);
		fixture_await_reconnect(fixture, loss);
	}
	expect_eq(exchange_wait(exchange), waiter ? -ECANCELED : -ECONNRESET);
	expect_eq(rchunk_conn_quiesce(fixture->conn, BRIEF_MS), -ETIMEDOUT);
	waiter = waiter ?: start_waiting(fixture);
	errand_await_sleep(waiter);

	service_release(fixture->service);
	expect_eq(errand_wait(waiter), 0);
	expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), 0);
}

/* The service puts a request unanswered, so only a reset ends the wait. */
static void quiesce_unanswered(void)
{
	struct fixture *fixture = fixture_open();
	struct errand *waiter;

	cancel(start_held(fixture));
	service_drop(service_take(fixture->service));
	waiter = start_waiting(fixture);
	fixture_reset(fixture);
	expect_eq(errand_wait(waiter), 0);
	fixture_await_reconnect(fixture, 1);
}

static void quiesce_interrupted(void)
{
	struct fixture *fixture = fixture_open();
	struct errand *killed, *closed;

	cancel(start_held(fixture));
	killed = start_waiting(fixture);
	closed = start_waiting(fixture);
	errand_kill(killed);
	expect_eq(errand_wait(killed), -EINTR);
	errand_await_sleep(closed);

	fixture_end(fixture, END_SERVER);
	expect_eq(errand_wait(closed), -ENOTCONN);
	expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), -ENOTCONN);
}

static void quiesce_stranger(void)
{
	struct stranger *stranger = stranger_start();
	struct fixture *fixture = stranger_fixture(stranger);
	struct exchange *exchange = exchange_create(fixture, NULL);
	unsigned int loss;

	require(expect_eq(fixture_connect(fixture), 0));
	expect(!conn_info(fixture->conn, identified));
	expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), 0);
	for (loss = 1; loss <= 2; loss++) {
		require(exchange_start(exchange));
		require(await(atomic_read(&stranger->calls) == loss));
		fixture_reset(fixture);
		expect_eq(exchange_wait(exchange), -ECONNRESET);
		expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), -EOPNOTSUPP);
		require(await(conn_count(fixture->conn, RECONNECTS) == loss));
		expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), -EOPNOTSUPP);
	}
}

/* For pair/lost.sh. Pauses with a call out, while the other machine loads rchunk anew. */
static void quiesce_restarted(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create(fixture, NULL);

	require(exchange_start(exchange));
	test_pause();

	expect_eq(exchange_wait(exchange), -ECONNRESET);
	expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), -ESTALE);
	expect_eq(exchange_run(exchange), 0);
	expect_eq(rchunk_conn_quiesce(fixture->conn, AMPLE_MS), -ESTALE);
}

const struct test_case quiesce_cases[] = {
	{ "quiesce_nothing", quiesce_nothing },
	{ "quiesce_given_up", quiesce_given_up },
	{ "quiesce_lost", quiesce_lost },
	{ "quiesce_unanswered", quiesce_unanswered },
	{ "quiesce_interrupted", quiesce_interrupted },
	{ "quiesce_stranger", quiesce_stranger },
	{ "quiesce_restarted", quiesce_restarted },
	{}
};
