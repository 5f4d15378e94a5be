// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making connections, and failing to.
 */
#include <rdma/ib_cm.h>

#include "exchange.h"
#include "options.h"
#include "stranger.h"
#include "test.h"

static void call_once(struct fixture *fixture)
{
	struct shape shape = {};

	shape_set(&shape, 9001, 9001);
	require(expect_eq(exchange_run(exchange_create(fixture, &shape)), 0));
}

static void expect_same_address(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
	char text_a[64], text_b[64];

	snprintf(text_a, sizeof(text_a), "%pISpc", a);
	snprintf(text_b, sizeof(text_b), "%pISpc", b);
	if (strcmp(text_a, text_b))
		fail("address %s is not %s", text_a, text_b);
}

/* Both ends tell the same story, "rounds" times over. */
static void connect_and_call(void)
{
	struct rchunk_conn_info *client = test_alloc(sizeof(*client));
	struct rchunk_conn_info *server = test_alloc(sizeof(*server));
	struct service *service = service_start();
	u32 rounds = opt_u32("rounds", 1);
	struct fixture *fixture;

	while (rounds--) {
		fixture = fixture_join(service);
		call_once(fixture);
		rchunk_conn_query(fixture->conn, client);
		rchunk_conn_query(fixture->server_conn, server);

		expect(client->connected && server->connected);
		expect(client->id != server->id);
		expect_same_address(&client->peer, &fixture->addr);
		expect_same_address(&client->peer, &server->local);
		expect_same_address(&client->local, &server->peer);
		expect_eq(client->remote_invalidate, server->remote_invalidate);
		expect_eq(client->remote_invalidate,
			  !((fixture->params.flags | service->params.flags) &
			    RCHUNK_CONN_NO_REMOTE_INVALIDATE));
		require(fixture_settle(fixture));
		fixture_close(fixture);
	}
	note("device=%s", client->device);
	note("local=%pISc", &client->local);
}

/* Connecting to "addr", where this case serves nothing, must fail with "error". */
static void bad_connect(void)
{
	struct fixture *fixture = fixture_create(NULL);
	u32 rounds = opt_u32("rounds", 1);

	while (rounds--)
		require(expect_eq(fixture_connect(fixture), opt_error()));
}

static void closed_port(void)
{
	struct service *service = service_start();

	service_unlisten(service);
	expect_eq(fixture_connect(fixture_create(service)), -ECONNREFUSED);
}

static void ignore_request(struct rchunk_request *request)
{
	rchunk_request_put(request);
}

static void port_in_use(void)
{
	static const struct rchunk_ops ops = { .request = ignore_request };
	const struct rchunk_params params = { .ops = &ops };
	struct service *service = service_start();
	struct rchunk_listener *second;

	second = rchunk_listen((struct sockaddr *)&service->addr, &params);
	if (!expect_eq(PTR_ERR_OR_ZERO(second), -EADDRINUSE) && !IS_ERR(second))
		rchunk_unlisten(second);
	call_once(fixture_join(service));
}

/* Pauses with one peer refused and one accepted. The refused one gets no event. */
static void refusal(void)
{
	struct service *service = service_start();

	service->refusal = -EPERM;
	expect_eq(fixture_connect(fixture_create(service)), -ECONNREFUSED);
	service->refusal = 0;
	call_once(fixture_join(service));
	test_pause();
}

/* With max_conns=2: pauses with a third peer turned away, then makes room for it. */
static void conn_limit(void)
{
	struct service *service = service_start();
	struct fixture *first = fixture_join(service), *second = fixture_join(service);

	expect_eq(fixture_connect(fixture_create(service)), -ECONNREFUSED);
	call_once(first);
	call_once(second);
	test_pause();

	require(fixture_settle(first));
	fixture_close(first);
	test_pause();
	call_once(fixture_join(service));
}

/* A listener rejects "rejections" attempts as stale or, with "stale=0", for its own reasons. */
static void rejected(void)
{
	struct stranger *stranger = stranger_start();
	struct fixture *fixture = stranger_fixture(stranger);

	stranger->reason = opt_u32("stale", 1) ? IB_CM_REJ_STALE_CONN : IB_CM_REJ_CONSUMER_DEFINED;
	WRITE_ONCE(stranger->rejections, opt_u32("rejections", U32_MAX));
	note("error=%d", -fixture_connect(fixture));
	note("attempts=%d", atomic_read(&stranger->attempts));
}

/* The peer accepts well after "client.connect_timeout_ms". */
static void accepted_late(void)
{
	struct stranger *stranger = stranger_start();
	struct fixture *fixture = stranger_fixture(stranger);

	WRITE_ONCE(stranger->delay_ms, 3 * fixture->params.connect_timeout_ms);
	expect_eq(fixture_connect(fixture), -ETIMEDOUT);
	await(atomic_read(&stranger->accepted));
}

static void note_memalloc(struct exchange *exchange)
{
	WRITE_ONCE(*(int *)exchange->data, !!(current->flags & PF_MEMALLOC));
}

/* A callback has PF_MEMALLOC just while swap is said to depend on its connection. */
static void memalloc(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create_chunked(fixture);
	bool wanted = fixture->params.flags & RCHUNK_CONN_MEMALLOC;
	int round, *seen = test_alloc(sizeof(*seen));

	exchange->data = seen;
	exchange->then = note_memalloc;
	for (round = 0; round < 3; round++) {
		WRITE_ONCE(*seen, -1);
		require(exchange_start(exchange) && exchange_finish(exchange));
		require(await(READ_ONCE(*seen) >= 0));
		expect_eq(*seen, wanted);
		wanted = !wanted;
		rchunk_conn_set_memalloc(fixture->conn, wanted);
	}
}

/* Serve another machine while paused. */
static void serve(void)
{
	struct service *service = service_start();

	test_pause();
	expect(service->nr_conns);
}

const struct test_case connect_cases[] = {
	{ "connect", connect_and_call },
	{ "bad_connect", bad_connect },
	{ "closed_port", closed_port },
	{ "port_in_use", port_in_use },
	{ "refusal", refusal },
	{ "conn_limit", conn_limit },
	{ "rejected", rejected },
	{ "accepted_late", accepted_late },
	{ "memalloc", memalloc },
	{ "serve", serve },
	{}
};
