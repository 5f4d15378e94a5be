// SPDX-License-Identifier: GPL-2.0-only
/*
 * Slow calls, busy handlers and closed connections cost others no more than the limits say.
 */
#include "exchange.h"
#include "options.h"
#include "test.h"

#define DEFAULT_HANDLERS	32
#define SHARED_PLACES		512

/*
 * A quick call ends while the service holds "slow" ones, which were the connection's
 * first. With "client.reconnect=1" they are repeated, and so open the next one too.
 */
static void overtake(void)
{
	struct fixture *fixture = fixture_open();
	struct service *service = fixture->service;
	u32 i, count = opt_u32("slow", 1);
	struct exchange **slow = exchanges_create(fixture, NULL, count);
	struct exchange *quick = exchange_create_chunked(fixture);

	for (i = 0; i < count; i++)
		slow[i]->flags = RCHUNK_CALL_REPEATABLE;
	service_hold(service, HOLD_ARRIVED);
	exchanges_start(slow, count);
	require(await(service_held(service) == count));

	if (fixture->params.flags & RCHUNK_CONN_RECONNECT) {
		for (i = 0; i < count; i++)
			service_drop(service_take(service));
		rchunk_disconnect(fixture->server_conn);
		fixture_await_reconnect(fixture, 1);
		require(await(service_held(service) == count));
	}
	service_let_pass(service);
	require(exchange_start(quick));
	require(exchange_finish(quick));
	expect_eq(conn_info(fixture->conn, calls_in_flight), count);
	expect(conn_count(fixture->conn, CREDIT_QUERIES));
	expect_eq(conn_count(fixture->server_conn, REQUESTS_RECEIVED),
		  count + 1 + !!fixture->params.probe_ms);
	expect_eq(conn_info(fixture->server_conn, shares_receives),
		  !!service->params.shared_receives);

	service_release(service);
	exchanges_finish(slow, count);
}

/* A caller that will not queue gets its turn beside a slow call too. */
static void overtake_nowait(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = exchanges_create(fixture, NULL, 2);
	struct exchange *slow = exchanges[0], *quick = exchanges[1];

	service_hold(fixture->service, HOLD_ARRIVED);
	require(exchange_start(slow));
	require(await(service_held(fixture->service)));
	service_let_pass(fixture->service);

	quick->flags = RCHUNK_CALL_NOWAIT;
	require(expect_eq(exchange_run(quick), -EAGAIN));
	require(await(atomic_read(&fixture->events[RCHUNK_EVENT_SPACE])));
	expect_eq(exchange_run(quick), 0);
	service_release(fixture->service);
	exchange_finish(slow);
}

/* With max_conns=1. A closed connection keeps its place until its request has been put. */
static void orphan(void)
{
	struct fixture *fixture = fixture_open();
	struct service *service = fixture->service;
	struct fixture *next = fixture_create(service);
	struct exchange *exchange = exchange_create(fixture, NULL);

	service_hold(service, HOLD_ARRIVED);
	require(exchange_start(exchange));
	require(await(service_held(service)));
	fixture_end(fixture, END_CLOSE);
	if (service->kind != SERVICE_SIMPLE)
		require(await(atomic_read(&service->closed)));
	require(expect_eq(fixture_connect(next), -ECONNREFUSED));

	service_release(service);
	require(await(!fixture_connect(next)));
	expect_eq(exchange_run(exchange_create(next, NULL)), 0);
}

static int call_procedure(struct fixture *fixture, u32 procedure)
{
	static const struct rchunk_target target = {
		TEST_PROGRAM, TEST_VERSION, .timeout_ms = 60 * MSEC_PER_SEC
	};
	struct rchunk_rpc *rpc = require_ptr(rchunk_rpc_begin(fixture->conn, &target, procedure));

	if (procedure == PROC_FAIL)
		rchunk_xdr_put_u32(rpc, 0);
	rchunk_rpc_call(rpc);
	return rchunk_rpc_end(rpc);
}

/* Every place is taken, but a newcomer runs a handler, and its closing is reported. */
static void visit_full_server(struct service *service)
{
	struct fixture *fixture = fixture_join(service);

	expect_eq(call_procedure(fixture, PROC_FAIL), 0);
	fixture_close(fixture);
	await(atomic_read(&service->closed) == 1);
}

/*
 * With service=simple. Each of "clients" has a call for each of its handlers. Those
 * then wait for one of a few buffers, which only after-reply functions give back.
 */
static void crowd(void)
{
	u32 i, clients = opt_u32("clients", 1), running = SHARED_PLACES + clients;
	struct exchange ***calls = test_alloc(clients * sizeof(*calls));
	struct semaphore *pool = test_alloc(sizeof(*pool));
	struct service *service = service_start();
	struct fixture *fixture = NULL;
	struct shape shape;

	opt_shape(&shape);
	sema_init(pool, 4);
	service->pool = pool;
	service_hold(service, HOLD_ARRIVED);
	for (i = 0; i < clients; i++) {
		fixture = fixture_join(service);
		calls[i] = exchanges_create(fixture, &shape, DEFAULT_HANDLERS);
		exchanges_start(calls[i], DEFAULT_HANDLERS);
		require(await(conn_info(fixture->server_conn, requests_held) == DEFAULT_HANDLERS));
	}
	require(await(service_held(service) >= running));
	expect_eq(call_procedure(fixture, PROC_NULL), 0);
	visit_full_server(service);
	expect_eq(service_held(service), running);

	service_release(service);
	for (i = 0; i < clients; i++)
		exchanges_finish(calls[i], DEFAULT_HANDLERS);
}

const struct test_case fairness_cases[] = {
	{ "overtake", overtake },
	{ "overtake_nowait", overtake_nowait },
	{ "orphan", orphan },
	{ "crowd", crowd },
	{}
};
