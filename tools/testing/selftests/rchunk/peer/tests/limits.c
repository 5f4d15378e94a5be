// SPDX-License-Identifier: GPL-2.0-only
/* Each limit that a peer can meet: the most that passes, and the least that does not. */
#include "script.h"

#define MOST_CHUNKS	8
#define MOST_SEGMENTS	272

/* A responder Reads nothing until it is asked to, so the chunk need not exist. */
static struct message *call_of_length(u32 len, bool is_long)
{
	struct message *call = allocate_zeroed(sizeof(*call));
	u32 position = is_long ? 0 : CALL_HEADER;

	call->xid = next_xid();
	call->proc = is_long ? RDMA_NOMSG : RDMA_MSG;
	call->reads[0] = chunk_of((struct segment){ 0x1234, len - position, 0 }, position);
	call->body = is_long ? nothing() : rpc_call(call->xid, 0);
	return call;
}

static void check_longest_call(u32 max_payload, u32 longest)
{
	struct pair *pair = responder(.rchunk.max_payload = max_payload);

	for (u32 is_long = 0; is_long <= 1; is_long++) {
		step("%u bytes, %s", longest, is_long ? "as a Long Call" : "with a Read chunk");
		release(pair, offer(pair, call_of_length(longest, is_long)));
		check_refused(pair, encode(call_of_length(longest + 1, is_long), 1),
			      "drops_too_large");
	}
}

static void payload_limit(void)
{
	struct pair *pair;
	struct message *call;

	check_longest_call(0, (4 << 20) + 8192 + 1024);
	check_longest_call(64 << 20, (64 << 20) + 1024);

	step("rchunk's own messages");
	pair = requester(.rchunk.max_payload = 8192);
	finish(pair, hold(pair, .args = { sample(9216 - CALL_HEADER) }));
	check_eq(submit(pair, .args = { sample(9220 - CALL_HEADER) })->refusal, -EMSGSIZE);
	check_eq(status(pair, "refused_too_large"), 1);
	check_can_call(pair);

	pair = responder(.rchunk.max_payload = 8192);
	call = MESSAGE(.reply = write_chunk(pair->link, 20000));
	check_eq(respond(offer(pair, call), sample(9220 - REPLY_HEADER)), -EMSGSIZE);
	check_err_chunk(pair, call->xid);
	check_eq(status(pair, "refused_too_large"), 1);
}

static void send_past_threshold(void)
{
	struct pair *neighbour = service(), *pair = connect_to(neighbour->puppet, SETUP());
	u32 xid = next_xid();
	struct bytes filler = sample(THRESHOLD + 4 - BARE_HEADER - CALL_HEADER);

	transmit(pair, MESSAGE(.xid = xid, .body = join(rpc_call(xid, 0), filler)));
	check_eq(await_loss(pair), -ECONNRESET);
	check(!pair->link->inbox);
	check_can_serve(neighbour);
}

/* A call with one byte in each Read chunk. Sets @whole to what that stands for. */
static struct message *many_chunks(struct pair *pair, u32 reads, u32 writes, struct bytes *whole)
{
	struct message *call = allocate_zeroed(sizeof(*call));

	call->xid = next_xid();
	call->body = rpc_call(call->xid, 0);
	*whole = call->body;
	for (u32 i = 0; i < reads; i++) {
		struct bytes data = sample(1);

		call->body = join(call->body, words(1));
		call->reads[i] = read_chunk(pair->link, whole->len + 4, data, 1);
		*whole = join(*whole, opaque(data));
	}
	for (u32 i = 0; i < writes; i++)
		call->writes[i] = write_chunk(pair->link, 8);
	return call;
}

static void check_reply_dropped(struct pair *pair, struct message *reply, const char *counter)
{
	struct call *call;

	check_can_call(pair);
	hold(pair);
	call = hold(pair);
	reply->xid = call->xid;
	reply->body = rpc_reply(call->xid);
	check_dropped(pair, encode(reply, 1), counter);
	finish(pair, call);
	check_quiet(pair);
}

static void chunk_limit(void)
{
	struct pair *pair = responder();
	struct bytes whole;
	struct request request = offer(pair, many_chunks(pair, MOST_CHUNKS, MOST_CHUNKS, &whole));

	check_bytes(fetch(request), whole);
	respond(request, nothing());
	check_eq(nr_chunks(receive(pair)->writes), MOST_CHUNKS);
	check_refused(pair, encode(many_chunks(pair, MOST_CHUNKS + 1, 0, &whole), 1),
		      "drops_chunks");
	check_refused(pair, encode(many_chunks(pair, 0, MOST_CHUNKS + 1, &whole), 1),
		      "drops_chunks");
	check_can_serve(pair);

	pair = requester();
	check_reply_dropped(pair, many_chunks(pair, 0, MOST_CHUNKS + 1, &whole), "drops_chunks");
}

static void most_segments(struct pair *pair)
{
	struct bytes data = sample(3 * MOST_SEGMENTS);
	struct chunk chunk = lend_even_chunk(pair->link, MOST_SEGMENTS, 3);
	struct message *call = reduced_echo(data.len, fill_chunk(chunk, ECHO_POSITION, data));

	call->writes[0] = lend_even_chunk(pair->link, MOST_SEGMENTS, 3);
	transmit(pair, call);
	check_filled(&call->writes[0], &receive(pair)->writes[0], data);
}

