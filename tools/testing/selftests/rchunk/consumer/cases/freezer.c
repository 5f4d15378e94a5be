// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits that must not keep a machine from suspending. Each case pauses twice: for the
 * shell to start the process that waits, and for the shell to freeze and thaw it.
 */
#include "errand.h"
#include "options.h"
#include "test.h"

static void freeze_and_thaw(struct errand *errand)
{
	errand_await_sleep(errand);
	test_pause();
	expect(!errand_ended(errand));
}

/* With "kill=1" the process waits out the call's grace, and takes the reply that ends it. */
static void frozen_call(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange;
	struct errand *errand;
	struct shape shape;

	opt_shape(&shape);
	exchange = exchange_create(fixture, &shape);
	exchange->call.grace_ms = opt_u32("grace_ms", 0);
	service_hold(fixture->service, HOLD_ARRIVED);
	errand = errand_offer(fixture, errand_call, exchange);
	require(await(service_held(fixture->service)));
	if (opt_u32("kill", 0))
		errand_kill(errand);
	freeze_and_thaw(errand);

	service_release(fixture->service);
	expect_eq(errand_wait(errand), 0);
}

static void frozen_quiesce(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create(fixture, NULL);
	struct errand *errand;

	service_hold(fixture->service, HOLD_ARRIVED);
	require(exchange_start(exchange));
	require(await(service_held(fixture->service)));
	rchunk_call_cancel(fixture->conn, &exchange->call);
	expect_eq(exchange_wait(exchange), -ECANCELED);
	errand = errand_offer(fixture, errand_quiesce, fixture->conn);
	freeze_and_thaw(errand);

	service_release(fixture->service);
	expect_eq(errand_wait(errand), 0);
}

static int connect_and_close(void *arg)
{
	struct fixture *fixture = arg;
	struct rchunk_conn *conn;

	conn = rchunk_connect((struct sockaddr *)&fixture->addr, &fixture->params);
	if (!IS_ERR(conn))
		rchunk_close(conn);
	return PTR_ERR_OR_ZERO(conn);
}

static void frozen_connect(void)
{
	struct service *service = service_start();
	struct fixture *fixture = fixture_create(service);
	struct errand *errand;

	WRITE_ONCE(service->accept_gate, gate_create());
	errand = errand_offer(fixture, connect_and_close, fixture);
	require(await(gate_sleepers(service->accept_gate)));
	freeze_and_thaw(errand);

	gate_open(service->accept_gate);
	expect_eq(errand_wait(errand), 0);
}

const struct test_case freezer_cases[] = {
	{ "frozen_call", frozen_call },
	{ "frozen_quiesce", frozen_quiesce },
	{ "frozen_connect", frozen_connect },
	{}
};
