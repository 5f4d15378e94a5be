/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_WORKQUEUES_H
#define _RCHUNK_WORKQUEUES_H

#include <linux/workqueue.h>

/*
 * Each queue has a rescuer, which runs one item at a time when memory is short.
 * So work may wait only for work on a queue that is listed below its own.
 */

/* Consumers' callbacks, and freeing a connection's handle. */
extern struct workqueue_struct *rchunk_callback_wq;

/* Connecting, accepting and tearing down. */
extern struct workqueue_struct *rchunk_link_wq;

/* Making and destroying MRs, which may be stuck in reclaim while sending has to go on. */
extern struct workqueue_struct *rchunk_grow_wq;

/* Sending, ageing and timeouts. Work here waits for no other work. */
extern struct workqueue_struct *rchunk_wq;

int rchunk_queues_create(void);
void rchunk_queues_destroy(void);

#endif /* _RCHUNK_WORKQUEUES_H */
