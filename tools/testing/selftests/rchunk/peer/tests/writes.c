// SPDX-License-Identifier: GPL-2.0-only
/* Write chunks. */
#include "script.h"

/* Offer the chunks of @call, have the responder give these results, and return its reply. */
#define exchange(pair, call, ...)	exchange_list(pair, call, LIST(__VA_ARGS__))

static struct message *exchange_list(struct pair *pair, struct message *call,
				     const struct bytes *results)
{
	struct message *reply;

	check_eq(puppet_reply(offer(pair, call), results), 0);
	reply = receive_xid(pair, call->xid);
	check_eq(reply->proc, RDMA_MSG);
	check_eq(nr_chunks(reply->writes), nr_chunks(call->writes));
	return reply;
}

static void check_stream(const struct message *reply, struct bytes results)
{
	check_bytes(reply->body, join(rpc_reply(reply->xid), results));
}

static void chunks_have_exact_room(void)
{
	struct pair *pair = requester();
	struct message *got;

	submit(pair, .results = { 4097, 1, 8194 });
	got = receive(pair);
	check_eq(nr_chunks(got->writes), 3);
	check_eq(chunk_len(&got->writes[0]), 4097);
	check_eq(chunk_len(&got->writes[1]), 1);
	check_eq(chunk_len(&got->writes[2]), 8194);
}

static void results_take_chunks_in_order(void)
{
	struct bytes first = sample(1), second = sample(5001), third = sample(7);
	struct pair *pair = responder();
	struct message *call = MESSAGE(.writes = { write_chunk(pair->link, 64, 64),
						   write_chunk(pair->link, 3, 0, 4097, 1, 4000) });
	struct message *got = exchange(pair, call, words(1), payload(first), words(5001),
				       payload(second), words(7), payload(third), words(MARK));

	check_filled(&call->writes[0], &got->writes[0], first);
	check_filled(&call->writes[1], &got->writes[1], second);
	check_stream(got, join(words(1, 5001), opaque(third), words(MARK)));
}

static void lengths_are_echoed(void)
{
	struct pair *pair = responder();
	struct bytes data = sample(5000);
	struct message *got = MESSAGE(.writes = { write_chunk(pair->link, 4096, 4096, 4096) });
	struct chunk echo = exchange(pair, got, words(5000), payload(data))->writes[0];
	struct call *call;

	check_filled(&got->writes[0], &echo, data);
	check_eq(echo.segments[0].len, 4096);
	check_eq(echo.segments[1].len, 904);
	check_eq(echo.segments[2].len, 0);

	step("to the requester");
	pair = requester();
	call = submit(pair, .results = { 3 * 4096 });
	echo = push(pair->link, &receive(pair)->writes[0], data);
	transmit(pair, MESSAGE(.xid = call->xid, .writes = { echo },
			       .body = join(rpc_reply(call->xid), words(5000))));
	check_results(call, words(5000));
	check(call->outcome.placed[0]);
	check_eq(call->outcome.lens[0], 5000);
	check_holds(call->results[0], data);
}

static void padding_is_not_written(void)
{
	struct pair *pair = responder();
	struct bytes data = sample(2001);
	struct message *calls[] = {
		MESSAGE(.writes = { write_chunk(pair->link, 4096) }),
		MESSAGE(.writes = { write_chunk(pair->link, 2001) }),
		MESSAGE(.writes = { write_chunk(pair->link, 2001, 3) }),
	};

	for (u32 i = 0; i < ARRAY_SIZE(calls); i++) {
		struct message *got = exchange(pair, calls[i], words(2001), payload(data));

		check_eq(chunk_len(&got->writes[0]), 2001);
		check_filled(&calls[i]->writes[0], &got->writes[0], data);
	}
}

static void check_two_chunks(struct pair *pair, const struct bytes *results, struct bytes first,
			     struct bytes second)
{
	struct message *call = MESSAGE(.writes = { write_chunk(pair->link, 300, 300),
						   write_chunk(pair->link, 200, 200, 200) });
	struct message *got = exchange_list(pair, call, results);

	check_filled(&call->writes[0], &got->writes[0], first);
	check_filled(&call->writes[1], &got->writes[1], second);
}

static void unused_chunks(void)
{
	struct pair *pair = responder();
	struct bytes data = sample(500);

	step("the first result is absent");
	check_two_chunks(pair, LIST(words(false, true, 500), payload(data)), data, nothing());
	step("both are absent");
	check_two_chunks(pair, LIST(words(false, false)), nothing(), nothing());
	step("the first is empty, as RFC 8267 has it");
	check_two_chunks(pair, LIST(words(0), payload(nothing()), words(500), payload(data)),
			 nothing(), data);
}

static void empty_chunk_means_inline(void)
{
	struct bytes first = sample(301), second = sample(302), third = sample(303);
	struct pair *pair = responder();
	struct message *call = MESSAGE(.writes = { write_chunk(pair->link, 400),
						   lend_even_chunk(pair->link, 0, 0),
						   write_chunk(pair->link, 400) });
	struct message *got = exchange(pair, call, words(301), payload(first), words(302),
				       payload(second), words(303), payload(third));

	check_filled(&call->writes[0], &got->writes[0], first);
	check_eq(got->writes[1].count, 0);
	check_filled(&call->writes[2], &got->writes[2], third);
	check_stream(got, join(words(301), opaque(second), words(303)));
}

static void unused_memory_may_change(void)
{
	struct pair *pair = requester();
	struct call *call = submit(pair, .results = { 2000 });
	struct chunk *offered = &receive(pair)->writes[0];

	push(pair->link, offered, sample(2000));
	transmit(pair, MESSAGE(.xid = call->xid, .writes = { push(pair->link, offered, nothing()) },
			       .body = join(rpc_reply(call->xid), words(0))));
	check_results(call, words(0));
	check(call->outcome.placed[0]);
	check_eq(call->outcome.lens[0], 0);
}

/* More Writes than a packet or two, and the last to be written is looked at first. */
static void writes_precede_send(void)
{
	struct pair *pair = responder(.threshold = 4096);
	struct bytes data = sample(100 * 2000);
	struct message *call = MESSAGE(.writes = { lend_even_chunk(pair->link, 100, 2000) });
	struct message *got = exchange(pair, call, words(data.len), payload(data));

	check_bytes(segment_memory(&call->writes[0].segments[99]), slice(data, 99 * 2000, 2000));
	check_filled(&call->writes[0], &got->writes[0], data);
}

const struct test write_tests[] = {
	{ "rule 17 (RFC 8166 3.4.6.2): a Write chunk has the result's room, unpadded",
	  chunks_have_exact_room },
	{ "rule 18 (RFC 8166 4.3.2.1): results take the Write chunks in order",
	  results_take_chunks_in_order },
	{ "rule 19 (RFC 8166 3.4.6): each segment is echoed with the bytes written",
	  lengths_are_echoed },
	{ "rule 20 (RFC 8166 3.4.6.2): padding is not written", padding_is_not_written },
	{ "rule 21 (RFC 8166 4.3.2.2): absent results and unused chunks", unused_chunks },
	{ "rule 22 (RFC 8166 4.3.2.3): an empty chunk brings its result inline",
	  empty_chunk_means_inline },
	{ "rule 23 (RFC 8166 4.3.2.2): only the echoed length counts", unused_memory_may_change },
	{ "rule 24 (RFC 8166 3.5.2): Writes come before their Send", writes_precede_send },
	{}
};
