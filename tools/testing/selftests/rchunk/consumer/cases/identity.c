// SPDX-License-Identifier: GPL-2.0-only
/*
 * No copy of a repeated call runs after that call has completed. The call is inline,
 * so nothing but rchunk stands between a late copy and the service.
 */
#include "errand.h"
#include "options.h"
#include "test.h"

/* The common sequence of serials never gets this far. */
#define WATCHED_SERIAL	0x70000000

/* How many copies of the watched call the service has run. */
static atomic_t runs;

static void count_run(u32 serial)
{
	if (serial == WATCHED_SERIAL)
		atomic_inc(&runs);
}

static void watch(struct service *service)
{
	atomic_set(&runs, 0);
	service->witness = count_run;
	service->may_fail = true;
}

/* Hold requests at the last step before they run, where no loss can stop them. */
static void hold_running(struct service *service)
{
	service_hold(service, service->kind == SERVICE_SIMPLE ? HOLD_ARRIVED : HOLD_LOADED);
}

static struct exchange *watched_exchange(struct fixture *fixture)
{
	struct exchange *exchange;
	struct shape shape;

	opt_shape(&shape);
	exchange = exchange_create(fixture, &shape);
	exchange->next_serial = WATCHED_SERIAL;
	exchange->flags = RCHUNK_CALL_REPEATABLE;
	return exchange;
}

/* Returns the call's error, or else how many copies had run when it completed. */
static int call_and_count(void *exchange)
{
	return exchange_run(exchange) ?: atomic_read(&runs);
}

static void expect_other_call(struct fixture *fixture)
{
	expect_eq(exchange_run(exchange_create_chunked(fixture)), 0);
}

/* With "end=unlisten" the next connection is another listener's. */
static void lose_connection(struct fixture *fixture, unsigned int count)
{
	struct rchunk_conn *old = fixture->server_conn;

	switch (opt_ending()) {
	case END_UNLISTEN:
		service_unlisten(fixture->service);
		require(expect_eq(service_listen(fixture->service), 0));
		break;
	case END_RESET:
		fixture_reset(fixture);
		break;
	default:
		rchunk_disconnect(old);
	}
	fixture_await_reconnect(fixture, count);
	require(await(conn_count(fixture->server_conn, REQUESTS_RECEIVED)));
	expect(!conn_info(old, connected));
}

/*
 * The service has the first copy while "losses" connections go. Each repeat waits, and
 * no other call does. With "pause=1" the shell can look at the last repeat.
 */
static void copy_running(void)
{
	struct fixture *fixture = fixture_open();
	struct service *service = fixture->service;
	u32 loss, losses = opt_u32("losses", 1);
	struct errand *caller;

	watch(service);
	expect(conn_info(fixture->conn, identified));
	expect(conn_info(fixture->server_conn, identified));
	hold_running(service);
	caller = errand_start(fixture, call_and_count, watched_exchange(fixture));
	require(await(service_held(service)));
	service_let_pass(service);

	for (loss = 1; loss <= losses; loss++) {
		lose_connection(fixture, loss);
		expect_other_call(fixture);
		expect_eq(conn_count(fixture->server_conn, REPEATS_HELD), 1);
		require(expect(!errand_ended(caller)) && expect_eq(atomic_read(&runs), 0));
	}
	note("server=%u", conn_info(fixture->server_conn, id));
	if (opt_u32("pause", 0))
		test_pause();

	service_release(service);
	expect_eq(errand_wait(caller), 2);
	require(await(atomic_read(&service->closed) == losses));
	require(fixture_settle(fixture));
	expect_eq(atomic_read(&runs), 2);
}

/*
 * The first copy is behind another call: in the simple service with max_handlers=1, or
 * behind a request callback that sleeps. That copy never starts.
 */
static void copy_queued(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *blocker = exchange_create(fixture, NULL);
	struct rchunk_conn *old = fixture->server_conn;
	struct service *service = fixture->service;
	struct gate *gate = gate_create();
	struct errand *caller;

	watch(service);
	if (service->kind == SERVICE_SIMPLE)
		service_hold(service, HOLD_ARRIVED);
	else
		WRITE_ONCE(service->request_gate, gate);
	require(exchange_start(blocker));
	require(await(service_held(service) || gate_sleepers(gate)));
	service_let_pass(service);
	WRITE_ONCE(service->request_gate, NULL);
	caller = errand_start(fixture, call_and_count, watched_exchange(fixture));
	require(await(conn_count(old, REQUESTS_RECEIVED) == 2));

	lose_connection(fixture, 1);
	expect_eq(exchange_wait(blocker), -ECONNRESET);
	expect_other_call(fixture);
	if (service->kind == SERVICE_SIMPLE)
		await(errand_ended(caller));

	gate_open(gate);
	service_release(service);
	expect_eq(errand_wait(caller), 1);
	require(await(atomic_read(&service->closed)));
	require(fixture_settle(fixture));
	expect_eq(atomic_read(&runs), 1);
	if (service->kind != SERVICE_SIMPLE)
		expect_eq(conn_count(old, REQUESTS_UNSTARTED), 1);
}

