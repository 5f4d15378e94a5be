// SPDX-License-Identifier: GPL-2.0-only
/* Messages that decode, and lie. */
#include "script.h"

/* A chunk that only claims its length. Refusing it must need no Read. */
static struct chunk claim(u32 position, u32 len)
{
	return chunk_of((struct segment){ 0x1234, len, 0x10000 }, position);
}

/* Each inline one is a NULL call, of 40 bytes. */
static void check_all_refused(struct pair *pair, struct message *calls, size_t count,
			      const char *counter)
{
	for (u32 i = 0; i < count; i++) {
		step("%s, call %u", counter, i);
		calls[i].xid = next_xid();
		if (calls[i].proc == RDMA_MSG)
			calls[i].body = rpc_call(calls[i].xid, 0);
		check_refused(pair, encode(&calls[i], 1), counter);
	}
	check_can_serve(pair);
}

static void misplaced_read_chunks(void)
{
	struct message calls[] = {
		/* Past the end of the inline message, or of a Long Call's */
		{ .reads = { claim(44, 8) } },
		{ .reads = { claim(0xfffffffc, 8) } },
		{ .reads = { claim(40, 8), claim(52, 8) } },
		{ .reads = { claim(0, 40), claim(44, 8) }, .proc = RDMA_NOMSG },
		/* Over another chunk or its padding, or over the message type */
		{ .reads = { claim(24, 16), claim(32, 8) } },
		{ .reads = { claim(32, 8), claim(24, 9) } },
		{ .reads = { claim(24, 4), claim(36, 4), claim(24, 4) } },
		{ .reads = { claim(4, 8) } },
		/* Not on a word */
		{ .reads = { claim(37, 8) } },
		{ .reads = { claim(0, 40), claim(38, 8) }, .proc = RDMA_NOMSG },
		/* The RPC message twice, not at all, or too short to have a type */
		{ .reads = { claim(0, 40) } },
		{ .reads = { claim(40, 8) }, .proc = RDMA_NOMSG },
		{ .reads = { claim(0, 4) }, .proc = RDMA_NOMSG },
	};

	check_all_refused(service(), calls, ARRAY_SIZE(calls), "drops_header");
}

static void huge_read_segments(void)
{
	struct message calls[] = {
		{ .reads = { claim(40, UINT32_MAX) } },
		{ .reads = { claim(40, UINT32_MAX - 2) } },
		{ .reads = { claim(40, UINT32_MAX - 39) } },
		{ .reads = { claim(40, 1U << 31) } },
		/* These add up to a small number, if the sum wraps. */
		{ .reads = { claim(40, UINT32_MAX), claim(40, 9) } },
		{ .reads = { claim(40, 1U << 31), claim(40, 1U << 31) } },
		{ .reads = { claim(0, UINT32_MAX), claim(0, 41) }, .proc = RDMA_NOMSG },
		{ .reads = { claim(0, 40), claim(40, UINT32_MAX - 3) }, .proc = RDMA_NOMSG },
	};
	struct message wrapping = { .reads = { chunk_of((struct segment){ 1, 16, -8ULL }, 40) } };
	struct pair *pair = service();

	check_all_refused(pair, calls, ARRAY_SIZE(calls), "drops_too_large");
	check_all_refused(pair, &wrapping, 1, "drops_header");
}

static void huge_write_segments(void)
{
	struct pair *pair = responder();
	struct chunk real = write_chunk(pair->link, 100, 100);
	struct chunk boast = write_chunk(pair->link, 0, 0);
	struct bytes data = sample(100);

	for (u32 i = 0; i < real.count; i++) {
		boast.segments[i] = real.segments[i];
		boast.segments[i].len = i ? 9 : UINT32_MAX;
	}
	check_eq(respond(offer(pair, MESSAGE(.writes = { boast })), words(100), payload(data)), 0);
	check_filled(&real, &receive(pair)->writes[0], data);
}

/* The first segment is sound, so the transfer fails part of the way through. */
static struct chunk half_sound(struct pair *pair, u32 position)
{
	struct chunk chunk = write_chunk(pair->link, 20000, 20000);

	chunk.segments[1].offset += 1 << 30;
	chunk.position = position;
	return chunk;
}

