/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_SRQ_H
#define _RCHUNK_CONN_SRQ_H

#include <linux/mutex.h>

struct rchunk_link;

/* A listener's shared receive queues, one for each device that its links are on. */
struct rchunk_srq_set {
	u32 size;
	struct mutex lock;		/* @queues, and each one's count of links */
	struct list_head queues;
};

void rchunk_srq_set_init(struct rchunk_srq_set *set, u32 size);
int rchunk_link_attach_recvq(struct rchunk_link *link);
void rchunk_link_detach_recvq(struct rchunk_link *link);

#endif /* _RCHUNK_CONN_SRQ_H */
