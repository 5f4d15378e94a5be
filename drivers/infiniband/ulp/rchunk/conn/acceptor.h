/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_ACCEPTOR_H
#define _RCHUNK_CONN_ACCEPTOR_H

#include <linux/mutex.h>
#include <linux/notifier.h>
#include <rdma/rdma_cm.h>

/* A listening address. The owner sets the first five fields. */
struct rchunk_acceptor {
	/* In the CM handler: give @id to rchunk_link_accept(), or return an errno. */
	int (*incoming)(struct rchunk_acceptor *acceptor, struct rdma_cm_id *id,
			const struct rdma_conn_param *request);
	struct net *net;
	struct sockaddr_storage addr;	/* gains its port when started */
	int backlog;
	u8 tos;

	struct mutex lock;		/* @id and @stopped */
	struct rdma_cm_id *id;
	bool stopped;
	int error;			/* why it is not listening, or 0 */
	struct delayed_work rebind;
	struct notifier_block inet_notifier;
	struct notifier_block inet6_notifier;
};

int rchunk_acceptor_start(struct rchunk_acceptor *acceptor);
void rchunk_acceptor_stop(struct rchunk_acceptor *acceptor);

#endif /* _RCHUNK_CONN_ACCEPTOR_H */
