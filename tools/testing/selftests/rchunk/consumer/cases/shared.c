// SPDX-License-Identifier: GPL-2.0-only
/*
 * The shared receive queue, with more connections than a fixture is meant for. The
 * calls carry nothing, and the service holds each one until the case answers it.
 */
#include <linux/delay.h>
#include <linux/sizes.h>

#include "fixture.h"
#include "options.h"
#include "test.h"

#define MAX_DEPTH	128
#define MAX_CONNS	512

/* Receives that a connection has besides its credits, and so its smallest share. */
#define CONTROL_RECEIVES	2
#define LEAST_SHARE		(1 + CONTROL_RECEIVES)

struct spoke {
	struct rchunk_conn *conn;
	struct rchunk_conn *server_conn;
};

struct hub {
	struct rchunk_params params;
	struct sockaddr_storage addr;
	struct rchunk_listener *listener;
	struct rchunk_conn *newest;	/* at the listener; valid until it closes */
	atomic_t open;			/* connections at the listener */

	spinlock_t lock;		/* @held and @nr_held */
	struct list_head held;
	u32 nr_held;

	struct spoke spokes[MAX_CONNS];
	u32 nr_spokes;
};

struct held {
	struct list_head entry;
	struct rchunk_request *request;
	struct rchunk_part part;
};

struct ping {
	struct rchunk_call call;
	struct rchunk_part parts[2];
	__be32 words[2];
	struct volley *volley;
};

/* Calls that are submitted together. */
struct volley {
	struct ping pings[MAX_DEPTH];
	u32 count;
	atomic_t ended;
	atomic_t failed;
};

static int hub_accept(struct rchunk_conn *conn)
{
	struct hub *hub = rchunk_conn_context(conn);

	WRITE_ONCE(hub->newest, conn);
	atomic_inc(&hub->open);
	return 0;
}

static void hub_request(struct rchunk_request *request)
{
	struct hub *hub = rchunk_conn_context(request->conn);
	struct held *held = request->private;

	held->request = request;
	spin_lock_bh(&hub->lock);
	list_add_tail(&held->entry, &hub->held);
	WRITE_ONCE(hub->nr_held, hub->nr_held + 1);
	spin_unlock_bh(&hub->lock);
	test_progress();
}

static void hub_event(struct rchunk_conn *conn, enum rchunk_event event)
{
	struct hub *hub = rchunk_conn_context(conn);

	if (event == RCHUNK_EVENT_CLOSED)
		atomic_dec(&hub->open);
	test_progress();
}

static const struct rchunk_ops hub_ops = {
	.accept = hub_accept,
	.request = hub_request,
	.event = hub_event,
};

static void hub_replied(struct rchunk_request *request, int status)
{
}

/* Answer what is held now. A reply that fails shows at the client. */
static void hub_answer(struct hub *hub)
{
	struct held *held, *next;
	LIST_HEAD(list);

	spin_lock_bh(&hub->lock);
	list_splice_init(&hub->held, &list);
	WRITE_ONCE(hub->nr_held, 0);
	spin_unlock_bh(&hub->lock);

	list_for_each_entry_safe(held, next, &list, entry) {
		struct rchunk_request *request = held->request;
		const struct rchunk_msg reply = { &held->part, 1 };
		int err;

		/* The call's own XID, and REPLY. */
		((__be32 *)request->data)[1] = cpu_to_be32(1);
		held->part = (struct rchunk_part){ rchunk_buf_virt(request->data, 8) };
		err = rchunk_request_reply(request, &reply, hub_replied, GFP_KERNEL);
		expect(!err || err == -EINPROGRESS || err == -ENOTCONN);
		rchunk_request_put(request);
	}
}

static void hub_stop(void *arg)
{
	struct hub *hub = arg;
	unsigned long start = jiffies;
	u32 i;

	rchunk_unlisten(hub->listener);
	note("unlisten_ms=%u", jiffies_to_msecs(jiffies - start));
	hub_answer(hub);
	for (i = 0; i < hub->nr_spokes; i++)
		rchunk_close(hub->spokes[i].conn);
}

static struct hub *hub_start(bool shared)
{
	struct hub *hub = test_alloc(sizeof(*hub));

	spin_lock_init(&hub->lock);
	INIT_LIST_HEAD(&hub->held);
	opt_params("server", &hub->params);
	if (!shared)
		hub->params.shared_receives = 0;
	hub->params.ops = &hub_ops;
	hub->params.context = hub;
	hub->params.request_private_size = sizeof(struct held);
	hub->params.flags |= RCHUNK_CONN_ATOMIC_CALLBACKS;

