// SPDX-License-Identifier: GPL-2.0-only
/* Calls from the listening end: RFC 8167. Most rules hold for rchunk at either end. */
#include "script.h"

#define WINDOW	4

static const enum puppet_role roles[] = { PUPPET_CONNECT, PUPPET_LISTEN };

/* The forward direction goes first, as iWARP needs. */
static void open_both_ways(struct pair *pair)
{
	pair->credits = WINDOW;
	if (pair->port) {
		check_can_call(pair);
		check_eq(check_can_serve(pair), WINDOW);
	} else {
		check_eq(check_can_serve(pair), WINDOW);
		check_eq(puppet_enable_reverse(pair->puppet, pair->conn), 0);
		check_can_call(pair);
	}
}

static struct pair *two_way_pair(enum puppet_role role)
{
	struct pair *pair = start_pair(role, SETUP(.rchunk.credits = WINDOW,
						   .rchunk.reverse_credits = WINDOW,
						   .rchunk.reconnect = role == PUPPET_CONNECT,
						   .rchunk.reconnect_ms = 1));

	step("rchunk is the %s", role == PUPPET_CONNECT ? "client" : "server");
	open_both_ways(pair);
	return pair;
}

static void not_before_enabled(void)
{
	struct pair *pair = responder(.rchunk.reverse_credits = WINDOW);

	check_can_serve(pair);
	check_eq(submit(pair)->refusal, -EPERM);
	check_quiet(pair);
	check_eq(puppet_enable_reverse(pair->puppet, pair->conn), 0);
	check_can_call(pair);
}

static void one_xid_both_ways(struct pair *pair)
{
	struct call *call = hold(pair);
	struct request request = offer(pair, MESSAGE(.xid = call->xid));

	check(!has_ended(call));
	release(pair, request);
	check(!has_ended(call));
	request = offer(pair, MESSAGE(.xid = call->xid));
	finish(pair, call);
	release(pair, request);
}

static void one_window_full(struct pair *pair)
{
	struct request requests[WINDOW];
	struct call *calls[WINDOW], *queued;

	for (u32 i = 0; i < WINDOW; i++)
		calls[i] = hold(pair);
	queued = submit(pair);
	for (u32 i = 0; i < 2 * WINDOW; i++)
		check_can_serve(pair);
	for (u32 i = 0; i < WINDOW; i++)
		finish(pair, calls[i]);
	receive_xid(pair, queued->xid);
	finish(pair, queued);

	for (u32 i = 0; i < WINDOW; i++)
		requests[i] = offer_null(pair);
	for (u32 i = 0; i < 2 * WINDOW; i++)
		check_can_call(pair);
	for (u32 i = 0; i < WINDOW; i++)
		release(pair, requests[i]);
}

static void directions_are_separate(void)
{
	for (u32 i = 0; i < ARRAY_SIZE(roles); i++) {
		struct pair *pair = two_way_pair(roles[i]);

		one_xid_both_ways(pair);
		one_window_full(pair);
		check_eq(status(pair, "overruns"), 0);
	}
}

static void check_error_moves_nothing(struct pair *pair)
{
	long grant = status(pair, "grant");
	struct call *call;

	pair->credits = 2;
	check_can_call(pair);
	call = hold(pair);
	link_send(pair->link, words(call->xid, 1, 1000, RDMA_ERROR, ERR_CHUNK));
	check_eq(outcome(call), -EPROTO);
	check_dropped(pair, words(next_xid(), 1, 1000, RDMA_ERROR, ERR_CHUNK), "drops_unexpected");
	check_eq(status(pair, "credits"), 2);
	check_eq(status(pair, "grant"), grant);
}

/* Both windows have room to grow, so that a value that was taken would show. */
static void error_credits_are_ignored(void)
{
	struct pair *pair = requester(.rchunk.reverse_credits = 64);

	check_error_moves_nothing(pair);
	pair = responder(.rchunk.reverse_credits = 64);
	check_can_serve(pair);
	check_eq(puppet_enable_reverse(pair->puppet, pair->conn), 0);
	check_error_moves_nothing(pair);
}

/* Every message that the peer may send, back to back, and each of the largest size. */
static void burst_both_windows(struct pair *pair)
{
	struct bytes args = sample(THRESHOLD - BARE_HEADER - CALL_HEADER);
	struct bytes results = sample(THRESHOLD - BARE_HEADER - REPLY_HEADER);
	struct call *calls[WINDOW];
	u32 xids[WINDOW];

	for (u32 i = 0; i < WINDOW; i++)
		calls[i] = hold(pair, .args = { args }, .reply_max = THRESHOLD - BARE_HEADER);
	for (u32 i = 0; i < WINDOW; i++) {
		xids[i] = next_xid();
		transmit(pair, MESSAGE(.xid = xids[i], .body = join(rpc_call(xids[i], 0), args)));
	}
	for (u32 i = 0; i < WINDOW; i++)
		answer(pair, calls[i]->xid, results);

	for (u32 i = 0; i < WINDOW; i++) {
		check_results(calls[i], results);
		check_eq(respond(take_request(pair->puppet, xids[i]), results), 0);
		check_eq(receive_xid(pair, xids[i])->raw.len, THRESHOLD);
	}
}

