// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls that are given up for good while the service holds them. Each caller rewrites
 * its memory at once, and the service later checks every byte that it pulls. When the
 * case ends, each exchange checks that no late reply has reached its sinks.
 */
#include <linux/delay.h>
#include <linux/sched.h>

#include "device.h"
#include "errand.h"
#include "options.h"
#include "test.h"

#define READS		RCHUNK_FORM_READ_CHUNK
#define WRITES		RCHUNK_FORM_WRITE_CHUNK
#define LONG_CALL	RCHUNK_FORM_LONG_CALL
#define LONG_REPLY	(RCHUNK_FORM_REPLY_CHUNK | RCHUNK_FORM_LONG_REPLY)
#define BOUNCED		RCHUNK_FORM_BOUNCED

#define ARG(len)	.nr_args = 1, .args = { len }
#define RESULT(len)	.nr_results = 1, .results = { len }

/* @moves is set if a chunk lies in the consumer's memory, and so has to be detached. */
static const struct sample {
	u32 form;
	bool moves;
	struct shape shape;
} samples[] = {
	{ 0, false, { ARG(101), RESULT(102) } },
	{ READS, true, { ARG(20480) } },
	{ WRITES, true, { RESULT(20480) } },
	{ READS | WRITES, true, { ARG(140001), RESULT(140002), .buffers = BUFFER_FOLIO } },
	{ READS | WRITES, true,
	  { ARG(9003), RESULT(9001), .offset = 4093, .buffers = BUFFER_VMALLOC } },
	{ READS | WRITES, true, { ARG(30001), RESULT(30002), .buffers = BUFFER_SGL_GAPS } },
	{ READS | WRITES, true,
	  { .nr_args = 2, .args = { 9001, 9002 }, .nr_results = 2, .results = { 9003, 9004 },
	    .offset = 7 } },
	{ READS | WRITES | BOUNCED, false,
	  { ARG(70001), RESULT(70002), .buffers = BUFFER_BVEC_GAPS } },
	{ READS | WRITES | BOUNCED, true,
	  { ARG(70001), RESULT(9002), .buffers = BUFFER_BVEC_GAPS } },
	{ LONG_CALL, true, { .call_filler = 20000, .offset = 1 } },
	{ LONG_REPLY, false, { .reply_filler = 20000 } },
	{ LONG_CALL | LONG_REPLY, true, { .call_filler = 9000, .reply_filler = 9000 } },
	{ LONG_REPLY, true, { .reply_filler = 20000, .reply_bufs = true, .offset = 7 } },
	{ LONG_REPLY | BOUNCED, false,
	  { .reply_filler = 70000, .reply_bufs = true, .buffers = BUFFER_BVEC_GAPS } },
	{ LONG_CALL | READS | LONG_REPLY | WRITES, true,
	  { ARG(9001), RESULT(9002), .call_filler = 9000, .reply_filler = 9000 } },
};

enum how {
	BY_CANCEL,
	BY_TIMEOUT,
	BY_KILL,
};

/*
 * A call of each form that a connection and an API allow.
 *
 * @victims: the calls that are given up; @callers make them, if they are synchronous
 * @others: calls of the same forms, which succeed
 * @moved: how many of @victims have to be detached
 */
struct batch {
	struct fixture *fixture;
	unsigned int count;
	unsigned int moved;
	u32 forms[ARRAY_SIZE(samples)];
	struct exchange *victims[ARRAY_SIZE(samples)];
	struct errand *callers[ARRAY_SIZE(samples)];
	struct exchange *others[ARRAY_SIZE(samples)];
};

/* With SG_GAPS, no list is bounced for its gaps. */
static struct sample sample_on(const struct sample *sample, const struct rchunk_limits *limits)
{
	struct sample adapted = *sample;

	if (limits->gaps && sample->form & BOUNCED) {
		adapted.form &= ~BOUNCED;
		adapted.moves = true;
	}
	return adapted;
}

static bool is_allowed(const struct sample *sample, const struct fixture *fixture, bool simple)
{
	if ((sample->form & LONG_CALL) && (sample->form & READS))
		return fixture->params.flags & RCHUNK_CONN_MIXED_CHUNKS;
	return !simple || !sample->shape.reply_bufs;
}

/* Running @others together leaves the pool with MRs enough to send each victim at once. */
static struct batch *batch_create(struct fixture *fixture, bool simple)
{
	struct batch *batch = test_alloc(sizeof(*batch));
	struct rchunk_limits limits = device_limits();
	unsigned int i;

