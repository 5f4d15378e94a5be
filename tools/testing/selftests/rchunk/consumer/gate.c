// SPDX-License-Identifier: GPL-2.0-only
/*
 * Putting callbacks to sleep.
 */
#include <linux/sched.h>

#include "gate.h"
#include "test.h"

struct gate *gate_create(void)
{
	struct gate *gate = test_alloc(sizeof(*gate));

	init_waitqueue_head(&gate->opened);
	return gate;
}

void gate_open(struct gate *gate)
{
	WRITE_ONCE(gate->open, true);
	wake_up_all(&gate->opened);
}

/* Nothing announces a failure, so a sleeper looks for one every few seconds. */
void gate_pass(struct gate *gate)
{
	if (!gate)
		return;
	atomic_inc(&gate->sleepers);
	test_progress();
	while (!READ_ONCE(gate->open) && !test_failed())
		wait_event_idle_timeout(gate->opened, READ_ONCE(gate->open), 5 * HZ);
	atomic_dec(&gate->sleepers);
}
