// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "puppet.h"
#include "wire.h"

#define SHORT_REPLY	128
#define MEMORY_LEN	(1024 * 1024)

/* rchunk's callers keep their messages and results here. */
static u8 *memory;
static u32 memory_used;

static u8 copied[128 << 10];
static struct puppet *puppets;

static int order(struct puppet *puppet, unsigned long command, void *argument)
{
	return ioctl(puppet->file, command, argument) ? -errno : 0;
}

struct puppet *puppet_start(enum puppet_role role, const struct sockaddr_storage *address,
			    const struct puppet_params *params)
{
	struct puppet *puppet = allocate_zeroed(sizeof(*puppet));
	struct puppet_start start = { .memory_len = MEMORY_LEN, .role = role, .params = *params };

	memory = memory ?: aligned_alloc(getpagesize(), MEMORY_LEN);
	check(memory);
	start.memory = (uintptr_t)memory;

	puppet->file = open("/sys/kernel/debug/rchunk_puppet", O_RDWR);
	check_call(puppet->file < 0);
	puppet->role = role;
	puppet->next = puppets;
	puppets = puppet;

	memcpy(start.address, address, sizeof(start.address));
	check_call(order(puppet, PUPPET_START, &start));
	memcpy(&puppet->address, start.address, sizeof(start.address));
	return puppet;
}

void close_puppets(void)
{
	for (; puppets; puppets = puppets->next)
		close(puppets->file);
	memory_used = 0;
}

struct puppet_state puppet_state(struct puppet *puppet)
{
	struct puppet_state state;

	check_call(order(puppet, PUPPET_GET_STATE, &state));
	return state;
}

struct puppet_conn puppet_conn(struct puppet *puppet, u32 conn)
{
	struct puppet_conn report = { .number = conn };

	check_call(order(puppet, PUPPET_GET_CONN, &report));
	return report;
}

int puppet_enable_reverse(struct puppet *puppet, u32 conn)
{
	return order(puppet, PUPPET_ENABLE_REVERSE, &conn);
}

static struct puppet_part lend_guarded(u32 len)
{
	struct puppet_part part = { .offset = memory_used, .len = len };

	memory_used += padded(len) + GUARD_LEN;
	check_le(memory_used, MEMORY_LEN);
	memset(memory + part.offset, GUARD, len + GUARD_LEN);
	return part;
}

static void add_part(struct puppet_message *message, struct bytes bytes)
{
	struct puppet_part part = lend_guarded(bytes.len);

	check(message->nr_parts < PUPPET_MAX_PARTS);
	memcpy(memory + part.offset, bytes.data, bytes.len);
	part.is_payload = bytes.is_payload;
	message->parts[message->nr_parts++] = part;
}

/* The RPC header shares a part with what follows it. Guard bytes keep the others apart. */
static void compose(struct puppet_message *message, struct bytes header, const struct bytes *rest)
{
	add_part(message, rest->data && !rest->is_payload ? join(header, *rest++) : header);
	for (; rest->data; rest++)
		add_part(message, *rest);
}

struct call *puppet_call(struct puppet *puppet, u32 conn, const struct call_plan *plan)
{
	struct call *call = allocate_zeroed(sizeof(*call));
	struct puppet_call made = {
		.conn = conn,
		.simple = plan->simple,
		.repeatable = plan->repeatable,
		.gaps = plan->gaps,
		.reply_max = plan->reply_max ?: SHORT_REPLY,
		.grace_ms = plan->grace_ms,
	};

	check(!plan->args[PUPPET_MAX_PARTS - 1].data);
	call->puppet = puppet;
	call->xid = plan->xid ?: next_xid();
	call->whole = join(rpc_call(call->xid, PUPPET_ECHO), join_list(plan->args));
	compose(&made.args, rpc_call(call->xid, PUPPET_ECHO), plan->args);

	for (u32 i = 0; i < PUPPET_MAX_RESULTS && plan->results[i]; i++) {
		made.results[made.nr_results++] = lend_guarded(plan->results[i]);
		call->results[i].data = memory + made.results[i].offset;
		call->results[i].len = plan->results[i];
	}
	call->refusal = order(puppet, PUPPET_CALL, &made);
	call->number = made.number;
	return call;
}

void cancel(struct call *call)
{
	check_call(order(call->puppet, PUPPET_CANCEL, &call->number));
}

static struct puppet_copy copy_here(void)
{
	return (struct puppet_copy){ (uintptr_t)copied, sizeof(copied) };
}

static struct bytes copy_made(const struct puppet_copy *copy)
{
	check_le(copy->len, sizeof(copied));
	return copy_of(copied, copy->len);
}

bool has_ended(struct call *call)
{
	check_eq(call->refusal, 0);
	call->outcome = (struct puppet_outcome){ .number = call->number, .reply = copy_here() };
	check_call(order(call->puppet, PUPPET_GET_OUTCOME, &call->outcome));
	if (call->outcome.status == -EINPROGRESS)
		return false;
	call->reply = copy_made(&call->outcome.reply);
	return true;
}

int outcome(struct call *call)
{
	await(has_ended(call));
	return call->outcome.status;
}

static struct puppet_request examine(struct request request)
{
	struct puppet_request report = { .number = request.number, .data = copy_here() };

	check_call(order(request.puppet, PUPPET_GET_REQUEST, &report));
	return report;
}

struct bytes request_data(struct request request)
{
	struct puppet_request report = examine(request);

	return copy_made(&report.data);
}

int request_status(struct request request)
{
	return examine(request).status;
}

struct request take_request(struct puppet *puppet, u32 xid)
{
	struct request request = { puppet, puppet->nr_taken++, xid };
	struct bytes data;

	await(puppet_state(puppet).requests > request.number);
	data = request_data(request);
	if (data.len)
		check_eq(word_at(data, 0), xid);
	return request;
}

void start_fetch(struct request request)
{
	check_call(order(request.puppet, PUPPET_FETCH, &request.number));
}

struct bytes fetch(struct request request)
{
	start_fetch(request);
	await(request_status(request) != -EINPROGRESS);
	check_eq(request_status(request), 0);
	return request_data(request);
}

int puppet_reply(struct request request, const struct bytes *results)
{
	struct puppet_reply reply = { .number = request.number };

	compose(&reply.message, rpc_reply(request.xid), results);
	return order(request.puppet, PUPPET_REPLY, &reply);
}