static void transfers_fail_midway(void)
{
	struct pair *neighbour = responder(), *pair = connect_to(neighbour->puppet, SETUP());
	struct request request = offer(pair, reduced_echo(40000, half_sound(pair, ECHO_POSITION)));

	start_fetch(request);
	check_eq(await_loss(pair), -ECONNRESET);
	await(request_status(request) != -EINPROGRESS);
	check_eq(request_status(request), -ECONNRESET);
	check_eq(respond(request, nothing()), -ENOTCONN);
	await(!listener_status("fetch_bytes_used"));

	step("a Write");
	pair = connect_to(neighbour->puppet, SETUP());
	request = offer(pair, MESSAGE(.writes = { half_sound(pair, 0) }));
	check_eq(respond(request, words(40000), payload(sample(40000))), 0);
	check_eq(await_loss(pair), -ECONNRESET);
	check(!pair->link->inbox);
	check_can_serve(neighbour);

	step("a service's pull");
	pair = service();
	transmit(pair, reduced_echo(40000, half_sound(pair, ECHO_POSITION)));
	check_eq(await_loss(pair), -ECONNRESET);
	check_eq(puppet_state(pair->puppet).echoes, 0);
}

/* siw gives such a peer a depth of 1 all the same. */
static void chunks_without_reads(void)
{
	struct message call = { .reads = { claim(40, 8) } };

	check_all_refused(service(.peer.no_reads = true), &call, 1, "drops_header");
}

static void zero_grant(void)
{
	struct pair *pair = requester();
	struct call *calls[3];

	check_can_call(pair);
	pair->credits = 0;
	check_can_call(pair);
	for (u32 i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i] = submit(pair);
	for (u32 i = 0; i < ARRAY_SIZE(calls); i++) {
		receive_xid(pair, calls[i]->xid);
		check_quiet(pair);
		check_eq(status(pair, "calls_in_flight"), 1);
		finish(pair, calls[i]);
	}
}

/* Each kind comes more often than the receive queue has entries. */
static void stray_replies(void)
{
	struct pair *pair = requester(.rchunk.credits = 2);
	struct call *ended = hold(pair), *calls[2];
	u32 xid = ended->xid;

	finish(pair, ended);
	calls[0] = hold(pair);
	calls[1] = hold(pair);
	for (u32 i = 0; i < 16; i++) {
		check_dropped(pair, words(calls[0]->xid, 1, 1), "drops_short");
		check_dropped(pair, words(calls[0]->xid, 7, 1, 0, 0, 0, 0), "drops_version");
		check_dropped(pair, encode(MESSAGE(.xid = xid, .body = rpc_reply(xid)), 1),
			      "drops_unexpected");
	}
	check_eq(status(pair, "credits"), 2);
	check_le(status(pair, "receive_bytes"), (2 + 7 + 8) * THRESHOLD);
	finish(pair, calls[0]);
	finish(pair, calls[1]);
	check_can_call(pair);
}

static void truncated_reverse_call(void)
{
	struct pair *pair = requester(.rchunk.reverse_credits = 4);
	struct call *call = hold(pair);
	struct bytes whole = encode(MESSAGE(.xid = call->xid, .body = rpc_call(call->xid, 0)), 1);

	for (u32 len = BARE_HEADER; len < BARE_HEADER + 8; len++)
		check_dropped(pair, slice(whole, 0, len), "drops_header");
	check_eq(puppet_state(pair->puppet).requests, 0);

	step("with its type, it is the consumer's to judge");
	link_send(pair->link, slice(whole, 0, BARE_HEADER + 8));
	check_bytes(request_data(take_request(pair->puppet, call->xid)),
		    words(call->xid, RPC_CALL));
	finish(pair, call);
	check_quiet(pair);
}

static void wrong_handle_invalidated(void)
{
	struct pair *pair = requester(.flags = FLAG_R);
	struct call *answered, *other;
	u32 handle;

	check_can_call(pair);
	answered = hold(pair, .results = { 2000 });
	other = submit(pair, .results = { 2000 });
	handle = receive(pair)->writes[0].segments[0].handle;
	link_send_invalidating(pair->link, encode(MESSAGE(.xid = answered->xid,
							  .body = rpc_reply(answered->xid)), 1),
			       handle);
	check_eq(await_loss(pair), -EPROTO);
	check_eq(outcome(answered), -ECONNRESET);
	check_eq(outcome(other), -ECONNRESET);
}

const struct test malformed_tests[] = {
	{ "Read chunks outside the message, overlapping or unaligned", misplaced_read_chunks },
	{ "Read segments of nearly 2^32 bytes", huge_read_segments },
	{ "Write segments of nearly 2^32 bytes", huge_write_segments },
	{ "a Read or Write that fails midway", transfers_fail_midway },
	{ "Read chunks from a peer that serves no Reads", chunks_without_reads, NOT_ON_IWARP },
	{ "a grant of zero", zero_grant },
	{ "short, wrong-version and stray replies cost no Receive", stray_replies },
	{ "a reverse call that is cut short", truncated_reverse_call },
	{ "a reply that invalidates another call's handle", wrong_handle_invalidated },
	{}
};