/* A service with a queue of its own can tell that it should put the first copy unserved. */
static void copy_dropped(void)
{
	struct fixture *fixture = fixture_open();
	struct service *service = fixture->service;
	struct rchunk_request *request;
	struct errand *caller;

	watch(service);
	service_hold(service, HOLD_ARRIVED);
	caller = errand_start(fixture, call_and_count, watched_exchange(fixture));
	request = service_take(service);
	service_let_pass(service);
	expect(rchunk_request_connected(request));

	lose_connection(fixture, 1);
	expect(!rchunk_request_connected(request));
	require(await(conn_count(fixture->server_conn, REPEATS_HELD)));
	service_drop(request);
	expect_eq(errand_wait(caller), 1);
}

/* A consumer connects again by itself. An old XID is a repeat only on the handle's successor. */
static void successor(void)
{
	struct fixture *first = fixture_open();
	struct service *service = first->service;
	struct fixture *second = fixture_create(service), *unrelated = fixture_join(service);
	struct exchange *call = watched_exchange(first), *repeat = watched_exchange(second);
	struct exchange *namesake = exchange_create(unrelated, NULL);

	watch(service);
	hold_running(service);
	require(exchange_start(call));
	require(await(service_held(service)));
	service_let_pass(service);
	fixture_close(first);
	expect_eq(call->status, -ECONNRESET);

	second->params.replaces = first->conn;
	require(expect_eq(fixture_connect(second), 0));
	expect_eq(be32_to_cpu(rchunk_conn_next_xid(second->conn)) - be32_to_cpu(call->xid), 1);
	require(expect_eq(exchange_submit_as(repeat, call->xid), 0));
	require(expect_eq(exchange_submit_as(namesake, call->xid), 0));
	exchange_finish(namesake);
	expect_other_call(second);
	expect_eq(conn_count(second->server_conn, REPEATS_HELD), 1);
	expect_eq(rchunk_conn_quiesce(second->conn, 50), -ETIMEDOUT);
	expect_eq(atomic_read(&runs), 0);

	service_release(service);
	exchange_finish(repeat);
	expect_eq(atomic_read(&runs), 2);
	expect_eq(rchunk_conn_quiesce(second->conn, 60 * MSEC_PER_SEC), 0);
}

/*
 * The two ends of a test in pair/lost.sh. The client resets its connection while the
 * cable is cut, so the service still believes in it when the next one comes.
 */
static void unaware_service(void)
{
	struct service *service = service_start();

	watch(service);
	hold_running(service);
	test_pause();

	require(await(service_held(service)));
	service_let_pass(service);
	test_pause();

	/* The cable is still cut, and the client has dropped its end. */
	expect(conn_info(service->conns[0], connected));
	test_pause();

	/* The client has had the reply to another call. */
	require(expect_eq(service->nr_conns, 2));
	expect(!conn_info(service->conns[0], connected));
	expect_eq(conn_count(service->conns[1], REPEATS_HELD), 1);
	expect_eq(atomic_read(&runs), 0);
	service_release(service);
	test_pause();

	expect_eq(atomic_read(&runs), 2);
}

static void unaware_client(void)
{
	struct fixture *fixture = fixture_open();
	struct errand *caller = errand_start_call(watched_exchange(fixture));

	test_pause();

	fixture_reset(fixture);
	require(await(atomic_read(&fixture->events[RCHUNK_EVENT_DISCONNECTED])));
	test_pause();

	require(await(conn_count(fixture->conn, CALLS_REPEATED)));
	expect_other_call(fixture);
	expect(!errand_ended(caller));
	expect_eq(rchunk_conn_quiesce(fixture->conn, 50), -ETIMEDOUT);
	test_pause();

	expect_eq(errand_wait(caller), 0);
	expect_eq(rchunk_conn_quiesce(fixture->conn, 60 * MSEC_PER_SEC), 0);
}

const struct test_case identity_cases[] = {
	{ "copy_running", copy_running },
	{ "copy_queued", copy_queued },
	{ "copy_dropped", copy_dropped },
	{ "successor", successor },
	{ "unaware_service", unaware_service },
	{ "unaware_client", unaware_client },
	{}
};
