// SPDX-License-Identifier: GPL-2.0-only
/*
 * The work for one call while "depth" others wait. Each case checks that the right
 * calls end, and notes the machine's busy time for each as "ns". Under QEMU's icount
 * that is a count of instructions, the test's own and the provider's included.
 */
#include <linux/kernel_stat.h>
#include <linux/ktime.h>
#include <linux/tick.h>

#include "exchange.h"
#include "options.h"
#include "test.h"

/* With a depth of 1,000, these still fit in the 1,024 credits of a connection. */
#define SAMPLES		20
#define FAR_MS		(3600 * MSEC_PER_SEC)

/* Deadlines are this far apart, so that each has a timer tick to itself. */
#define SPACING_MS	20

/* The clock runs on while a guest idles, so idle time is taken off. */
static u64 busy_us(void)
{
	u64 sum = 0, now = 0, idle;
	int cpu;

	for_each_online_cpu(cpu) {
		idle = get_cpu_idle_time_us(cpu, &now);
		sum += now - idle;
	}
	return sum;
}

static void note_cost(u64 start)
{
	note("ns=%llu", div_u64((busy_us() - start) * NSEC_PER_USEC, SAMPLES));
}

static void start_with_timeout(struct exchange *exchange, u32 timeout_ms)
{
	exchange->call.timeout_ms = timeout_ms;
	require(exchange_start(exchange));
}

/* With credits=1. Calls are submitted and fall due behind others whose deadlines are far off. */
static void deep_deadlines(void)
{
	u32 i, depth = opt_u32("depth", 1);
	struct fixture *fixture = fixture_open();
	struct exchange **waiting = exchanges_create(fixture, NULL, depth);
	struct exchange **due = exchanges_create(fixture, NULL, SAMPLES);
	u64 start;

	service_hold(fixture->service, HOLD_ARRIVED);
	for (i = 0; i < depth; i++)
		start_with_timeout(waiting[i], FAR_MS + i * SPACING_MS);
	require(await(service_held(fixture->service)));

	start = busy_us();
	for (i = 0; i < SAMPLES; i++)
		start_with_timeout(due[i], (i + 1) * SPACING_MS);
	for (i = 0; i < SAMPLES; i++)
		expect_eq(exchange_wait(due[i]), -ETIMEDOUT);
	note_cost(start);

	expect_eq(conn_info(fixture->conn, calls_queued), depth - 1);
	fixture_end(fixture, END_CLOSE);
}

/*
 * With credits=1024. The service has every call, and answers the oldest. With
 * service=fetch and a budget for one message, all but one wait for that budget.
 */
static void deep_replies(void)
{
	u32 i, count = opt_u32("depth", 1) + SAMPLES;
	struct fixture *fixture = fixture_open();
	struct service *service = fixture->service;
	struct rchunk_conn *server = fixture->server_conn;
	struct exchange **exchanges;
	struct shape shape;
	u64 start;

	opt_shape(&shape);
	exchanges = exchanges_create(fixture, &shape, count);
	warm_up(fixture, count);
	service_hold(service, HOLD_LOADED);
	exchanges_start(exchanges, count);
	require(await(service_held(service) +
		      rchunk_conn_counter(server, RCHUNK_COUNT_FETCH_WAITS) == count));
	expect_eq(service_held(service), service->kind == SERVICE_FETCH ? 1 : count);

	start = busy_us();
	for (i = 0; i < SAMPLES; i++) {
		service_resume(service_take(service));
		require(exchange_finish(exchanges[i]));
	}
	note_cost(start);

	expect_eq(conn_info(fixture->conn, calls_in_flight), count - SAMPLES);
	fixture_end(fixture, END_CLOSE);
}

const struct test_case depth_cases[] = {
	{ "deep_deadlines", deep_deadlines },
	{ "deep_replies", deep_replies },
	{}
};
