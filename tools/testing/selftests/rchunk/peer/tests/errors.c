// SPDX-License-Identifier: GPL-2.0-only
/* Faulty messages, and RDMA_ERROR. */
#include "script.h"

/* A requester that waits for the reply to @call, and has a Receive to spare. */
static struct pair *waiting_requester(struct call **call)
{
	struct pair *pair = requester();

	check_can_call(pair);
	hold(pair);
	*call = hold(pair);
	return pair;
}

static void check_undisturbed(struct pair *pair, struct call *call)
{
	check(!has_ended(call));
	finish(pair, call);
	check_quiet(pair);
}

static void short_messages(void)
{
	struct call *call;
	struct pair *caller = waiting_requester(&call), *callee = service();
	struct bytes header = words(call->xid, 1, 1, RDMA_MSG, 0, 0, 0);

	for (u32 len = 0; len < BARE_HEADER; len++) {
		step("%u bytes", len);
		check_dropped(caller, slice(header, 0, len), "drops_short");
		check_dropped(callee, slice(header, 0, len), "drops_short");
	}
	check_undisturbed(caller, call);
	check_can_serve(callee);
}

static void unknown_version(void)
{
	static const u32 versions[] = { 2, 0, UINT32_MAX };
	struct pair *pair = service();

	for (u32 i = 0; i < ARRAY_SIZE(versions); i++) {
		u32 xid = next_xid();
		struct message *got;

		link_send(pair->link, join(words(xid, versions[i], 1, 0, 0, 0, 0),
					   rpc_call(xid, 0)));
		got = receive(pair);
		check_bytes(got->raw, words(xid, versions[i], got->credits, 4, 1, 1, 1));
	}
	check_eq(status(pair, "drops_version"), ARRAY_SIZE(versions));
	check_eq(status(pair, "requests_received"), 0);
	check_can_serve(pair);
}

static void faulty_calls(void)
{
	struct pair *pair = service();
	u32 xid = next_xid();
	struct bytes echo = join(rpc_call(xid, PUPPET_ECHO), words(0, 0, MARK));
	const struct bytes faulty[] = {
		join(words(xid, 1, 1, 5, 0, 0, 0), echo),		/* no such proc */
		words(xid, 1, 1, RDMA_MSG, 1, 40, 7, 4, 0),		/* a list is cut off */
		words(xid, 1, 1, RDMA_MSG, 0, 1, 2, 7, 4, 0, 0),
		join(words(xid, 1, 1, RDMA_MSG, 2, 0, 0), echo),	/* 2 is no bool */
		words(xid, 1, 1, RDMA_MSG, 0, 0, 0),			/* no RPC message */
		words(xid, 1, 1, RDMA_NOMSG, 0, 0, 0),
		join(words(xid + 1, 1, 1, RDMA_MSG, 0, 0, 0), echo),	/* two XIDs */
		encode(reduced_echo(4, read_chunk(pair->link, 46, sample(4), 4)), 1),
	};

	for (u32 i = 0; i < ARRAY_SIZE(faulty); i++) {
		step("message %u", i);
		check_refused(pair, faulty[i], "drops_header");
	}

	step("two XIDs in a Long Call");
	transmit(pair, MESSAGE(.xid = xid + 1, .proc = RDMA_NOMSG,
			       .reads = { read_chunk(pair->link, 0, echo, echo.len) }));
	check_err_chunk(pair, xid + 1);

	step("the name has been reduced");
	transmit(pair, MESSAGE(.xid = xid, .reads = { read_chunk(pair->link, 44, sample(8), 8) },
			       .body = join(rpc_call(xid, PUPPET_ECHO), words(8, 0, MARK))));
	check_err_chunk(pair, xid);

	check_eq(puppet_state(pair->puppet).echoes, 0);
	check_can_serve(pair);
}

static void garbage_arguments(void)
{
	static const u32 counts[] = { 2000, 996, 1001, UINT32_MAX };
	struct pair *pair = service();
	struct chunk chunk = read_chunk(pair->link, ECHO_POSITION, sample(1000), 1000);

	for (u32 i = 0; i < ARRAY_SIZE(counts); i++) {
		struct message *call = reduced_echo(counts[i], chunk);

		step("a count of %u for 1000 bytes", counts[i]);
		transmit(pair, call);
		check_bytes(receive(pair)->body,
			    words(call->xid, RPC_REPLY, 0, 0, 0, RPC_GARBAGE_ARGS));
	}
	check_eq(puppet_state(pair->puppet).echoes, 0);
}

static void undecodable_errors(struct pair *pair, u32 xid)
{
	step("an error that does not decode");
	check_dropped(pair, words(xid, 1, 1, RDMA_ERROR, 3), "drops_header");
	check_dropped(pair, words(xid, 1, 1, RDMA_ERROR, 0, 0, 0), "drops_header");
	check_dropped(pair, words(xid, 1, 1, RDMA_ERROR, ERR_VERS, 1), "drops_header");
}

