/* SPDX-License-Identifier: GPL-2.0-only */
/* A place where callbacks sleep until the case lets them go. */
#ifndef CONSUMER_GATE_H
#define CONSUMER_GATE_H

#include <linux/atomic.h>
#include <linux/wait.h>

struct gate {
	wait_queue_head_t opened;
	atomic_t sleepers;
	bool open;
};

/* For a case's own thread. A new gate is shut, and opens by itself if the case fails. */
struct gate *gate_create(void);
void gate_open(struct gate *gate);

/* Sleep while the gate is shut. NULL is an open gate. */
void gate_pass(struct gate *gate);

static inline int gate_sleepers(const struct gate *gate)
{
	return atomic_read(&gate->sleepers);
}

#endif
