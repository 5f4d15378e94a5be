/* SPDX-License-Identifier: GPL-2.0-only */
/* The inside of the puppet. scripted_ioctl.h says what it is for. */
#ifndef CONSUMER_SCRIPTED_H
#define CONSUMER_SCRIPTED_H

#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <rdma/rchunk.h>

#include "scripted_ioctl.h"

/* A list that only grows, and that callbacks add to. */
struct roster {
	struct xarray entries;
	atomic_t count;
};

struct puppet {
	struct mutex lock;		/* one ioctl at a time */
	struct page **pages;
	unsigned int nr_pages;

	struct rchunk_params params;
	struct sockaddr_storage address;
	struct work_struct connect_work;
	int connect_status;
	struct rchunk_listener *listener;
	struct rchunk_server *server;
	atomic_t echoes;

	struct roster conns;
	struct roster calls;
	struct roster requests;
};

int roster_add(struct roster *roster, void *entry);
int puppet_describe(const struct puppet *puppet, const struct puppet_part *part,
		    struct rchunk_buf *buf);
int puppet_compose(const struct puppet *puppet, const struct puppet_message *message,
		   struct rchunk_part *parts, struct rchunk_msg *msg);
int puppet_copy_out(struct puppet_copy *copy, const void *data, u32 len);

/* scripted_calls.c */
int puppet_call(struct puppet *puppet, struct puppet_call *order);
int puppet_cancel(struct puppet *puppet, u32 number);
int puppet_get_outcome(struct puppet *puppet, struct puppet_outcome *outcome);
void puppet_free_calls(struct puppet *puppet);

/* scripted_requests.c */
extern const struct rchunk_program puppet_program;
void puppet_take_request(struct rchunk_request *request);
int puppet_get_request(struct puppet *puppet, struct puppet_request *report);
int puppet_fetch(struct puppet *puppet, u32 number);
int puppet_reply(struct puppet *puppet, const struct puppet_reply *order);
void puppet_free_requests(struct puppet *puppet);

#endif