static void faulty_echoes(struct pair *pair, u32 xid, struct segment real)
{
	const struct segment wrong[] = {
		{ real.handle, real.len + 1, real.offset },
		{ real.handle ^ 0x100, 8, real.offset },
		{ real.handle, 8, real.offset + 8 },
		{ real.handle, 8, real.offset ^ (1ULL << 32) },
	};
	struct chunk sound = chunk_of(real, 0);

	for (u32 i = 0; i < ARRAY_SIZE(wrong); i++) {
		step("echo %u", i);
		check_dropped(pair, encode(MESSAGE(.xid = xid, .writes = { chunk_of(wrong[i], 0) },
						   .body = rpc_reply(xid)), 1), "drops_header");
	}
	step("chunks that were not offered");
	check_dropped(pair, encode(MESSAGE(.xid = xid, .writes = { sound, sound },
					   .body = rpc_reply(xid)), 1), "drops_header");
	check_dropped(pair, encode(MESSAGE(.xid = xid, .proc = RDMA_NOMSG, .reply = sound), 1),
		      "drops_header");
}

static void faulty_replies(void)
{
	struct call *spare, *call;
	struct pair *pair = waiting_requester(&spare);
	u32 xid = next_xid();
	const struct bytes faulty[] = {
		join(words(xid, 1, 1, 5, 0, 0, 0), rpc_reply(xid)),
		words(xid, 1, 1, RDMA_MSG, 0, 1, 2, 7, 4, 0, 0),
		words(xid, 1, 1, RDMA_MSG, 0, 0, 0),
		words(xid, 1, 1, RDMA_NOMSG, 0, 0, 0),
		join(words(xid, 1, 1, RDMA_MSG, 0, 0, 0), rpc_reply(spare->xid)),
		words(xid, 1, 1, RDMA_MSG, 0, 0, 0, xid, 2),	/* neither call nor reply */
	};

	call = submit(pair, .xid = xid, .results = { 2000 });
	faulty_echoes(pair, xid, receive(pair)->writes[0].segments[0]);
	for (u32 i = 0; i < ARRAY_SIZE(faulty); i++) {
		step("message %u", i);
		check_dropped(pair, faulty[i], "drops_header");
	}
	check_dropped(pair, join(words(xid, 2, 1, RDMA_MSG, 0, 0, 0), rpc_reply(xid)),
		      "drops_version");
	undecodable_errors(pair, xid);
	check_undisturbed(pair, call);
	check_undisturbed(pair, spare);

	pair = service();
	undecodable_errors(pair, xid);
	check_can_serve(pair);
}

static void check_ended_by(struct pair *pair, struct bytes error, int wanted)
{
	struct call *call = hold(pair, .args = { words(2000), payload(sample(2000)) },
				 .results = { 2000 }, .repeatable = true);

	check_eq(status(pair, "pool/mrs_in_use"), 2);
	link_send(pair->link, join(words(call->xid, 1, 1, RDMA_ERROR), error));
	check_eq(outcome(call), wanted);
	check_eq(status(pair, "pool/mrs_in_use"), 0);
}

static void errors_are_final(void)
{
	struct pair *pair = requester(.rchunk.reconnect = true, .rchunk.reconnect_ms = 1);

	check_ended_by(pair, words(ERR_VERS, 2, 3), -EPROTONOSUPPORT);
	check_ended_by(pair, words(ERR_CHUNK), -EPROTO);
	check_can_call(pair);
	reconnect(pair, SETUP());
	check_can_call(pair);
	check_eq(status(pair, "errors_received"), 2);
	check_eq(status(pair, "calls_repeated"), 0);
}

static void requester_sends_no_error(void)
{
	struct call *call;
	struct pair *pair = waiting_requester(&call);
	u32 xid = next_xid();

	check_dropped(pair, join(words(xid, 2, 1, 0, 0, 0, 0), rpc_call(xid, 0)), "drops_version");
	check_dropped(pair, join(words(xid, 1, 1, 5, 0, 0, 0), rpc_call(xid, 0)), "drops_header");
	check_dropped(pair, join(words(xid, 1, 1, 0, 0, 0, 0), rpc_call(xid, 0)),
		      "drops_unexpected");
	check_undisturbed(pair, call);
	check_eq(status(pair, "errors_sent"), 0);

	step("to the responder");
	pair = service();
	check_dropped(pair, words(xid, 1, 1, RDMA_ERROR, ERR_CHUNK), "drops_unexpected");
	check_dropped(pair, words(xid, 1, 1, RDMA_ERROR, ERR_VERS, 1, 1), "drops_unexpected");
	check_dropped(pair, words(xid, 2, 1, RDMA_ERROR, ERR_VERS, 2, 2), "drops_version");
	check_can_serve(pair);
}