	batch->fixture = fixture;
	for (i = 0; i < ARRAY_SIZE(samples); i++) {
		struct sample sample = sample_on(&samples[i], &limits);
		struct shape *shape = &sample.shape;

		/* abandon_fences() covers what a device without LOCAL_INV does instead. */
		if (!is_allowed(&sample, fixture, simple) ||
		    (sample.moves && limits.no_local_invalidate))
			continue;
		shape->simple = simple;
		shape->nr_room = shape->nr_results;
		memcpy(shape->room, shape->results, sizeof(shape->room));
		batch->others[batch->count] = exchange_create(fixture, shape);
		batch->victims[batch->count] = exchange_create(fixture, shape);
		batch->victims[batch->count]->rewrite = true;
		batch->forms[batch->count++] = sample.form;
		batch->moved += sample.moves;
	}

	warm_up(fixture, batch->count);
	service_hold(fixture->service, HOLD_ARRIVED);
	exchanges_start(batch->others, batch->count);
	require(await(service_held(fixture->service) == batch->count));
	service_release(fixture->service);
	exchanges_finish(batch->others, batch->count);
	require(fixture_settle(fixture));
	return batch;
}

static void start_victims(struct batch *batch, enum how how)
{
	struct service *service = batch->fixture->service;
	unsigned int i, held = service_held(service);

	service_hold(service, HOLD_ARRIVED);
	for (i = 0; i < batch->count; i++) {
		struct exchange *victim = batch->victims[i];

		if (how == BY_TIMEOUT)
			victim->call.timeout_ms = opt_u32("timeout_ms", 0);
		if (how == BY_KILL || victim->shape.simple)
			batch->callers[i] = errand_start_call(victim);
		else
			require(exchange_start(victim));
		require(await(service_held(service) == held + i + 1));
	}
}

static void give_up_victims(struct batch *batch, enum how how)
{
	struct rchunk_conn *conn = batch->fixture->conn;
	unsigned int i;
	int status;

	for (i = 0; i < batch->count; i++) {
		if (how == BY_CANCEL)
			rchunk_call_cancel(conn, &batch->victims[i]->call);
		if (how == BY_KILL)
			errand_kill(batch->callers[i]);
	}
	for (i = 0; i < batch->count; i++) {
		status = batch->callers[i] ? errand_wait(batch->callers[i]) :
					     exchange_wait(batch->victims[i]);
		require(expect_eq(status, how == BY_TIMEOUT ? -ETIMEDOUT : -ECANCELED) ||
			fail("in call %u, of form %#x", i, batch->forms[i]));
	}
	require(expect_eq(conn_info(conn, error), 0));
	expect_eq(conn_info(conn, calls_abandoned), batch->count);
	expect_eq(conn_count(conn, CALLS_DETACHED), batch->moved);
}

/* These calls would take any memory or MR that a victim had given back too soon. */
static void run_others(struct batch *batch)
{
	unsigned int i;

	for (i = 0; i < batch->count; i++) {
		require(expect_eq(exchange_run(batch->others[i]), 0));
		exchange_expect_form(batch->others[i], batch->forms[i]);
	}
}

static void expect_late_replies(struct batch *batch)
{
	struct fixture *fixture = batch->fixture;

	require(fixture_settle(fixture));
	expect_eq(conn_info(fixture->conn, error), 0);
	expect_eq(conn_info(fixture->conn, calls_abandoned), 0);
	expect_eq(conn_count(fixture->conn, DROPS_UNEXPECTED), 0);
	expect_eq(conn_count(fixture->conn, CALLS_FAILED), batch->count);
	expect_eq(conn_count(fixture->server_conn, REPLIES), conn_count(fixture->conn, CALLS));
	run_others(batch);
}

/* A call of each form is given up "by" one means, beside a neighbour that is held too. */
static void abandon(void)
{
	static const char *const means[] = { "cancel", "timeout", "kill", NULL };
	static const char *const clients[] = { "async", "simple", NULL };
	struct fixture *fixture = fixture_open();
	struct batch *batch = batch_create(fixture, opt_choice("client", clients));
	struct exchange *neighbour = exchange_create_chunked(fixture);
	enum how how = opt_choice("by", means);

	start_victims(batch, how);
	require(exchange_start(neighbour));
	require(await(service_held(fixture->service) == batch->count + 1));
	give_up_victims(batch, how);
	expect_eq(conn_info(fixture->conn, calls_in_flight), batch->count + 1);

	service_let_pass(fixture->service);
	run_others(batch);
	service_release(fixture->service);
	exchange_finish(neighbour);
	expect_late_replies(batch);
}