static void receives_for_both(void)
{
	struct bytes excess = sample(THRESHOLD + 4 - BARE_HEADER - CALL_HEADER);
	struct pair *pair = two_way_pair(PUPPET_CONNECT);

	burst_both_windows(pair);
	step("after a reconnect");
	reconnect(pair, SETUP());
	check_can_call(pair);
	burst_both_windows(pair);

	pair = two_way_pair(PUPPET_LISTEN);
	burst_both_windows(pair);
	check_eq(submit(pair, .args = { excess })->refusal, -EMSGSIZE);
	check_eq(submit(pair, .reply_max = THRESHOLD + 4 - BARE_HEADER)->refusal, -EMSGSIZE);
}

static void reverse_vectors(void)
{
	struct pair *pair = two_way_pair(PUPPET_LISTEN);

	submit(pair, .xid = 0x11, .args = { words(MARK) });
	check_bytes(receive(pair)->raw, words(0x11, 1, WINDOW, 0, 0, 0, 0,
					      0x11, 0, 2, 0x20008167, 3, 1, 0, 0, 0, 0, MARK));

	pair = two_way_pair(PUPPET_CONNECT);
	respond(offer(pair, MESSAGE(.xid = 0x22)), words(MARK));
	check_bytes(receive(pair)->raw, words(0x22, 1, WINDOW, 0, 0, 0, 0,
					      0x22, 1, 0, 0, 0, 0, MARK));
}

static void reverse_chunks_are_refused(void)
{
	struct pair *pair = two_way_pair(PUPPET_CONNECT);
	u32 xid = next_xid();
	struct bytes body = rpc_call(xid, 0);
	struct chunk room = write_chunk(pair->link, 100);
	struct chunk whole = read_chunk(pair->link, 0, body, 40);
	const struct message calls[] = {
		{ .xid = xid, .body = body, .reads = { read_chunk(pair->link, 40, body, 40) } },
		{ .xid = xid, .body = body, .writes = { room } },
		{ .xid = xid, .body = body, .reply = room },
		{ .xid = xid, .proc = RDMA_NOMSG, .reads = { whole } },
	};

	for (u32 i = 0; i < ARRAY_SIZE(calls); i++) {
		step("call %u", i);
		check_refused(pair, encode(&calls[i], WINDOW), "drops_chunks");
	}
	check_can_serve(pair);
	check_can_call(pair);
}

static void only_the_client_reconnects(void)
{
	struct pair *pair = requester(.rchunk.reverse_credits = WINDOW, .rchunk.reconnect = true,
				      .rchunk.reconnect_ms = 1, .rchunk.stall_timeout_ms = 1000);
	struct call *call;
	u64 since;

	check_can_call(pair);
	step("idle for longer than the stall limit");
	since = now_ms();
	await(now_ms() - since > 1500);
	check_can_serve(pair);

	step("with no call of its own to make");
	reconnect(pair, SETUP());
	check_can_serve(pair);

	pair = two_way_pair(PUPPET_LISTEN);
	call = hold(pair, .repeatable = true);
	link_disconnect(pair->link);
	check_eq(outcome(call), -ECONNRESET);
	check_eq(submit(pair, .repeatable = true)->refusal, -ENOTCONN);
}

const struct test reverse_tests[] = {
	{ "rule 51 (RFC 8167 6): no reverse call until it is enabled", not_before_enabled },
	{ "rule 52 (RFC 8167 2.4.1): each direction has its own XIDs and credits",
	  directions_are_separate },
	{ "rule 53 (RFC 8167 4.1): an error's credit value is ignored", error_credits_are_ignored },
	{ "rule 54 (RFC 8167 4.3): there are Receives for both directions", receives_for_both },
	{ "rule 55 (RFC 8167 5.1): a reverse call and reply, word by word", reverse_vectors },
	{ "rule 56 (RFC 8167 5.3): a reverse call with chunks gets ERR_CHUNK",
	  reverse_chunks_are_refused },
	{ "rule 57 (RFC 8167 5.4): the client stays connected, and only it reconnects",
	  only_the_client_reconnects },
	{}
};