	require(expect(opt_address("addr", &hub->addr)));
	hub->listener = require_ptr(rchunk_listen((struct sockaddr *)&hub->addr, &hub->params));
	rchunk_listener_address(hub->listener, &hub->addr);
	test_on_stop(hub_stop, hub);
	return hub;
}

static struct spoke *hub_connect(struct hub *hub)
{
	struct rchunk_params params = {
		.inline_size = hub->params.inline_size,
		.max_payload = SZ_64K,
		.send_queue_size = 32,
		.flags = RCHUNK_CONN_ATOMIC_CALLBACKS,
	};
	struct spoke *spoke = &hub->spokes[hub->nr_spokes];

	require(expect(hub->nr_spokes < MAX_CONNS));
	spoke->conn = require_ptr(rchunk_connect((struct sockaddr *)&hub->addr, &params));
	spoke->server_conn = READ_ONCE(hub->newest);
	hub->nr_spokes++;
	return spoke;
}

static void ping_done(struct rchunk_call *call, int status)
{
	struct volley *volley = container_of(call, struct ping, call)->volley;

	rchunk_call_release(call);
	if (status)
		atomic_inc(&volley->failed);
	atomic_inc_return(&volley->ended);
	test_progress();
}

static void volley_add(struct volley *volley, struct spoke *spoke, u32 count,
		       struct rchunk_buf filler)
{
	require(expect_le(volley->count + count, MAX_DEPTH));
	while (count--) {
		struct ping *ping = &volley->pings[volley->count];

		*ping = (struct ping){
			.call = { .args = { ping->parts, 2 }, .reply_max = 8, .done = ping_done },
			.parts = { { rchunk_buf_virt(ping->words, 8) }, { filler } },
			.words = { rchunk_conn_next_xid(spoke->conn) },
			.volley = volley,
		};
		require(expect_eq(rchunk_call_submit(spoke->conn, &ping->call, GFP_KERNEL), 0));
		volley->count++;
	}
}

static void volley_send(struct volley *volley, struct spoke *spoke, u32 count)
{
	volley_add(volley, spoke, count, (struct rchunk_buf){});
}

static bool volley_ended(struct volley *volley)
{
	return atomic_read(&volley->ended) == volley->count;
}

/* Wait for the calls to end, and make the volley new. Returns how many failed. */
static u32 volley_reset(struct volley *volley)
{
	require(await(volley_ended(volley)));
	volley->count = 0;
	atomic_set(&volley->ended, 0);
	return atomic_xchg(&volley->failed, 0);
}

/* Does the service hold every call that the client has sent, or may send? */
static bool is_saturated(struct hub *hub, struct spoke *spoke)
{
	u32 held = READ_ONCE(hub->nr_held);
	struct rchunk_conn_info info;

	rchunk_conn_query(spoke->conn, &info);
	return info.calls_in_flight == held && (!info.calls_queued || held >= info.credits);
}

/* Answer a whole window at a time, so that the connection uses every credit it gets. */
static void burst(struct hub *hub, struct spoke *spoke, struct volley *volley, u32 calls)
{
	volley_send(volley, spoke, calls);
	for (;;) {
		require(await(is_saturated(hub, spoke)));
		if (!READ_ONCE(hub->nr_held))
			break;
		hub_answer(hub);
	}
	require(expect_eq(volley_reset(volley), 0));
}

static bool answer_until_ended(struct hub *hub, struct volley *volley)
{
	hub_answer(hub);
	return volley_ended(volley);
}

/* "conns" connections have each made a burst of "calls", and "busy" of them are in one. */
static void shared_memory(void)
{
	u32 i, conns = opt_u32("conns", 1), busy = opt_u32("busy", 1), calls = opt_u32("calls", 1);
	struct volley *volley = test_alloc(sizeof(*volley));
	struct hub *plain = hub_start(false), *hub = hub_start(true);
	struct spoke *spoke = hub_connect(plain);
	u64 without, with;

	/* Queues of their own are all alike, and a busy one is no smaller. */
	burst(plain, spoke, volley, calls);
	expect(!conn_info(spoke->server_conn, shares_receives));
	without = (u64)conns * conn_info(spoke->server_conn, receive_bytes);

	for (i = 0; i < conns; i++) {
		spoke = hub_connect(hub);
		expect(conn_info(spoke->server_conn, shares_receives));
		burst(hub, spoke, volley, calls);
	}
	for (i = 0; i < busy; i++)
		volley_send(volley, &hub->spokes[i], calls);
	require(await(answer_until_ended(hub, volley)));
	expect_eq(volley_reset(volley), 0);

	/* Buffers are never taken off the queue, so this is the peak. */
	with = conn_info(spoke->server_conn, receive_bytes);
	note("shared_bytes=%llu", with);
	note("unshared_bytes=%llu", without);
	expect_le(4 * with, without);
}