/* The connection ends, as "end" says, while the peer still has every abandoned chunk. */
static void abandon_and_end(void)
{
	struct fixture *fixture = fixture_open();
	struct batch *batch = batch_create(fixture, false);

	start_victims(batch, BY_CANCEL);
	give_up_victims(batch, BY_CANCEL);
	fixture_end(fixture, opt_ending());
	expect_eq(conn_info(fixture->conn, calls_abandoned), 0);
	expect_eq(conn_count(fixture->conn, CALLS_FAILED), batch->count);
}

/*
 * Without LOCAL_INV a call cannot be detached, so giving it up fences its connection. With
 * "client.reconnect=1", a neighbour that can be repeated still succeeds.
 */
static void abandon_fences(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *victim = exchange_create_chunked(fixture);
	struct exchange *neighbour = exchange_create_chunked(fixture);

	warm_up(fixture, 2);
	fixture->service->may_fail = true;
	service_hold(fixture->service, HOLD_ARRIVED);
	victim->rewrite = true;
	victim->call.grace_ms = 1;
	neighbour->flags = RCHUNK_CALL_REPEATABLE;
	require(exchange_start(victim) && exchange_start(neighbour));
	require(await(service_held(fixture->service) == 2));

	rchunk_call_cancel(fixture->conn, &victim->call);
	expect_eq(exchange_wait(victim), -ECANCELED);
	fixture_await_reconnect(fixture, 1);
	service_release(fixture->service);
	exchange_finish(neighbour);
	expect_eq(conn_count(fixture->conn, CALLS_DETACHED), 0);
	expect_eq(conn_count(fixture->conn, CALLS_REPEATED), 1);
}

/* Send @count inline calls that the service holds or queues. */
static struct exchange **start_inline(struct fixture *fixture, unsigned int count)
{
	struct exchange **exchanges = exchanges_create(fixture, NULL, count);
	u64 goal = conn_count(fixture->server_conn, REQUESTS_RECEIVED) + count;

	exchanges_start(exchanges, count);
	require(await(conn_count(fixture->server_conn, REQUESTS_RECEIVED) == goal));
	return exchanges;
}

static void abandon_inline(struct fixture *fixture, unsigned int count)
{
	struct exchange **exchanges = start_inline(fixture, count);

	while (count--) {
		rchunk_call_cancel(fixture->conn, &exchanges[count]->call);
		require(expect_eq(exchange_wait(exchanges[count]), -ECANCELED));
	}
}

static struct service *start_other_service(u32 flags)
{
	struct service *service = service_create();

	service->kind = SERVICE_PULL;
	service->params.flags |= flags;
	require(expect_eq(service_listen(service), 0));
	return service;
}

static void expect_probes(struct fixture *fixture, bool by_client, bool by_server)
{
	expect_eq(conn_info(fixture->conn, error), 0);
	expect_eq(conn_info(fixture->server_conn, error), 0);
	if (by_client || by_server)
		expect(conn_count(by_client ? fixture->conn : fixture->server_conn, PROBES));
	if (!by_server)
		expect_eq(conn_count(fixture->server_conn, PROBES), 0);
	if (!by_client && !by_server)
		expect_eq(conn_count(fixture->conn, PROBES), 0);
}

#define DEFAULT_CREDITS		128
#define DEFAULT_HANDLERS	32

/*
 * With service=simple and default limits, nothing is served for "seconds". These
 * connections share that wait, since it is long:
 *
 * @busy: has abandoned a call of each form, and has more calls than handlers
 * @nearly: has abandoned calls on every credit but one
 * @full: has abandoned calls on every credit, and is the only one to close
 * @asleep: waits for a request callback that sleeps, at a listener that does not probe
 * @quiet: is idle, and neither of its ends probes
 */
static void outlast(void)
{
	struct fixture *busy = fixture_open();
	struct service *service = busy->service;
	struct service *mute = start_other_service(RCHUNK_CONN_NO_PROBES);
	struct fixture *nearly = fixture_join(service), *full = fixture_join(service);
	struct fixture *asleep = fixture_join(mute), *quiet = fixture_create(mute);
	struct batch *batch = batch_create(busy, false);
	struct exchange **blocked, **sleeping;

	quiet->params.flags |= RCHUNK_CONN_NO_PROBES;
	require(expect_eq(fixture_connect(quiet), 0));
	start_victims(batch, BY_CANCEL);
	give_up_victims(batch, BY_CANCEL);
	blocked = start_inline(busy, DEFAULT_HANDLERS);
	abandon_inline(nearly, DEFAULT_CREDITS - 1);
	abandon_inline(full, DEFAULT_CREDITS);
	require(await(service_held(service) == 3 * DEFAULT_HANDLERS));
	WRITE_ONCE(mute->request_gate, gate_create());
	sleeping = start_inline(asleep, 1);
	expect_eq(conn_info(full->conn, error), 0);

	schedule_timeout_idle(opt_u32("seconds", 0) * HZ);
	expect_probes(busy, false, true);
	expect_probes(nearly, false, true);
	expect_probes(asleep, true, false);
	expect_probes(quiet, false, false);
	expect_eq(conn_info(full->conn, error), -ETIMEDOUT);
	expect_eq(conn_count(full->conn, STALLS), 1);
	fixture_close(full);

	gate_open(mute->request_gate);
	service_release(service);
	exchanges_finish(sleeping, 1);
	exchanges_finish(blocked, DEFAULT_HANDLERS);
	expect_late_replies(batch);
}

