// SPDX-License-Identifier: GPL-2.0-only
/*
 * One consumer has as many callbacks asleep as a workqueue can run, and another
 * consumer connects, calls and closes. The first one's connections are as small as can be.
 */
#include <linux/sizes.h>
#include <linux/workqueue.h>

#include "errand.h"
#include "options.h"
#include "test.h"

struct sleeper {
	struct dormitory *dormitory;
	struct rchunk_conn *conn;
	struct rchunk_call call;
	struct rchunk_part part;
	__be32 words[2];
};

/* Each kind of callback sleeps at the gate of its name. */
struct dormitory {
	struct rchunk_params params;
	struct sockaddr_storage addr;
	struct rchunk_listener *listener;
	struct gate *accept;
	struct gate *request;
	struct gate *done;
	struct gate *closed;
	u32 count;
	struct sleeper sleepers[];
};

static int sleepy_accept(struct rchunk_conn *conn)
{
	struct dormitory *dormitory = rchunk_conn_context(conn);

	gate_pass(READ_ONCE(dormitory->accept));
	return 0;
}

static void sleepy_request(struct rchunk_request *request)
{
	struct dormitory *dormitory = rchunk_conn_context(request->conn);

	gate_pass(dormitory->request);
	expect_eq(rchunk_request_reject(request), 0);
	rchunk_request_put(request);
}

static void sleepy_event(struct rchunk_conn *conn, enum rchunk_event event)
{
	struct dormitory *dormitory = rchunk_conn_context(conn);

	if (event == RCHUNK_EVENT_CLOSED)
		gate_pass(READ_ONCE(dormitory->closed));
}

static void sleepy_done(struct rchunk_call *call, int status)
{
	expect_eq(status, -EPROTO);
	gate_pass(container_of(call, struct sleeper, call)->dormitory->done);
}

static const struct rchunk_ops sleepy_ops = {
	.accept = sleepy_accept,
	.request = sleepy_request,
	.event = sleepy_event,
};

static void stop_action(void *arg)
{
	struct dormitory *dormitory = arg;
	u32 i;

	rchunk_unlisten(dormitory->listener);
	for (i = 0; i < dormitory->count; i++)
		if (dormitory->sleepers[i].conn)
			rchunk_close(dormitory->sleepers[i].conn);
}

static struct dormitory *dormitory_start(u32 count)
{
	struct dormitory *dormitory = test_alloc(struct_size(dormitory, sleepers, count));

	dormitory->count = count;
	dormitory->request = gate_create();
	dormitory->done = gate_create();
	dormitory->params = (struct rchunk_params){
		.ops = &sleepy_ops,
		.context = dormitory,
		.inline_size = SZ_1K,
		.credits = 1,
		.max_payload = SZ_4K,
		.max_segments = 1,
		.send_queue_size = 8,
		.max_conns = 2 * count,
		.connect_timeout_ms = 600 * MSEC_PER_SEC,
	};
	require(expect(opt_address("addr", &dormitory->addr)));
	dormitory->listener = require_ptr(rchunk_listen((struct sockaddr *)&dormitory->addr,
							&dormitory->params));
	rchunk_listener_address(dormitory->listener, &dormitory->addr);
	test_on_stop(stop_action, dormitory);
	while (count--)
		dormitory->sleepers[count].dormitory = dormitory;
	return dormitory;
}

static int sleeper_connect(void *arg)
{
	struct sleeper *sleeper = arg;
	struct dormitory *dormitory = sleeper->dormitory;
	struct rchunk_conn *conn;

	conn = rchunk_connect((struct sockaddr *)&dormitory->addr, &dormitory->params);
	if (!IS_ERR(conn))
		sleeper->conn = conn;
	return PTR_ERR_OR_ZERO(conn);
}

static int sleeper_call(struct sleeper *sleeper)
{
	sleeper->words[0] = rchunk_conn_next_xid(sleeper->conn);
	sleeper->part.buf = rchunk_buf_virt(sleeper->words, sizeof(sleeper->words));
	sleeper->call.args = (struct rchunk_msg){ &sleeper->part, 1 };
	sleeper->call.reply_max = sizeof(sleeper->words);
	sleeper->call.done = sleepy_done;
	return rchunk_call_submit(sleeper->conn, &sleeper->call, GFP_KERNEL);
}

/* The other consumer does all that it can while @count callbacks sleep at @gate. */
static void visit_meanwhile(struct service *service, struct gate *gate, u32 count)
{
	struct exchange *exchange;
	struct fixture *fixture;

	require(await(gate_sleepers(gate) >= count));
	fixture = fixture_join(service);
	exchange = exchange_create_chunked(fixture);
	require(exchange_start(exchange) && exchange_finish(exchange));
	require(fixture_settle(fixture));
	fixture_end(fixture, END_DISCONNECT);
	expect_le(count, gate_sleepers(gate));
	gate_open(gate);
}

/*
 * The provider has a limit of its own on the wait for an accept callback: 10 s on siw. On a
 * slow machine the first attempts have run into that by the time the last one sleeps.
 */
static void finish_connecting(struct errand *connector)
{
	int err = errand_wait(connector);

	if (err == -EHOSTUNREACH)
		err = sleeper_connect(connector->arg);
	require(expect_eq(err, 0));
}

/* "conns" connections sleep in each kind of callback in turn. */
static void sleepers(void)
{
	u32 i, count = opt_u32("conns", WQ_MAX_ACTIVE);
	struct errand **connectors = test_alloc(count * sizeof(*connectors));
	struct service *service = service_start();
	struct dormitory *dormitory = dormitory_start(count);
	struct fixture *unconnected = fixture_create(NULL);

	WRITE_ONCE(dormitory->accept, gate_create());
	for (i = 0; i < count; i++) {
		connectors[i] = errand_start(unconnected, sleeper_connect, &dormitory->sleepers[i]);
		require(await(gate_sleepers(dormitory->accept) > i));
	}
	visit_meanwhile(service, dormitory->accept, count);
	for (i = 0; i < count; i++)
		finish_connecting(connectors[i]);

	for (i = 0; i < count; i++)
		require(expect_eq(sleeper_call(&dormitory->sleepers[i]), 0));
	visit_meanwhile(service, dormitory->request, count);
	visit_meanwhile(service, dormitory->done, count);

	WRITE_ONCE(dormitory->closed, gate_create());
	for (i = 0; i < count; i++)
		rchunk_disconnect(dormitory->sleepers[i].conn);
	visit_meanwhile(service, dormitory->closed, 2 * count);
}

const struct test_case sleepers_cases[] = {
	{ "sleepers", sleepers },
	{}
};