/* decode() refuses both kinds, so every other test shows that rchunk sends neither. */
static void retired_procs(void)
{
	struct call *call;
	struct pair *caller = waiting_requester(&call), *callee = service();
	struct bytes msgp = words(call->xid, 1, 1, RDMA_MSGP, 0, 0, 0, 0, 0);
	struct bytes done = words(call->xid, 1, 1, RDMA_DONE, 0, 0, 0);

	check_dropped(caller, join(msgp, rpc_reply(call->xid)), "drops_header");
	check_dropped(caller, done, "drops_header");
	check_undisturbed(caller, call);

	check_refused(callee, join(msgp, rpc_call(call->xid, 0)), "drops_header");
	check_dropped(callee, done, "drops_header");
	check_can_serve(callee);
}

static void poison_call_ends(void)
{
	struct pair *pair = requester(.rchunk.reconnect = true, .rchunk.reconnect_ms = 1,
				      .rchunk.max_transmissions = 2);
	struct call *call = hold(pair, .repeatable = true);

	step("a call that keeps breaking the connection");
	reconnect(pair, SETUP());
	receive_xid(pair, call->xid);
	reconnect(pair, SETUP());
	check_eq(outcome(call), -ECONNABORTED);
	check_can_call(pair);
}

static void unusable_chunks(void)
{
	struct pair *pair = responder(.rchunk.max_payload = 8192);
	struct chunk excessive = write_chunk(pair->link, 10000);
	struct message *call = MESSAGE(.reply = write_chunk(pair->link, 1000, 996));

	excessive.position = ECHO_POSITION;
	check_refused(pair, encode(reduced_echo(10000, excessive), 1), "drops_too_large");

	step("a Reply chunk that is 4 bytes short");
	check_eq(respond(offer(pair, call), sample(2000 - REPLY_HEADER)), -EMSGSIZE);
	check_err_chunk(pair, call->xid);
	check_holds(segment_memory(call->reply.segments), nothing());

	step("a Write chunk that is 1 byte short");
	call = MESSAGE(.writes = { write_chunk(pair->link, 99) });
	check_eq(respond(offer(pair, call), words(100), payload(sample(100))), -EMSGSIZE);
	check_err_chunk(pair, call->xid);
	check_holds(segment_memory(call->writes[0].segments), nothing());

	check_can_serve(pair);
	check_eq(status(pair, "errors_sent"), 3);
	poison_call_ends();
}

static int echo_outcome(struct pair *pair, struct bytes placed, struct bytes stream)
{
	struct call *call = submit(pair, .simple = true, .results = { 2000 });
	struct message *got = receive(pair);

	transmit(pair, MESSAGE(.xid = got->xid,
			       .writes = { push(pair->link, &got->writes[0], placed) },
			       .body = join(rpc_reply(got->xid), stream)));
	return outcome(call);
}

static void binding_is_enforced(void)
{
	struct bytes name = sample(40), data = sample(100);
	struct pair *pair = requester();

	check_eq(echo_outcome(pair, data, join(opaque(name), words(100, MARK))), 0);
	step("the name has been reduced");
	check_eq(echo_outcome(pair, name, join(words(40), opaque(data), words(MARK))), -EBADMSG);
	step("the chunk has been ignored");
	check_eq(echo_outcome(pair, nothing(), echo_items(name, data)), -EBADMSG);
	check_can_call(pair);
}

const struct test error_tests[] = {
	{ "rule 30 (RFC 8166 4.5): a message under 28 bytes is dropped", short_messages },
	{ "rule 31 (RFC 8166 4.5.1): an unknown version gets ERR_VERS", unknown_version },
	{ "rule 32 (RFC 8166 4.5.2): a faulty call gets ERR_CHUNK", faulty_calls },
	{ "rule 33 (RFC 8166 4.5.2): bad arguments get GARBAGE_ARGS", garbage_arguments },
	{ "rule 34 (RFC 8166 4.5): a faulty reply or error is dropped", faulty_replies },
	{ "rule 35 (RFC 8166 4.5): an error ends its call for good", errors_are_final },
	{ "rule 36 (RFC 8166 4.2.4): errors go only from responder to requester",
	  requester_sends_no_error },
	{ "rule 37 (RFC 8166 4.6): RDMA_MSGP and RDMA_DONE are refused", retired_procs },
	{ "rule 38 (RFC 8166 4.5.3): chunks that cannot be used get one error", unusable_chunks },
	{ "rule 39 (RFC 8166 6.1): a reply that breaks the binding fails its call",
	  binding_is_enforced },
	{}
};
