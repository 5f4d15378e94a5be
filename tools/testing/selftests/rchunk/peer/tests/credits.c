// SPDX-License-Identifier: GPL-2.0-only
/* Flow control. A Send that finds no Receive breaks an iWARP link, and rxe counts it. */
#include "script.h"

/* Calls that rchunk has been given, which it must send in order. */
struct backlog {
	struct pair *pair;
	struct call *calls[160];
	u32 count;
	u32 seen;
	u32 answered;
};

static struct backlog *submit_many(struct pair *pair, u32 count, bool repeatable)
{
	struct backlog *backlog = allocate_zeroed(sizeof(*backlog));

	backlog->pair = pair;
	while (backlog->count < count)
		backlog->calls[backlog->count++] = submit(pair, .repeatable = repeatable);
	return backlog;
}

static void check_window(struct backlog *backlog, u32 window)
{
	struct pair *pair = backlog->pair;

	while (backlog->seen < backlog->answered + window) {
		struct message *call = receive_xid(pair, backlog->calls[backlog->seen++]->xid);

		check_le(backlog->seen - backlog->answered, call->credits);
	}
	check_quiet(pair);
	check_eq(status(pair, "calls_in_flight"), window);
	check_eq(status(pair, "calls_queued"), backlog->count - backlog->seen);
}

/* The replies are posted back to back. */
static void answer_all(struct backlog *backlog, u32 grant)
{
	backlog->pair->credits = grant;
	for (u32 i = backlog->answered; i < backlog->seen; i++)
		answer(backlog->pair, backlog->calls[i]->xid, words(i));
	for (; backlog->answered < backlog->seen; backlog->answered++)
		check_results(backlog->calls[backlog->answered], words(backlog->answered));
}

static void one_call_at_first(void)
{
	struct pair *pair = requester(.rchunk.reconnect = true, .rchunk.reconnect_ms = 1);
	struct backlog *backlog = submit_many(pair, 16, true);

	check_window(backlog, 1);
	answer_all(backlog, 8);
	check_window(backlog, 8);

	step("after a reconnect");
	reconnect(pair, SETUP());
	backlog->seen = backlog->answered;
	check_window(backlog, 1);
	answer_all(backlog, 32);
	check_window(backlog, 14);
	answer_all(backlog, 32);
}

static void window_follows_grant(void)
{
	static const u32 grants[] = { 4, 1, 64, UINT32_MAX };
	struct backlog *backlog = submit_many(requester(.rchunk.credits = 70), 150, false);

	check_window(backlog, 1);
	for (u32 i = 0; i < ARRAY_SIZE(grants); i++) {
		step("a grant of %u", grants[i]);
		answer_all(backlog, grants[i]);
		check_window(backlog, least(grants[i], 70));
	}
}

/* decode() refuses any message whose credit value is 0. */
static void never_grants_zero(void)
{
	for (u32 shared = 0; shared <= 64; shared += 64) {
		struct pair *pair = service(.rchunk.shared_receives = shared);
		u32 xid = next_xid();

		step("%u shared Receives", shared);
		pair->credits = 0;
		for (u32 i = 0; i < 4; i++)
			check(check_can_serve(pair) > 0);
		link_send(pair->link, words(xid, 1, 0, 9, 0, 0, 0));
		check_err_chunk(pair, xid);
		link_send(pair->link, words(xid, 2, 0, 0, 0, 0, 0));
		check_eq(receive_xid(pair, xid)->proc, RDMA_ERROR);
	}
}

static void use_every_grant(struct pair *pair, u32 total, u32 highest_due)
{
	u32 grant = 1, highest = 0, sent = 0, naks = rnr_naks();

	pair->credits = 128;
	for (u32 answered = 0; answered < total; answered++) {
		struct message *reply;

		for (; sent < total && sent - answered < grant; sent++)
			call_null(pair);
		reply = receive(pair);
		check_bytes(reply->body, rpc_reply(reply->xid));
		grant = reply->credits;
		highest = grant > highest ? grant : highest;
	}
	check(highest >= highest_due);
	check_eq(status(pair, "overruns"), 0);
	check_eq(rnr_naks(), naks);
}

/* Sixteen credits double at the latest when they have been used four times over. */
static void receives_precede_grant(void)
{
	use_every_grant(service(), 280, 64);
	step("on a shared queue");
	use_every_grant(service(.rchunk.shared_receives = 64), 100, 2);
}

static void receives_precede_calls(void)
{
	struct backlog *backlog = submit_many(requester(), 129, false);
	u32 naks = rnr_naks();

	check_window(backlog, 1);
	answer_all(backlog, 128);
	check_window(backlog, 128);
	answer_all(backlog, 128);
	check_eq(rnr_naks(), naks);
}

static void replies_in_any_order(void)
{
	struct pair *pair = requester();
	struct message *got[8];
	struct call *calls[8];

	check_can_call(pair);
	for (u32 i = 0; i < ARRAY_SIZE(calls); i++) {
		calls[i] = submit(pair, .results = { 2000 });
		got[i] = receive_xid(pair, calls[i]->xid);
	}
	for (u32 i = ARRAY_SIZE(calls); i--;) {
		struct bytes data = sample(1000 + i);

		check(!has_ended(calls[i]));
		transmit(pair, MESSAGE(.xid = got[i]->xid,
				       .writes = { push(pair->link, &got[i]->writes[0], data) },
				       .body = join(rpc_reply(got[i]->xid), words(data.len))));
		check_results(calls[i], words(data.len));
		check_holds(calls[i]->results[0], data);
	}
}

const struct test credit_tests[] = {
	{ "rule 2 (RFC 8166 3.3.3): one call until the first reply", one_call_at_first },
	{ "rule 3 (RFC 8166 3.3.1): calls stay within the grant", window_follows_grant },
	{ "rule 4 (RFC 8166 3.3.1): no reply or error grants zero", never_grants_zero },
	{ "rule 5 (RFC 8166 3.3.1): each credit granted has its Receive", receives_precede_grant },
	{ "rule 6 (RFC 8166 3.3.1): each reply due has its Receive", receives_precede_calls },
	{ "rule 7 (RFC 8166 3.3.1): replies come in any order", replies_in_any_order },
	{}
};
