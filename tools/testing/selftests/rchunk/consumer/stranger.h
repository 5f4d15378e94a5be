/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A listener on plain rdma_cm, at "addr". It sends no private data, so it has no
 * identity. It takes one call on each connection, and never replies.
 */
#ifndef CONSUMER_STRANGER_H
#define CONSUMER_STRANGER_H

#include <rdma/rdma_cm.h>

#include "fixture.h"

#define STRANGER_MAX_CONNS	4

struct stranger_conn {
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_cqe received;
	void *buffer;
	u64 address;
};

/*
 * @rejections: how many attempts to reject, with @reason, before it accepts any
 * @delay_ms: how long it takes to accept
 * @attempts: how many there have been
 * @accepted: how many of them it has accepted
 * @calls: how many have arrived
 */
struct stranger {
	struct rdma_cm_id *listener;
	u32 rejections;
	u8 reason;
	u32 delay_ms;
	atomic_t attempts;
	atomic_t accepted;
	atomic_t calls;
	struct stranger_conn conns[STRANGER_MAX_CONNS];
	unsigned int nr_conns;
};

/* A stranger stops when the case ends. */
struct stranger *stranger_start(void);

/* A fixture that leads to the stranger, and is not yet connected. */
struct fixture *stranger_fixture(struct stranger *stranger);

#endif
