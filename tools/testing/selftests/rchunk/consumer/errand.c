// SPDX-License-Identifier: GPL-2.0-only
/*
 * Running a function in another task.
 */
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "errand.h"
#include "test.h"

static struct errand *on_offer;

int errand_call(void *exchange)
{
	return exchange_run(exchange);
}

int errand_quiesce(void *conn)
{
	return rchunk_conn_quiesce(conn, 0);
}

static void run_here(struct errand *errand)
{
	WRITE_ONCE(errand->task, get_task_struct(current));
	test_progress();
	errand->status = errand->run(errand->arg);
}

static int run_thread(void *arg)
{
	struct errand *errand = arg;

	allow_signal(SIGKILL);
	run_here(errand);
	kthread_complete_and_exit(&errand->ended, 0);
}

int errand_take(void)
{
	struct errand *errand = xchg(&on_offer, NULL);

	if (!errand)
		return -ENOENT;
	run_here(errand);
	complete(&errand->ended);
	return 0;
}

bool errand_ended(struct errand *errand)
{
	return completion_done(&errand->ended);
}

void errand_kill(struct errand *errand)
{
	if (await(READ_ONCE(errand->task)))
		send_sig(SIGKILL, errand->task, 1);
}

static void stop_action(void *arg)
{
	struct errand *errand = arg;

	if (cmpxchg(&on_offer, errand, NULL) == errand)
		return;
	if (!errand_ended(errand))
		errand_kill(errand);
	if (!await(errand_ended(errand)) && errand->fixture->conn)
		rchunk_disconnect(errand->fixture->conn);
	wait_for_completion_state(&errand->ended, TASK_IDLE);
	put_task_struct(errand->task);
}

static struct errand *errand_create(struct fixture *fixture, int (*run)(void *arg), void *arg)
{
	struct errand *errand = test_alloc(sizeof(*errand));

	errand->fixture = fixture;
	errand->run = run;
	errand->arg = arg;
	init_completion(&errand->ended);
	return errand;
}

struct errand *errand_start(struct fixture *fixture, int (*run)(void *arg), void *arg)
{
	struct errand *errand = errand_create(fixture, run, arg);

	require_ptr(kthread_run(run_thread, errand, "rchunk_errand"));
	test_on_stop(stop_action, errand);
	return errand;
}

struct errand *errand_offer(struct fixture *fixture, int (*run)(void *arg), void *arg)
{
	struct errand *errand = errand_create(fixture, run, arg);

	xchg(&on_offer, errand);
	test_on_stop(stop_action, errand);
	test_pause();
	return errand;
}

void errand_await_sleep(struct errand *errand)
{
	require(await(READ_ONCE(errand->task) && !task_is_running(errand->task)));
	require(!errand_ended(errand) || fail("the errand ended early, with %d", errand->status));
}

int errand_wait(struct errand *errand)
{
	return await(errand_ended(errand)) ? errand->status : -ETIME;
}