/* More demand than the queue has room for: the grants stay within it, and all get through. */
static void shared_crowded(void)
{
	u32 i, total, conns = opt_u32("conns", 1), calls = opt_u32("calls", 1);
	struct volley *volley = test_alloc(sizeof(*volley));
	struct hub *hub = hub_start(true);

	for (i = 0; i < conns; i++)
		expect(conn_info(hub_connect(hub)->server_conn, shares_receives));
	for (i = 0; i < conns; i++)
		volley_send(volley, &hub->spokes[i], calls);

	while (!volley_ended(volley)) {
		require(await(READ_ONCE(hub->nr_held) || volley_ended(volley)));
		hub_answer(hub);
		for (i = 0, total = 0; i < conns; i++)
			total += conn_info(hub->spokes[i].server_conn, grant) + CONTROL_RECEIVES;
		expect_le(total, hub->params.shared_receives);
	}
	expect_eq(volley_reset(volley), 0);
}

/*
 * Connect until the queue is full and a connection falls back on its own. Then all
 * use every credit at once, and the first asks for the little room that is left. That
 * takes each Receive that the queue should have for calls.
 */
static void expect_full_capacity(struct hub *hub, struct volley *volley)
{
	u32 i, sharers, capacity;

	while (conn_info(hub_connect(hub)->server_conn, shares_receives))
		;
	sharers = hub->nr_spokes - 1;
	for (i = 0; i < sharers; i++)
		volley_send(volley, &hub->spokes[i], conn_info(hub->spokes[i].conn, credits));
	capacity = hub->params.shared_receives - sharers * CONTROL_RECEIVES;
	require(expect_le(volley->count, capacity));
	require(expect(capacity - volley->count < LEAST_SHARE));
	volley_send(volley, &hub->spokes[0], capacity - volley->count);
	require(await(READ_ONCE(hub->nr_held) + atomic_read(&volley->failed) == volley->count));
	hub_answer(hub);
	expect_eq(volley_reset(volley), 0);

	burst(hub, &hub->spokes[sharers], volley, 2);
}

/* "rounds" connections close, from either end, some way into a Send of many packets. */
static void shared_cut_short(void)
{
	struct rchunk_buf filler = rchunk_buf_virt(test_alloc(60 * SZ_1K), 60 * SZ_1K);
	struct volley *volley = test_alloc(sizeof(*volley));
	u32 round, rounds = opt_u32("rounds", 0), cut = 0;
	struct hub *hub = hub_start(true);

	/* This one keeps the queue in being. */
	burst(hub, hub_connect(hub), volley, 1);

	for (round = 0; round < rounds; round++) {
		struct spoke *spoke = hub_connect(hub);

		burst(hub, spoke, volley, 1);
		volley_add(volley, spoke, 1, filler);
		udelay(round / 2 % 8 * 40);
		rchunk_disconnect(round % 2 ? spoke->conn : spoke->server_conn);
		expect_eq(volley_reset(volley), 1);
		rchunk_close(hub->spokes[--hub->nr_spokes].conn);
		require(await(atomic_read(&hub->open) == 1));
		cut += !READ_ONCE(hub->nr_held);
		hub_answer(hub);
	}
	note("cut=%u", cut);

	burst(hub, hub_connect(hub), volley, 1);
	note("shared_bytes=%u", conn_info(hub->spokes[0].server_conn, receive_bytes));
	expect_full_capacity(hub, volley);
}

/* Connections fill the queue and leave. Traffic on the one that stays gives the room back. */
static void shared_deserted(void)
{
	struct volley *volley = test_alloc(sizeof(*volley));
	struct hub *hub = hub_start(true);
	u32 size = hub->params.shared_receives;

	while (hub->nr_spokes < size / LEAST_SHARE)
		hub_connect(hub);
	while (hub->nr_spokes > 1)
		rchunk_close(hub->spokes[--hub->nr_spokes].conn);
	require(await(atomic_read(&hub->open) == 1));

	burst(hub, &hub->spokes[0], volley, 2 * size);
	expect_full_capacity(hub, volley);
}

/* Report whether a connection that could share does, and make sure that it works. */
static void shared_or_not(void)
{
	struct volley *volley = test_alloc(sizeof(*volley));
	struct hub *hub = hub_start(true);
	struct spoke *spoke = hub_connect(hub);

	burst(hub, spoke, volley, 8);
	note("shares=%d", conn_info(spoke->server_conn, shares_receives));
}

const struct test_case shared_cases[] = {
	{ "shared_memory", shared_memory },
	{ "shared_crowded", shared_crowded },
	{ "shared_cut_short", shared_cut_short },
	{ "shared_deserted", shared_deserted },
	{ "shared_or_not", shared_or_not },
	{}
};