static void segment_limit(void)
{
	struct pair *pair = service(.threshold = 16384, .rchunk.inline_size = 16384);
	struct chunk chunk = lend_even_chunk(pair->link, MOST_SEGMENTS + 1, 4);
	u32 xid = next_xid();
	struct bytes body = rpc_call(xid, 0);

	most_segments(pair);
	chunk.position = CALL_HEADER;
	check_refused(pair, encode(MESSAGE(.xid = xid, .body = body, .reads = { chunk }), 1),
		      "drops_segments");
	check_refused(pair, encode(MESSAGE(.xid = xid, .body = body, .writes = { chunk }), 1),
		      "drops_segments");
	check_refused(pair, encode(MESSAGE(.xid = xid, .body = body, .reply = chunk), 1),
		      "drops_segments");

	step("counts that no message could bear out");
	check_refused(pair, join(words(xid, 1, 1, 0, 0, 1, UINT32_MAX), body), "drops_header");
	check_refused(pair, join(words(xid, 1, 1, 0, 0, 1, 1 << 28, 0, 0), body), "drops_header");
	check_can_serve(pair);

	step("in a reply");
	check_reply_dropped(requester(.threshold = 8192), MESSAGE(.writes = { chunk }),
			    "drops_segments");
}

/* Parts that lie apart take a segment each. */
static void segments_sent(void)
{
	struct pair *pair = requester();

	for (u32 parts = 16; parts <= 17; parts++) {
		struct call_plan plan = {};
		struct message *got;
		struct call *call;

		for (u32 i = 0; i < parts; i++)
			plan.args[i] = sample(100);
		call = submit_plan(pair, &plan);
		got = receive(pair);
		check_le(got->reads[0].count, 16);
		check_eq(status(pair, "bounces"), parts > 16);
		check_bytes(rebuild(pair->link, got), call->whole);
		finish(pair, call);
	}
}

/* Use the whole grant at once, until it stops growing. Returns what it came to. */
static u32 final_grant(struct pair *pair, u32 asked)
{
	u32 grant, used = 0;

	step("asking for %u credits", asked);
	pair->credits = asked;
	for (grant = check_can_serve(pair); grant > used;) {
		struct request requests[128];

		used = grant;
		check_le(used, ARRAY_SIZE(requests));
		check_le(used * THRESHOLD, status(pair, "receive_bytes"));
		for (u32 i = 0; i < used; i++)
			requests[i].xid = call_null(pair);
		for (u32 i = 0; i < used; i++)
			requests[i] = take_request(pair->puppet, requests[i].xid);
		check_eq(status(pair, "requests_held"), used);
		for (u32 i = 0; i < used; i++)
			grant = release(pair, requests[i]);
	}
	check_eq(status(pair, "overruns"), 0);
	return grant;
}

static void credit_limit(void)
{
	struct pair *pair = responder();

	check_eq(final_grant(pair, 0), 16);
	check_eq(final_grant(pair, 8), 16);
	check_eq(final_grant(pair, UINT32_MAX), 128);
	check_eq(final_grant(responder(.rchunk.credits = 5), UINT32_MAX), 5);
}

static struct request start_large_fetch(struct pair *pair)
{
	struct chunk chunk = read_chunk(pair->link, ECHO_POSITION, sample(5000), 5000);
	struct request request = offer(pair, reduced_echo(5000, chunk));

	start_fetch(request);
	return request;
}

static void await_fetch(struct request request)
{
	await(request_status(request) != -EINPROGRESS);
	check_eq(request_status(request), 0);
}

static void check_waits(struct pair *pair, struct request request)
{
	await(status(pair, "fetch_waits") == 1);
	check_can_serve(pair);
	check_eq(request_status(request), -EINPROGRESS);
}

/* A connection has room for one such call, and the listener for two. */
static void fetch_budgets(void)
{
	struct pair *greedy = responder(.rchunk.fetch_bytes = 8192,
					.rchunk.listener_fetch_bytes = 20000);
	struct pair *second = connect_to(greedy->puppet, SETUP());
	struct pair *third = connect_to(greedy->puppet, SETUP());
	struct request held, behind, others, last;

	check_can_serve(greedy);
	check_can_serve(third);
	held = start_large_fetch(greedy);
	await_fetch(held);
	behind = start_large_fetch(greedy);
	check_waits(greedy, behind);

	others = start_large_fetch(second);
	await_fetch(others);
	last = start_large_fetch(third);
	check_waits(third, last);
	check_eq(listener_status("fetch_bytes_used"), 2 * 8192);

	release(second, others);
	await_fetch(last);
	check_eq(request_status(behind), -EINPROGRESS);
	release(greedy, held);
	await_fetch(behind);
}

static void connection_limit(void)
{
	struct pair *first = service(.rchunk.max_conns = 2);
	struct pair *second = connect_to(first->puppet, SETUP());
	struct link_options options = peer_options(SETUP());
	struct link *third = link_connect(&first->puppet->address, &options);

	await(third->refused || third->established);
	check(third->refused);
	check_eq(listener_status("over_limit"), 1);
	check_can_serve(first);

	link_disconnect(second->link);
	await(listener_status("connections") == 1);
	check_can_serve(connect_to(first->puppet, SETUP()));
}

const struct test limit_tests[] = {
	{ "the longest message", payload_limit },
	{ "a Send past the inline threshold", send_past_threshold },
	{ "8 chunks in a list", chunk_limit },
	{ "272 segments in a chunk that comes in", segment_limit },
	{ "16 segments in a chunk that goes out", segments_sent },
	{ "any request for credits gets a grant that can be used", credit_limit },
	{ "the bytes fetched for a connection and for a listener", fetch_budgets },
	{ "the connections of a listener", connection_limit },
	{}
};
