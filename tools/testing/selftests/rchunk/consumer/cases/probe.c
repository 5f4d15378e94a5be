// SPDX-License-Identifier: GPL-2.0-only
/*
 * Liveness probes, with "probe_ms", between ends that can hear each other.
 */
#include "exchange.h"
#include "options.h"
#include "test.h"

#define ENOUGH	4

/* A probe goes only once the one before has been answered. */
static void await_probes(struct rchunk_conn *conn)
{
	u64 goal = rchunk_conn_counter(conn, RCHUNK_COUNT_PROBES) + ENOUGH;

	require(await(rchunk_conn_counter(conn, RCHUNK_COUNT_PROBES) >= goal ||
		      conn_info(conn, error)));
	expect_eq(conn_info(conn, error), 0);
}

/* Probes go on to the end, so the connection never settles. */
static void finish(struct fixture *fixture)
{
	expect_eq(conn_info(fixture->conn, error), 0);
	fixture_end(fixture, END_CLOSE);
}

static void idle_probes(void)
{
	struct fixture *fixture = fixture_open();
	bool by_client = fixture->params.probe_ms;

	require(expect_eq(exchange_run(exchange_create(fixture, NULL)), 0));
	await_probes(by_client ? fixture->conn : fixture->server_conn);
	expect_eq(rchunk_conn_counter(by_client ? fixture->server_conn : fixture->conn,
				      RCHUNK_COUNT_PROBES), 0);
	expect_eq(rchunk_conn_counter(fixture->server_conn, RCHUNK_COUNT_REQUESTS_RECEIVED) > 1,
		  by_client);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_CALLS), 1);
	finish(fixture);
}

/* With the consumer's "window" full, probes are "calls" if a credit can be kept. */
static void busy_probes(void)
{
	u32 window = opt_u32("window", 1);
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = exchanges_create(fixture, NULL, window + 1);
	struct service *service = fixture->service;
	u64 received;

	require(expect_eq(exchange_run(exchanges[0]), 0));
	expect_eq(conn_info(fixture->conn, credits), window);
	service_hold(service, HOLD_ARRIVED);
	exchanges_start(exchanges, window + 1);
	require(await(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_CALLS) == window + 1));
	require(await(service_held(service) == opt_u32("max_handlers", window)));

	await_probes(fixture->conn);
	received = rchunk_conn_counter(fixture->server_conn, RCHUNK_COUNT_REQUESTS_RECEIVED);
	await_probes(fixture->conn);
	expect_eq(rchunk_conn_counter(fixture->server_conn, RCHUNK_COUNT_REQUESTS_RECEIVED) >
		  received, opt_u32("calls", 1));
	expect_eq(conn_info(fixture->conn, calls_queued), 1);
	expect_eq(rchunk_conn_counter(fixture->server_conn, RCHUNK_COUNT_OVERRUNS), 0);

	service_release(service);
	exchanges_finish(exchanges, window + 1);
	finish(fixture);
}

/* The kept credit must not stop a shared queue's grant from growing. */
static void window_grows(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = exchanges_create(fixture, NULL, 16);
	struct service *service = fixture->service;
	unsigned int i;

	service_hold(service, HOLD_ARRIVED);
	exchanges_start(exchanges, 16);
	for (i = 0; i < 4; i++) {
		require(await(service_held(service) >= 2 + i));
		service_resume(service_take(service));
		require(exchange_finish(exchanges[i]));
	}
	service_release(service);
	exchanges_finish(exchanges + i, 16 - i);
}

/* A drain waits for a held request, and answers probes meanwhile. */
static void probed_drain(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create(fixture, NULL);
	struct service *service = fixture->service;

	service_hold(service, HOLD_ARRIVED);
	require(exchange_start(exchange));
	require(await(service_held(service)));
	expect_eq(rchunk_listener_drain(service->listener, 0), -ETIMEDOUT);
	await_probes(fixture->conn);

	service_release(service);
	exchange_finish(exchange);
	expect_eq(rchunk_listener_drain(service->listener, 600 * MSEC_PER_SEC), 0);
	fixture_close(fixture);
}

static void unanswered_probe(void)
{
	struct service *service = service_start();
	struct fixture *fixture;

	service->mute = true;
	fixture = fixture_join(service);
	require(await(conn_info(fixture->conn, error)));
	expect_eq(conn_info(fixture->conn, error), -ETIMEDOUT);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_PROBES), 1);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_STALLS), 1);
	fixture_close(fixture);
}

const struct test_case probe_cases[] = {
	{ "idle_probes", idle_probes },
	{ "busy_probes", busy_probes },
	{ "window_grows", window_grows },
	{ "probed_drain", probed_drain },
	{ "unanswered_probe", unanswered_probe },
	{}
};
