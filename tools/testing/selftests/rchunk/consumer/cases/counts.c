// SPDX-License-Identifier: GPL-2.0-only
/*
 * What calls cost, and what an operator sees of them. These cases report figures,
 * and the scripts say what they must be.
 */
#include "exchange.h"
#include "options.h"
#include "test.h"

enum {
	SEND_WRS,
	SEND_POSTS,
	SEND_COMPLETIONS,
	SEND_QUEUE_FULL,
	RECV_POSTS,
	BOUNCES,
	ALLOCATIONS,
	REGISTRATIONS,
	LOCAL_INVALIDATIONS,
	REMOTE_INVALIDATIONS,
	REPLACED,
	NR_COSTS
};

static const char *const cost_names[NR_COSTS] = {
	"send_wrs", "send_posts", "send_completions", "send_queue_full", "recv_posts", "bounces",
	"allocations", "registrations", "local_invalidations", "remote_invalidations", "replaced",
};

static void read_costs(struct rchunk_conn *conn, u64 *costs)
{
	struct rchunk_pool_stats pool = conn_info(conn, pool);

	costs[SEND_WRS] = rchunk_conn_counter(conn, RCHUNK_COUNT_SEND_WRS);
	costs[SEND_POSTS] = rchunk_conn_counter(conn, RCHUNK_COUNT_SEND_POSTS);
	costs[SEND_COMPLETIONS] = rchunk_conn_counter(conn, RCHUNK_COUNT_SEND_COMPLETIONS);
	costs[SEND_QUEUE_FULL] = rchunk_conn_counter(conn, RCHUNK_COUNT_SEND_QUEUE_FULL);
	costs[RECV_POSTS] = rchunk_conn_counter(conn, RCHUNK_COUNT_RECV_POSTS);
	costs[BOUNCES] = rchunk_conn_counter(conn, RCHUNK_COUNT_BOUNCES);
	costs[ALLOCATIONS] = rchunk_conn_counter(conn, RCHUNK_COUNT_ALLOCATIONS) + pool.allocations;
	costs[REGISTRATIONS] = pool.registrations;
	costs[LOCAL_INVALIDATIONS] = pool.local_invalidations;
	costs[REMOTE_INVALIDATIONS] = pool.remote_invalidations;
	costs[REPLACED] = pool.replaced;
}

static void note_costs(const char *side, struct rchunk_conn *conn, const u64 *before)
{
	u64 after[NR_COSTS];
	unsigned int i;

	read_costs(conn, after);
	for (i = 0; i < NR_COSTS; i++)
		note("%s.%s=%llu", side, cost_names[i], after[i] - before[i]);
}

/* Work that found no MR of its size, or whose MR was revoked, does not wait for a new one. */
static bool has_grown(struct rchunk_conn *conn, const struct rchunk_pool_stats *before)
{
	struct rchunk_pool_stats now = conn_info(conn, pool);

	if (now.waits == before->waits && now.stand_ins == before->stand_ins)
		return now.mrs >= before->mrs;
	return now.mrs > before->mrs;
}

/* Settling after each call keeps one call's memory from overlapping the next's. */
static void run_calls(struct exchange *exchange, u32 count, u32 form)
{
	struct rchunk_conn *server = exchange->fixture->server_conn;
	struct rchunk_conn *client = exchange->fixture->conn;

	while (count--) {
		struct rchunk_pool_stats at_server = conn_info(server, pool);
		struct rchunk_pool_stats at_client = conn_info(client, pool);

		require(expect_eq(exchange_run(exchange), 0));
		require(exchange_expect_form(exchange, form));
		require(fixture_settle(exchange->fixture));
		require(await(has_grown(server, &at_server) && has_grown(client, &at_client)));
	}
}

/* What "calls" calls cost each end, after "warm" calls of the same shape and any "pause". */
static void costs(void)
{
	struct fixture *fixture = fixture_open();
	u64 client[NR_COSTS], server[NR_COSTS];
	struct exchange *exchange;
	u32 form = opt_form();
	struct shape shape;

	opt_shape(&shape);
	exchange = exchange_create(fixture, &shape);

	/* A connection's first calls, of any shape, add Send and Receive buffers. */
	run_calls(exchange_create(fixture, NULL), 24, 0);
	run_calls(exchange, opt_u32("warm", 0), form);
	if (opt_u32("pause", 0))
		test_pause();
	read_costs(fixture->conn, client);
	read_costs(fixture->server_conn, server);
	run_calls(exchange, opt_u32("calls", 1), form);
	note_costs("client", fixture->conn, client);
	note_costs("server", fixture->server_conn, server);
}

/* Pauses once connected. Then the first call with a chunk must not wait for the pool to grow. */
static void cold_pool(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create_chunked(fixture);

	test_pause();
	expect_eq(exchange_run(exchange), 0);
	expect_eq(conn_info(fixture->conn, pool).waits, 0);
	expect(conn_info(fixture->conn, pool).stand_ins);
}

/* A call with chunks that is submitted in atomic context is sent there. */
static void no_worker(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create_chunked(fixture);
	u32 form = RCHUNK_FORM_READ_CHUNK | RCHUNK_FORM_WRITE_CHUNK;
	u64 calls;

	run_calls(exchange, 4, form);
	calls = conn_count(fixture->conn, CALLS);
	exchange_prepare(exchange);

	local_bh_disable();
	expect_eq(exchange_submit(exchange, GFP_NOWAIT), 0);
	expect_eq(conn_count(fixture->conn, CALLS), calls + 1);
	local_bh_enable();
	require(exchange_finish(exchange));
}

/*
 * Pauses twice: with one call of the shape done and "calls" more submitted, of
 * which the service holds "held"; and when all are done.
 */
static void observe(void)
{
	struct fixture *fixture = fixture_open();
	u32 calls = opt_u32("calls", 1), held = opt_u32("held", calls);
	struct exchange **exchanges;
	struct shape shape;

	note("client=%u", conn_info(fixture->conn, id));
	note("server=%u", conn_info(fixture->server_conn, id));
	note("listener=%u", rchunk_listener_id(service_listener(fixture->service)));
	note("pool=%llu", conn_info(fixture->conn, pool).id);
	note("address=%pISpc", &fixture->addr);
	opt_shape(&shape);
	exchanges = exchanges_create(fixture, &shape, calls);
	require(expect_eq(exchange_run(exchanges[0]), 0));
	require(fixture_settle(fixture));

	service_hold(fixture->service, HOLD_LOADED);
	exchanges_start(exchanges, calls);
	require(await(service_held(fixture->service) == held));
	test_pause();

	service_release(fixture->service);
	exchanges_finish(exchanges, calls);
	require(fixture_settle(fixture));
	test_pause();
}

const struct test_case counts_cases[] = {
	{ "cold_pool", cold_pool },
	{ "costs", costs },
	{ "no_worker", no_worker },
	{ "observe", observe },
	{}
};
