// SPDX-License-Identifier: GPL-2.0-only
/*
 * The test program, served through the simple API.
 */
#include <linux/slab.h>

#include "service.h"
#include "test.h"

struct visit {
	struct service *service;
	struct workspace workspace;
	struct semaphore *pool;
	int error;
};

static void end_visit(void *arg)
{
	struct visit *visit = arg;
	struct service *service = visit->service;
	int error = visit->error;

	might_sleep();

	/* Whether the reply was sent is not told, and after a failure siw may yet read it. */
	workspace_free(&visit->workspace, !READ_ONCE(service->may_fail));
	if (visit->pool)
		up(visit->pool);
	kfree(visit);
	service_finished(service, error);
}

static void sleep_while_held(struct service *service)
{
	spin_lock_bh(&service->lock);
	if (service->hold) {
		unsigned int releases = service->releases;

		service->peak_held = max(service->peak_held, ++service->held);
		spin_unlock_bh(&service->lock);
		test_progress();
		wait_event_idle(service->released, READ_ONCE(service->releases) != releases);
		spin_lock_bh(&service->lock);
		service->held--;
	}
	spin_unlock_bh(&service->lock);
}

/* A case that has failed must still be able to stop its server. */
static void take_from_pool(struct visit *visit, struct semaphore *pool)
{
	while (pool && !visit->pool && !test_failed())
		if (!down_timeout(pool, 5 * HZ))
			visit->pool = pool;
}

static bool get_args(struct rchunk_rpc *rpc, struct visit *visit)
{
	struct orders *orders = &visit->workspace.orders;
	struct buffer *arg = visit->workspace.args;
	u32 i, seed, tag, len, got;

	if (!orders_decode(orders, rchunk_xdr_get_fixed(rpc, sizeof(*orders))))
		return false;
	if (visit->service->witness)
		visit->service->witness(orders->serial);
	for (i = 0; i < orders->nr_args; i++, arg++) {
		seed = seed_of(orders->serial, STREAM_ARG + i);
		tag = rchunk_xdr_get_u32(rpc);
		len = rchunk_xdr_peek_payload(rpc);
		if (!service_alloc_sink(visit->service, arg, len))
			return false;
		got = rchunk_xdr_get_payload(rpc, arg->buf);
		if (rchunk_rpc_error(rpc) || !expect_eq(tag, seed) || !expect_eq(got, len) ||
		    !buffer_check(arg, seed, len))
			return false;
	}
	return get_pattern(rpc, seed_of(orders->serial, STREAM_CALL_FILLER), orders->call_filler);
}

static bool put_results(struct rchunk_rpc *rpc, struct visit *visit)
{
	const struct orders *orders = &visit->workspace.orders;
	struct buffer *result = visit->workspace.results;
	u32 i, seed;

	rchunk_xdr_put_u32(rpc, orders->serial);
	for (i = 0; i < orders->nr_results; i++, result++) {
		seed = seed_of(orders->serial, STREAM_RESULT + i);
		if (!service_alloc_source(visit->service, result, seed, orders->results[i]))
			return false;
		rchunk_xdr_put_u32(rpc, seed);
		rchunk_xdr_put_payload(rpc, result->buf);
	}
	put_pattern(rpc, seed_of(orders->serial, STREAM_REPLY_FILLER), orders->reply_filler);
	return true;
}

static int exchange(struct rchunk_rpc *rpc, void *context)
{
	struct visit *visit = kzalloc(sizeof(*visit), GFP_KERNEL);
	struct service *service = context;

	if (!visit)
		return -ENOMEM;
	expect(rchunk_conn_context(rchunk_rpc_conn(rpc)) == service);
	visit->service = service;
	atomic_inc(&service->active);
	rchunk_rpc_after_reply(rpc, end_visit, visit);

	sleep_while_held(service);
	take_from_pool(visit, service->pool);
	if (!get_args(rpc, visit) || !put_results(rpc, visit))
		visit->error = rchunk_rpc_error(rpc) ?: -EILSEQ;
	return visit->error;
}

/*
 * Takes an int, a hyper, an opaque[ECHO_FIXED_LEN] and an opaque<ECHO_MAX_LEN>.
 * Returns them in reverse order, and then the caller's credential.
 */
static int echo(struct rchunk_rpc *rpc, void *context)
{
	const struct rchunk_auth *cred = rchunk_rpc_cred(rpc);
	u32 word = rchunk_xdr_get_u32(rpc);
	u64 hyper = rchunk_xdr_get_u64(rpc);
	const void *fixed = rchunk_xdr_get_fixed(rpc, ECHO_FIXED_LEN);
	const void *opaque;
	u32 len;

	opaque = rchunk_xdr_get_opaque(rpc, ECHO_MAX_LEN, &len);

	/* Returning 0 leaves it to rchunk to notice the error. */
	if (rchunk_rpc_error(rpc)) {
		expect(!opaque && !len);
		return 0;
	}
	rchunk_xdr_put_opaque(rpc, opaque, len);
	rchunk_xdr_put_fixed(rpc, fixed, ECHO_FIXED_LEN);
	rchunk_xdr_put_u64(rpc, hyper);
	rchunk_xdr_put_u32(rpc, word);
	rchunk_xdr_put_u32(rpc, cred->flavor);
	rchunk_xdr_put_opaque(rpc, cred->body, cred->len);
	return 0;
}

/* The word that is put must not reach the peer along with an error. */
static int fail_as_told(struct rchunk_rpc *rpc, void *context)
{
	int error = rchunk_xdr_get_u32(rpc);

	rchunk_xdr_put_u32(rpc, 0xdead);
	return -error;
}

static const rchunk_handler_t handlers[] = {
	[PROC_EXCHANGE] = exchange,
	[PROC_ECHO] = echo,
	[PROC_FAIL] = fail_as_told,
};

const struct rchunk_program test_programs[2] = {
	{ TEST_PROGRAM, TEST_LAST_VERSION },
	{ TEST_PROGRAM, TEST_VERSION, handlers, ARRAY_SIZE(handlers) },
};
