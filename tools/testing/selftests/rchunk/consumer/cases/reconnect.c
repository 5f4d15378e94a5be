// SPDX-License-Identifier: GPL-2.0-only
/*
 * Connections with "client.reconnect=1", and which calls outlive their loss.
 */
#include "exchange.h"
#include "options.h"
#include "test.h"

#define SENT	4
#define QUEUED	4

static struct exchange **repeatable_exchanges(struct fixture *fixture, unsigned int count)
{
	struct exchange **exchanges;
	struct shape shape;

	opt_shape(&shape);
	exchanges = exchanges_create(fixture, &shape, count);
	while (count--)
		exchanges[count]->flags = RCHUNK_CALL_REPEATABLE;
	fixture->service->may_fail = true;
	return exchanges;
}

static int events(struct fixture *fixture, enum rchunk_event event)
{
	return atomic_read(&fixture->events[event]);
}

/* The service may come back with "new_inline_size", and then without remote invalidation. */
static void lose_connection(struct fixture *fixture)
{
	struct service *service = fixture->service;

	switch (opt_ending()) {
	case END_UNLISTEN:
		service_unlisten(service);
		service->params.inline_size = opt_u32("new_inline_size", 0);
		service->params.flags |= RCHUNK_CONN_NO_REMOTE_INVALIDATE;
		require(expect_eq(service_listen(service), 0));
		break;
	case END_RESET:
		fixture_reset(fixture);
		break;
	case END_DEVICE:
		test_pause();
		break;
	default:
		rchunk_disconnect(fixture->server_conn);
	}
}

/* With credits=4. Every other call is repeatable, and those come again in order. */
static void repeat(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = repeatable_exchanges(fixture, SENT + QUEUED);
	struct service *service = fixture->service;
	struct rchunk_request *request;
	unsigned int i;

	for (i = 1; i < SENT + QUEUED; i += 2)
		exchanges[i]->flags = 0;
	warm_up(fixture, SENT);
	service_hold(service, HOLD_ARRIVED);
	exchanges_start(exchanges, SENT + QUEUED);
	require(await(service_held(service) == SENT));

	/* A repeat would wait for a first copy that the service still had. */
	for (i = 0; i < SENT; i++)
		service_drop(service_take(service));
	lose_connection(fixture);
	fixture_await_reconnect(fixture, 1);
	require(await(events(fixture, RCHUNK_EVENT_RECONNECTED) == 1));
	for (i = 1; i < SENT + QUEUED; i += 2) {
		expect_eq(atomic_read(&exchanges[i]->in_flight), 0);
		expect_eq(exchanges[i]->status, i < SENT ? -ECONNRESET : -ENOTCONN);
		expect_eq(exchanges[i]->call.sent, i < SENT);
	}

	for (i = 0; i < SENT + QUEUED; i += 2) {
		request = service_take(service);
		expect(request->xid == exchanges[i]->xid);
		service_resume(request);
		exchange_finish(exchanges[i]);
		exchange_expect_form(exchanges[i], opt_form());
	}
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_CALLS_REPEATED), SENT / 2);
}

/* The service goes away under one call, and stays away. Pauses meanwhile. */
static void while_down(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = repeatable_exchanges(fixture, 4);
	struct exchange *sent = exchanges[0], *unsent = exchanges[1], *other = exchanges[2];

	service_hold(fixture->service, HOLD_ARRIVED);
	require(exchange_start(sent));
	require(await(service_held(fixture->service)));
	service_unlisten(fixture->service);
	require(await(events(fixture, RCHUNK_EVENT_DISCONNECTED)));
	require(await(conn_info(fixture->conn, error) == -ECONNREFUSED));
	require(exchange_start(unsent));
	note("client=%u", conn_info(fixture->conn, id));
	test_pause();

	require(exchange_start(other));
	rchunk_call_cancel(fixture->conn, &other->call);
	expect_eq(exchange_wait(other), -ECANCELED);
	other->call.timeout_ms = 20;
	expect_eq(exchange_run(other), -ETIMEDOUT);
	other->flags |= RCHUNK_CALL_NOWAIT;
	expect_eq(exchange_run(other), -EAGAIN);
	other->flags = 0;
	expect_eq(exchange_run(other), -ENOTCONN);

	expect(atomic_read(&sent->in_flight) && atomic_read(&unsent->in_flight));
	fixture_close(fixture);
	expect_eq(sent->status, -ECONNRESET);
	expect_eq(unsent->status, -ENOTCONN);
	expect_eq(conn_info(fixture->conn, error), -ESHUTDOWN);
	expect_eq(exchange_run(exchanges[3]), -ENOTCONN);
}