/* With "client.reconnect=1": a call that waits behind abandoned ones gets a new connection. */
static void abandon_every_credit(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *waiting = exchange_create_chunked(fixture);

	fixture->service->may_fail = true;
	service_hold(fixture->service, HOLD_ARRIVED);
	abandon_inline(fixture, fixture->params.credits);
	require(await(service_held(fixture->service) == fixture->params.credits));
	service_let_pass(fixture->service);

	waiting->flags = RCHUNK_CALL_REPEATABLE;
	expect_eq(exchange_run(waiting), 0);
	fixture_await_reconnect(fixture, 1);
	expect_eq(conn_count(fixture->conn, STALLS), 1);
	expect_eq(conn_count(fixture->conn, CALLS_REPEATED), 0);
	expect_eq(conn_info(fixture->conn, calls_abandoned), 0);
}

#define RACERS	8

/* The service goes on with each request in turn, from @delay_us after the cancels. */
static void race_once(struct fixture *fixture, struct exchange **racers, u32 delay_us)
{
	struct service *service = fixture->service;
	unsigned int i;

	service_hold(service, opt_u32("loaded", 0) ? HOLD_LOADED : HOLD_ARRIVED);
	exchanges_start(racers, RACERS);
	require(await(service_held(service) == RACERS));
	for (i = 0; i < RACERS; i++)
		rchunk_call_cancel(fixture->conn, &racers[i]->call);
	usleep_range(delay_us + 1, delay_us + 100);
	service_release(service);
}

/* The service goes on just as the grace ends. Each call ends once, with its results or none. */
static void abandon_racing(void)
{
	u32 i, round, rounds = opt_u32("rounds", 1), answered = 0;
	struct fixture *fixture = fixture_open();
	struct exchange **racers;
	struct shape shape;
	int status;

	opt_shape(&shape);
	warm_up(fixture, RACERS);
	for (round = 0; round < rounds; round++) {
		racers = exchanges_create(fixture, &shape, RACERS);
		for (i = 0; i < RACERS; i++) {
			racers[i]->call.grace_ms = 1;
			racers[i]->rewrite = true;
		}
		race_once(fixture, racers, round * jiffies_to_usecs(4) / rounds);
		for (i = 0; i < RACERS; i++) {
			status = exchange_wait(racers[i]);
			if (status)
				require(expect_eq(status, -ECANCELED));
			else
				answered += exchange_check(racers[i]);
		}
		require(fixture_settle(fixture));
		require(expect_eq(conn_info(fixture->conn, error), 0));
	}
	note("of %u calls, %u were answered in time and %llu were detached", rounds * RACERS,
	     answered, conn_count(fixture->conn, CALLS_DETACHED));
}

/* Pauses with one call detached and one abandoned inline, and again after their replies. */
static void observe_abandoned(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create_chunked(fixture);

	note("client=%u", conn_info(fixture->conn, id));
	service_hold(fixture->service, HOLD_ARRIVED);
	abandon_inline(fixture, 1);
	exchange->call.grace_ms = 1;
	require(exchange_start(exchange));
	require(await(service_held(fixture->service) == 2));
	rchunk_call_cancel(fixture->conn, &exchange->call);
	expect_eq(exchange_wait(exchange), -ECANCELED);
	test_pause();

	service_release(fixture->service);
	require(fixture_settle(fixture));
	test_pause();
}

const struct test_case abandon_cases[] = {
	{ "abandon", abandon },
	{ "abandon_and_end", abandon_and_end },
	{ "abandon_every_credit", abandon_every_credit },
	{ "abandon_fences", abandon_fences },
	{ "abandon_racing", abandon_racing },
	{ "observe_abandoned", observe_abandoned },
	{ "outlast", outlast },
	{}
};
