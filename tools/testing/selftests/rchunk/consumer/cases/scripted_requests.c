// SPDX-License-Identifier: GPL-2.0-only
/* The requests that the puppet holds for the peer to decide on, and its ECHO service. */
#include <linux/slab.h>

#include "scripted.h"
#include "test.h"

struct held_request {
	struct rchunk_request *request;		/* NULL once answered */
	struct rchunk_part parts[PUPPET_MAX_PARTS];
	struct rchunk_msg reply;
	atomic_t status;
};

void puppet_take_request(struct rchunk_request *request)
{
	struct puppet *puppet = rchunk_conn_context(request->conn);
	struct held_request *held = kzalloc(sizeof(*held), GFP_KERNEL);

	if (held) {
		held->request = request;
		*(struct held_request **)request->private = held;
	}
	if (!expect(held && roster_add(&puppet->requests, held) >= 0)) {
		rchunk_request_put(request);
		kfree(held);
	}
}

static void end_operation(struct held_request *held, int status)
{
	expect_eq(atomic_xchg(&held->status, status), -EINPROGRESS);
}

static void request_done(struct rchunk_request *request, int status)
{
	end_operation(*(struct held_request **)request->private, status);
}

/* Returns the request, now busy, or NULL if it cannot take an operation. */
static struct held_request *begin_operation(struct puppet *puppet, u32 number)
{
	struct held_request *held = xa_load(&puppet->requests.entries, number);

	if (!held || !held->request || atomic_xchg(&held->status, -EINPROGRESS) == -EINPROGRESS)
		return NULL;
	return held;
}

static int operation_started(struct held_request *held, int status)
{
	if (status == -EINPROGRESS)
		return 0;
	end_operation(held, status);
	return status;
}

int puppet_get_request(struct puppet *puppet, struct puppet_request *report)
{
	struct held_request *held = xa_load(&puppet->requests.entries, report->number);

	if (!held)
		return -ENOENT;
	report->status = atomic_read_acquire(&held->status);
	if (report->status || !held->request || !held->request->data)
		return puppet_copy_out(&report->data, NULL, 0);
	return puppet_copy_out(&report->data, held->request->data, held->request->len);
}

int puppet_fetch(struct puppet *puppet, u32 number)
{
	struct held_request *held = begin_operation(puppet, number);

	if (!held)
		return -EBUSY;
	return operation_started(held,
				 rchunk_request_fetch(held->request, request_done, GFP_KERNEL));
}

int puppet_reply(struct puppet *puppet, const struct puppet_reply *order)
{
	struct held_request *held = begin_operation(puppet, order->number);
	int status;

	if (!held)
		return -EBUSY;
	status = puppet_compose(puppet, &order->message, held->parts, &held->reply) ?:
		 rchunk_request_reply(held->request, &held->reply, request_done, GFP_KERNEL);
	rchunk_request_put(held->request);
	held->request = NULL;
	return operation_started(held, status);
}

/* The connections have closed. */
void puppet_free_requests(struct puppet *puppet)
{
	struct held_request *held;
	unsigned long number;

	xa_for_each(&puppet->requests.entries, number, held) {
		expect(atomic_read(&held->status) != -EINPROGRESS);
		if (held->request)
			rchunk_request_put(held->request);
		kfree(held);
	}
	xa_destroy(&puppet->requests.entries);
}

static void free_payload(void *payload)
{
	kvfree(payload);
}

static int echo(struct rchunk_rpc *rpc, void *context)
{
	struct puppet *puppet = context;
	u32 name_len, len, trailer;
	const void *name;
	void *payload;

	name = rchunk_xdr_get_opaque(rpc, U32_MAX, &name_len);
	len = rchunk_xdr_peek_payload(rpc);
	payload = kvmalloc(len + 1, GFP_KERNEL);
	if (!payload)
		return -ENOMEM;
	rchunk_rpc_after_reply(rpc, free_payload, payload);
	rchunk_xdr_get_payload(rpc, rchunk_buf_virt(payload, len));
	trailer = rchunk_xdr_get_u32(rpc);
	if (rchunk_rpc_error(rpc))
		return rchunk_rpc_error(rpc);

	atomic_inc(&puppet->echoes);
	rchunk_xdr_put_opaque(rpc, name, name_len);
	rchunk_xdr_put_payload(rpc, rchunk_buf_virt(payload, len));
	rchunk_xdr_put_u32(rpc, trailer);
	return 0;
}

static const rchunk_handler_t handlers[] = {
	[PUPPET_ECHO] = echo,
};

const struct rchunk_program puppet_program = {
	.program = PUPPET_PROGRAM,
	.version = PUPPET_VERSION,
	.handlers = handlers,
	.nr_handlers = ARRAY_SIZE(handlers),
};
