// SPDX-License-Identifier: GPL-2.0-only
/* What the peer sees when rchunk fails locally. This needs CONFIG_RCHUNK_DEBUG. */
#include <stdio.h>
#include <string.h>

#include "script.h"

/* A shortage of memory or mappings counts as a failure once it has lasted this long. */
#define SHORTAGE_MS	2000

static FILE *open_parameter(const char *name, const char *mode)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/module/rchunk/parameters/fault_%s", name);
	file = fopen(path, mode);
	check_call(!file);
	return file;
}

/* With its terminator, since an empty write would set nothing. */
static void set_parameter(const char *name, const char *value)
{
	FILE *file = open_parameter(name, "w");

	fwrite(value, strlen(value) + 1, 1, file);
	check_call(fclose(file));
}

/* Fail the next step whose name contains @match, or all of them from now on. */
static void inject(const char *match, bool all)
{
	step("failing %s", match);
	set_parameter("match", match);
	set_parameter("interval", all ? "1" : "0");
	set_parameter("nth", "1");
}

static void check_injected(const char *match)
{
	FILE *file = open_parameter("last", "r");
	char last[128] = "";
	bool found = fgets(last, sizeof(last), file) && strstr(last, match);

	fclose(file);
	set_parameter("interval", "0");
	set_parameter("nth", "0");
	check(found);
}

static int ending(struct call *call)
{
	return call->refusal ?: outcome(call);
}

static void unbuildable_call(void)
{
	struct pair *pair = requester(.rchunk.stall_timeout_ms = SHORTAGE_MS);

	check_can_call(pair);
	inject("ib_map_mr_sg", false);
	check_eq(ending(submit(pair, .results = { 2000 })), -EIO);
	check_injected("ib_map_mr_sg");

	inject("alloc", true);
	check_eq(ending(submit(pair, .reply_max = 100000)), -ENOMEM);
	check_injected("alloc");
	check_can_call(pair);

	inject("sq_post", false);
	check_eq(ending(submit(pair)), -ECONNRESET);
	check_injected("sq_post");
	await_loss(pair);
	check(!pair->link->inbox);
}

static void unsendable_reply(void)
{
	struct pair *pair = responder(.rchunk.stall_timeout_ms = SHORTAGE_MS);
	struct request request = offer(pair, MESSAGE(.writes = { write_chunk(pair->link, 2000) }));

	inject("dma_map_sg", true);
	check_eq(respond(request, words(2000), payload(sample(2000))), 0);
	check_eq(await_loss(pair), -ENOMEM);
	check_injected("dma_map_sg");

	pair = responder();
	request = offer_null(pair);
	inject("sq_post", false);
	respond(request, nothing());
	check_injected("sq_post");
	check_eq(await_loss(pair), -ECONNRESET);

	/* What was set aside at the start is enough for an error. */
	pair = service();
	inject("alloc", true);
	check_err_chunk(pair, call_null(pair));
	check_injected("alloc");
	check_can_serve(pair);
}

static void failed_invalidation(void)
{
	struct pair *pair = requester();
	struct call *call = submit(pair, .results = { 2000 });
	struct message *got = receive(pair);

	inject("LOCAL_INV", false);
	answer(pair, call->xid, nothing());
	outcome(call);
	check_injected("LOCAL_INV");
	check(!call->outcome.was_connected);
	check_cannot_write(pair, got->writes[0].segments);
	check_holds(call->results[0], nothing());
}

const struct test fault_tests[] = {
	{ "rule 40 (RFC 8166 4.5.4): a call that cannot be built fails alone", unbuildable_call },
	{ "rule 40 (RFC 8166 4.5.4): with no reply or error to send, the responder disconnects",
	  unsendable_reply },
	{ "rule 42 (RFC 8166 4.5.4): if invalidation fails, the connection closes first",
	  failed_invalidation },
	{}
};
