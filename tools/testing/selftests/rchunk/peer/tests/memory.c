// SPDX-License-Identifier: GPL-2.0-only
/* What the peer can reach, and for how long. */
#include "script.h"

/* The keys outlive a cancel, but no longer lead to the caller's memory. The reply ends them. */
static void cancel_fences(void)
{
	struct pair *pair = requester();
	struct call *call = submit(pair, .results = { 2000 }, .grace_ms = 20);
	struct message *got = receive(pair);

	cancel(call);
	check_eq(outcome(call), -ECANCELED);
	push(pair->link, &got->writes[0], sample(2000));
	answer(pair, call->xid, nothing());
	await(!status(pair, "calls_in_flight") && !status(pair, "pool/mrs_in_use"));
	check_cannot_write(pair, got->writes[0].segments);
	check_holds(call->results[0], nothing());

	step("a Read after the reply");
	pair = requester();
	call = submit(pair, .args = { words(2000), payload(sample(2000)) });
	got = receive(pair);
	check(link_read(pair->link, got->reads[0].segments).data);
	finish(pair, call);
	check(!link_read(pair->link, got->reads[0].segments).data);
}

/* The second call has the first one's MR, and the old handle must not reach its memory. */
static void stale_handle(void)
{
	struct pair *pair = requester();
	struct call *first = submit(pair, .results = { 2000 }), *second;
	struct segment old = receive(pair)->writes[0].segments[0], fresh;

	finish(pair, first);
	second = submit(pair, .results = { 2000 });
	fresh = receive(pair)->writes[0].segments[0];
	check(fresh.handle != old.handle);
	check_eq(fresh.offset >> 32, second->xid);

	fresh.handle = old.handle;
	check_cannot_write(pair, &fresh);
	check_eq(outcome(second), -ECONNRESET);
	check_holds(first->results[0], nothing());
	check_holds(second->results[0], nothing());
}

static void handles_are_confined(void)
{
	struct pair *owner = requester(), *stranger = requester();
	struct call *call = submit(owner, .results = { 2000 });

	check_can_call(stranger);
	check_cannot_write(stranger, receive(owner)->writes[0].segments);
	finish(owner, call);
	check_holds(call->results[0], nothing());

	step("the last call's handle");
	stale_handle();
}

/* A consumer that uses RPCSEC_GSS integrity or privacy marks no payload. */
static void unmarked_is_never_reduced(void)
{
	struct pair *pair = requester(.rchunk.mixed_chunks = true);
	struct bytes data = opaque(sample(5001));
	struct message *call, *got;

	for (u32 len = 500; len <= 5000; len += 4500) {
		struct call *made = submit(pair, .args = { words(len), sample(len) },
					   .reply_max = len);

		got = receive(pair);
		check_eq(nr_chunks(got->reads), got->proc == RDMA_NOMSG);
		check_eq(nr_chunks(got->writes), 0);
		check_bytes(rebuild(pair->link, got), made->whole);
		finish(pair, made);
	}

	step("in a reply");
	pair = responder();
	call = MESSAGE(.writes = { write_chunk(pair->link, 8192) },
		       .reply = write_chunk(pair->link, 8192));
	respond(offer(pair, call), data);
	got = receive(pair);
	check_filled(&call->writes[0], &got->writes[0], nothing());
	check_filled(&call->reply, &got->reply, join(rpc_reply(call->xid), data));
}

const struct test memory_tests[] = {
	{ "rule 41 (RFC 8166 4.4.1): memory is fenced before its call ends", cancel_fences },
	{ "rule 43 (RFC 8166 8.1): a handle serves one call on one connection",
	  handles_are_confined },
	{ "rule 44 (RFC 8166 8.2.2): a message with no payload is inline or long",
	  unmarked_is_never_reduced },
	{}
};
