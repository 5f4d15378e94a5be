/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A function that blocks, run by another task so that the case can go on, and can
 * kill that task. An errand that is still running when the case ends is killed.
 */
#ifndef CONSUMER_ERRAND_H
#define CONSUMER_ERRAND_H

#include <linux/completion.h>

#include "exchange.h"

/* @fixture is disconnected if killing @task does not end the errand. */
struct errand {
	struct fixture *fixture;
	int (*run)(void *arg);
	void *arg;
	struct task_struct *task;
	struct completion ended;
	int status;
};

/* Run a function in a new kernel thread. */
struct errand *errand_start(struct fixture *fixture, int (*run)(void *arg), void *arg);

/* Pause, and have the process that writes to the file "errand" run the function. */
struct errand *errand_offer(struct fixture *fixture, int (*run)(void *arg), void *arg);

/* These run exchange_run(), and rchunk_conn_quiesce() with no time limit. */
int errand_call(void *exchange);
int errand_quiesce(void *conn);

static inline struct errand *errand_start_call(struct exchange *exchange)
{
	return errand_start(exchange->fixture, errand_call, exchange);
}

bool errand_ended(struct errand *errand);
void errand_kill(struct errand *errand);

/* Wait until the task sleeps, and require that the errand has not ended. */
void errand_await_sleep(struct errand *errand);

/* Returns what the function did, or -ETIME. */
int errand_wait(struct errand *errand);

/* For control.c: run the errand that is on offer in the calling task. */
int errand_take(void);

#endif
