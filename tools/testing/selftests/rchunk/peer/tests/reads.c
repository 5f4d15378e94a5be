// SPDX-License-Identifier: GPL-2.0-only
/* Reduction, and Read chunks. */
#include "script.h"

static void only_payloads_are_reduced(void)
{
	struct pair *pair = requester(.rchunk.mixed_chunks = true);
	struct bytes first = sample(1500), second = sample(1600), plain = sample(2000);
	struct call *call;
	struct message *got;
	struct chunk room;

	call = submit(pair,
		      .args = { plain, words(1500), payload(first), words(1600), payload(second) });
	got = receive(pair);
	check_eq(nr_chunks(got->reads), 3);
	check_eq(got->reads[0].position, 0);
	check_bytes(pull(pair->link, &got->reads[0]),
		    join(rpc_call(call->xid, PUPPET_ECHO), plain, words(1500, 1600)));
	check_bytes(pull(pair->link, &got->reads[1]), first);
	check_bytes(pull(pair->link, &got->reads[2]), second);

	step("in a reply");
	pair = responder();
	room = write_chunk(pair->link, 4096);
	plain = sample(600);
	respond(offer(pair, MESSAGE(.writes = { room })), opaque(plain), words(1500),
		payload(first), words(1), payload(slice(second, 0, 1)));
	got = receive(pair);
	check_filled(&room, &got->writes[0], first);
	check_bytes(got->body, join(rpc_reply(got->xid), opaque(plain), words(1500),
				    opaque(slice(second, 0, 1))));
}

static void count_stays_padding_goes(void)
{
	struct pair *caller = requester(), *callee = responder();

	for (u32 len = 2000; len < 2004; len++) {
		struct chunk room = write_chunk(callee->link, 4096);
		struct bytes data = sample(len);
		struct message *got;
		struct call *call;

		step("%u bytes", len);
		call = submit(caller, .args = { words(len), payload(data), words(MARK) });
		got = receive(caller);
		check_bytes(got->body, join(rpc_call(call->xid, PUPPET_ECHO), words(len, MARK)));
		check_bytes(rebuild(caller->link, got), call->whole);
		finish(caller, call);

		respond(offer(callee, MESSAGE(.writes = { room })), words(len), payload(data),
			words(MARK));
		got = receive(callee);
		check_bytes(got->body, join(rpc_reply(got->xid), words(len, MARK)));
		check_filled(&room, &got->writes[0], data);
	}
}

static void positions(void)
{
	struct bytes first = sample(2001), second = sample(3003);
	struct pair *pair = requester();
	struct request request;
	struct message *got;
	struct call *call;

	call = submit(pair,
		      .args = { words(2001), payload(first), words(3003), payload(second),
				words(MARK) });
	got = receive(pair);
	check_eq(nr_chunks(got->reads), 2);
	check_eq(got->reads[0].position, 44);
	check_eq(got->reads[1].position, 44 + 2004 + 4);
	check_bytes(rebuild(pair->link, got), call->whole);

	step("in the responder");
	pair = responder();
	request = offer(pair, MESSAGE(.xid = call->xid,
				      .reads = { read_chunk(pair->link, 44, first, 2001),
						 read_chunk(pair->link, 2052, second, 3003) },
				      .body = join(rpc_call(call->xid, PUPPET_ECHO),
						   words(2001, 3003, MARK))));
	check_bytes(fetch(request), call->whole);
}

/* A responder fetches whole messages, and a service pulls each payload. Try both. */
static void check_both_take(struct pair *fetcher, struct pair *puller, struct bytes data,
			    const u32 *lens, size_t count)
{
	struct chunk chunk = lend_chunk(fetcher->link, lens, count);
	struct bytes sent = slice(join(payload(data)), 0, chunk_len(&chunk));
	struct message *call = reduced_echo(data.len, fill_chunk(chunk, ECHO_POSITION, sent));
	struct request request = offer(fetcher, call);

	check(chunk.segments[0].offset > UINT32_MAX);
	check_bytes(fetch(request),
		    join(rpc_call(call->xid, PUPPET_ECHO), echo_items(nothing(), data)));
	release(fetcher, request);

	call->reads[0] = fill_chunk(lend_chunk(puller->link, lens, count), ECHO_POSITION, sent);
	call->writes[0] = write_chunk(puller->link, data.len);
	transmit(puller, call);
	check_filled(&call->writes[0], &receive_xid(puller, call->xid)->writes[0], data);
}

