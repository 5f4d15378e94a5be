// SPDX-License-Identifier: GPL-2.0-only
/* Long Calls, and Reply chunks. */
#include "script.h"

static void oversized_call_is_long(void)
{
	struct pair *pair = requester();
	struct call *calls[] = {
		submit(pair, .args = { sample(THRESHOLD + 4 - BARE_HEADER - CALL_HEADER) }),
		submit(pair, .args = { sample(2000), words(1), payload(sample(1)), words(MARK) }),
		submit(pair, .args = { sample(2000), words(2002), payload(sample(2002)) }),
	};

	for (u32 i = 0; i < ARRAY_SIZE(calls); i++) {
		struct message *got = receive_xid(pair, calls[i]->xid);

		step("call %u", i);
		check_eq(got->proc, RDMA_NOMSG);
		check_eq(nr_chunks(got->reads), 1);
		check_eq(got->reads[0].position, 0);
		check_eq(got->raw.len, BARE_HEADER + 24 * got->reads[0].count);
		check_bytes(pull(pair->link, &got->reads[0]), calls[i]->whole);
		finish(pair, calls[i]);
	}
}

static void any_call_may_be_long(void)
{
	struct bytes name = sample(50), data = sample(501), stream;
	struct pair *pair = service();
	struct message *call = MESSAGE(.xid = next_xid(), .proc = RDMA_NOMSG);

	call->reads[0] = read_chunk(pair->link, 0, rpc_call(call->xid, 0), 40);
	transmit(pair, call);
	check_bytes(receive(pair)->body, rpc_reply(call->xid));

	step("with a second Read chunk");
	call->xid = next_xid();
	stream = join(rpc_call(call->xid, PUPPET_ECHO), opaque(name), words(501, MARK));
	call->reads[0] = read_chunk(pair->link, 0, stream, 3, stream.len - 3);
	call->reads[1] = read_chunk(pair->link, stream.len - 4, data, 500, 1);
	transmit(pair, call);
	check_bytes(receive(pair)->body, join(rpc_reply(call->xid), echo_items(name, data)));
}

static void reply_chunk_only_if_needed(void)
{
	struct pair *pair = requester();

	for (u32 total = THRESHOLD - 8; total <= THRESHOLD + 8; total += 4) {
		struct call *call = submit(pair, .reply_max = total - BARE_HEADER);
		struct message *got = receive(pair);

		step("a reply of up to %u bytes", total);
		check_eq(has_chunks(got), total > THRESHOLD);
		check_eq(chunk_len(&got->reply), total > THRESHOLD ? total - BARE_HEADER : 0);
		finish(pair, call);
	}
}

static void requester_takes_either_form(void)
{
	struct pair *pair = requester(.rchunk.mixed_chunks = true);
	struct bytes results = sample(2000), data = sample(1001);
	struct call *call = submit(pair, .reply_max = 4000);
	struct message *got = receive(pair);

	step("inline, though a Reply chunk was offered");
	transmit(pair, MESSAGE(.xid = call->xid, .reply = push(pair->link, &got->reply, nothing()),
			       .body = join(rpc_reply(call->xid), words(MARK))));
	check_results(call, words(MARK));

	step("in the Reply chunk, though it would fit inline");
	call = submit(pair, .reply_max = 4000);
	got = receive(pair);
	transmit(pair, MESSAGE(.xid = call->xid, .proc = RDMA_NOMSG,
			       .reply = push(pair->link, &got->reply, rpc_reply(call->xid))));
	check_results(call, nothing());

	step("in the Reply chunk, beside a Write chunk");
	call = submit(pair, .reply_max = 4000, .results = { 2000 });
	got = receive(pair);
	transmit(pair, MESSAGE(.xid = call->xid, .proc = RDMA_NOMSG,
			       .writes = { push(pair->link, &got->writes[0], data) },
			       .reply = push(pair->link, &got->reply,
					     join(rpc_reply(call->xid), results))));
	check_results(call, results);
	check_eq(call->outcome.lens[0], 1001);
	check_holds(call->results[0], data);
}

static void oversized_reply_is_long(void)
{
	struct bytes plain = sample(2000), first = sample(1001), second = sample(1002);
	struct pair *pair = responder();
	struct message *call = MESSAGE(.writes = { write_chunk(pair->link, 2000) },
				       .reply = write_chunk(pair->link, 8192));
	struct message *got;

	respond(offer(pair, call), plain, words(1001), payload(first), words(1002),
		payload(second));
	got = receive(pair);
	check_eq(got->proc, RDMA_NOMSG);
	check_filled(&call->writes[0], &got->writes[0], first);
	check_filled(&call->reply, &got->reply,
		     join(rpc_reply(call->xid), plain, words(1001), opaque(second)));

	requester_takes_either_form();
}

static void reply_chunk_is_echoed(void)
{
	struct pair *pair = responder();
	struct message *call = MESSAGE(.reply = write_chunk(pair->link, 1001, 0, 2000, 2000));
	struct bytes results = sample(2476);
	struct message *got;

	respond(offer(pair, call), results);
	got = receive(pair);
	check_eq(chunk_len(&got->reply), 2500);
	check_filled(&call->reply, &got->reply, join(rpc_reply(call->xid), results));

	step("an inline reply");
	call = MESSAGE(.reply = write_chunk(pair->link, 1001, 0, 2000, 2000));
	respond(offer(pair, call), words(MARK));
	got = receive(pair);
	check_bytes(got->body, join(rpc_reply(call->xid), words(MARK)));
	check_filled(&call->reply, &got->reply, nothing());
}

const struct test long_tests[] = {
	{ "rule 25 (RFC 8166 3.5.3): a call past the threshold is a Long Call",
	  oversized_call_is_long },
	{ "rule 26 (RFC 8166 3.5.3): a Long Call may be short, or have more chunks",
	  any_call_may_be_long },
	{ "rule 27 (RFC 8166 4.3.3): a Reply chunk is offered only if needed",
	  reply_chunk_only_if_needed },
	{ "rule 28 (RFC 8166 3.5.3): a reply past the threshold is a Long Reply",
	  oversized_reply_is_long },
	{ "rule 29 (RFC 8166 4.3.3): the Reply chunk is echoed with the bytes written",
	  reply_chunk_is_echoed },
	{}
};