/* Each wait is at least half of one that doubles. A call made meanwhile succeeds. */
static void back_off(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = repeatable_exchanges(fixture, 1)[0];
	const struct rchunk_params *params = &fixture->params;
	struct service *service = fixture->service;
	unsigned int i;
	u32 wait;

	WRITE_ONCE(service->refusal, -EPERM);
	rchunk_disconnect(fixture->server_conn);
	require(await(READ_ONCE(service->nr_refused) > ARRAY_SIZE(service->refused_at)));
	for (i = 1; i < ARRAY_SIZE(service->refused_at); i++) {
		wait = min(params->reconnect_ms << i, params->reconnect_max_ms);
		expect_le(wait / 2, jiffies_to_msecs(service->refused_at[i] -
						     service->refused_at[i - 1]));
	}

	WRITE_ONCE(service->refusal, 0);
	expect_eq(exchange_run(exchange), 0);
	fixture_await_reconnect(fixture, 1);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_RECONNECTS_FAILED),
		  service->nr_refused);
}

static void hang_up_on_poison(struct rchunk_request *request)
{
	struct service *service = service_of(request);
	struct exchange *poison = service->intercept_data;

	if (request->xid == poison->xid) {
		rchunk_disconnect(request->conn);
		rchunk_request_put(request);
	} else {
		responder_serve(service, request);
	}
}

/* One call always breaks the connection. Only that one is given up. */
static void poisoned(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = repeatable_exchanges(fixture, SENT + QUEUED);
	u32 sends = fixture->params.max_transmissions ?: 5;

	require(fixture_settle(fixture));
	warm_up(fixture, SENT);
	fixture->service->intercept_data = exchanges[0];
	fixture->service->intercept = hang_up_on_poison;
	exchanges_start(exchanges, SENT + QUEUED);

	expect_eq(exchange_wait(exchanges[0]), -ECONNABORTED);
	expect(exchanges[0]->call.sent);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_CALLS_ABORTED), 1);
	exchanges_finish(exchanges + 1, SENT + QUEUED - 1);
	fixture_await_reconnect(fixture, sends);
}

/* A call that was abandoned is not repeated when the connection goes. Its neighbour is. */
static void abandoned_neighbour(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = repeatable_exchanges(fixture, 2);

	service_hold(fixture->service, HOLD_ARRIVED);
	exchanges[0]->call.grace_ms = 1;
	exchanges_start(exchanges, 2);
	require(await(service_held(fixture->service) == 2));
	rchunk_call_cancel(fixture->conn, &exchanges[0]->call);
	expect_eq(exchange_wait(exchanges[0]), -ECANCELED);

	fixture_reset(fixture);
	fixture_await_reconnect(fixture, 1);
	require(await(conn_count(fixture->server_conn, REPEATS_HELD)));
	service_release(fixture->service);
	exchange_finish(exchanges[1]);
	expect_eq(conn_count(fixture->server_conn, REQUESTS_RECEIVED), 1);
}

/* Other requests are put unanswered. The next connection brings them again. */
static struct rchunk_request *take_current(struct fixture *fixture, __be32 xid)
{
	struct rchunk_request *request;

	for (;;) {
		request = service_take(fixture->service);
		if (request->conn == fixture->server_conn && request->xid == xid)
			return request;
		service_drop(request);
	}
}

/* Each connection answers one call of "depth", and is cut as the window opens. */
static void storm(void)
{
	u32 round, rounds = opt_u32("rounds", 1), depth = opt_u32("depth", 128);
	struct fixture *fixture = fixture_open();
	struct exchange **exchanges = repeatable_exchanges(fixture, depth);
	struct service *service = fixture->service;

	service_hold(service, HOLD_ARRIVED);
	exchanges_start(exchanges, depth);
	for (round = 0; round < rounds; round++) {
		service_resume(take_current(fixture, exchanges[round]->xid));
		require(exchange_finish(exchanges[round]));
		rchunk_disconnect(fixture->server_conn);
		fixture_await_reconnect(fixture, round + 1);
	}
	require(await(atomic_read(&service->closed) == rounds));
	require(await(rchunk_conn_counter(fixture->server_conn, RCHUNK_COUNT_REQUESTS_RECEIVED)));
	service_release(service);
	exchanges_finish(exchanges + rounds, depth - rounds);
	expect_eq(rchunk_conn_counter(fixture->conn, RCHUNK_COUNT_RECONNECTS), rounds);
}

const struct test_case reconnect_cases[] = {
	{ "repeat", repeat },
	{ "while_down", while_down },
	{ "back_off", back_off },
	{ "poisoned", poisoned },
	{ "abandoned_neighbour", abandoned_neighbour },
	{ "storm", storm },
	{}
};