static void segments_are_joined(void)
{
	struct pair *fetcher = responder(), *puller = service();

	check_both_take(fetcher, puller, sample(4097), NUMBERS(1, 3, 0, 4093), 4);
	check_both_take(fetcher, puller, sample(9000), NUMBERS(0, 4095, 2, 4903, 0), 5);
}

static void read_chunk_padding(void)
{
	struct pair *pair = requester(), *fetcher = responder(), *puller = service();

	submit(pair, .args = { words(2001), payload(sample(2001)) });
	check_eq(chunk_len(&receive(pair)->reads[0]), 2001);

	step("exact");
	check_both_take(fetcher, puller, sample(2001), NUMBERS(2001), 1);
	step("padded");
	check_both_take(fetcher, puller, sample(2001), NUMBERS(2004), 1);
	step("with a segment of padding");
	check_both_take(fetcher, puller, sample(2001), NUMBERS(2001, 3), 2);
}

/* The reply is short, so it would overtake a long Read that it did not wait for. */
static void reads_precede_reply(void)
{
	struct pair *pair = service();

	for (u32 round = 0; round < 3; round++) {
		struct bytes data = sample(60000);
		struct chunk chunk = chunk_of(link_lend_alone(pair->link, data.len), 0);
		struct message *call, *got;

		call = reduced_echo(data.len, fill_chunk(chunk, ECHO_POSITION, data));
		call->writes[0] = write_chunk(pair->link, data.len);
		transmit(pair, call);
		got = receive_xid(pair, call->xid);
		link_revoke_all(pair->link);
		check_filled(&call->writes[0], &got->writes[0], data);
		check_can_serve(pair);
	}
}

static void replies_have_no_read_list(void)
{
	struct pair *pair = service();
	struct bytes data = sample(100);
	struct message *got;
	struct call *call;

	transmit(pair, reduced_echo(100, read_chunk(pair->link, ECHO_POSITION, data, 100)));
	got = receive(pair);
	check_eq(nr_chunks(got->reads), 0);
	check_bytes(got->body, join(rpc_reply(got->xid), echo_items(nothing(), data)));

	step("to the requester");
	pair = requester();
	check_can_call(pair);
	hold(pair);
	call = hold(pair);
	check_dropped(pair, encode(MESSAGE(.xid = call->xid,
					   .reads = { read_chunk(pair->link, 28, data, 100) },
					   .body = join(rpc_reply(call->xid), words(100))), 1),
		      "drops_header");
	finish(pair, call);
	check_quiet(pair);
}

const struct test read_tests[] = {
	{ "rule 10 (RFC 8166 3.4.2): only payloads are reduced, one to a chunk",
	  only_payloads_are_reduced },
	{ "rule 11 (RFC 8166 3.4.4): the count stays inline, and the padding goes",
	  count_stays_padding_goes },
	{ "rule 12 (RFC 8166 3.4.5): positions count in the unreduced message", positions },
	{ "rule 13 (RFC 8166 3.4.5): segments are joined in list order", segments_are_joined },
	{ "rule 14 (RFC 8166 3.4.5.2): a Read chunk is sent exact, and taken padded too",
	  read_chunk_padding },
	{ "rule 15 (RFC 8166 3.4.5.1): Reads end before the reply", reads_precede_reply },
	{ "rule 16 (RFC 8166 4.3.1): a reply has no Read list", replies_have_no_read_list },
	{}
};
