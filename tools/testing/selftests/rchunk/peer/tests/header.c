// SPDX-License-Identifier: GPL-2.0-only
/* Each form of header, word by word, and where the inline threshold falls. */
#include "script.h"

static struct bytes call_words(u32 xid)
{
	return words(xid, 0, 2, 0x20008167, 3, 1, 0, 0, 0, 0);
}

static struct bytes reply_words(u32 xid)
{
	return words(xid, 1, 0, 0, 0, 0);
}

/* The handle and the offset are rchunk's to choose. */
static struct bytes segment_words(const struct chunk *chunk, u32 len)
{
	const struct segment *segment = chunk->segments;

	check_eq(chunk->count, 1);
	return words(segment->handle, len, segment->offset >> 32, segment->offset);
}

static void call_vectors(void)
{
	struct pair *pair = requester();
	struct message *got;

	check_can_call(pair);
	submit(pair, .xid = 0x11, .args = { words(MARK) });
	got = receive(pair);
	check_bytes(got->raw, join(words(0x11, 1, got->credits, 0, 0, 0, 0),
				   call_words(0x11), words(MARK)));

	submit(pair, .xid = 0x22, .args = { words(2000), payload(sample(2000)) });
	got = receive(pair);
	check_bytes(got->raw, join(words(0x22, 1, got->credits, 0, 1, 44),
				   segment_words(&got->reads[0], 2000),
				   words(0, 0, 0), call_words(0x22), words(2000)));

	submit(pair, .xid = 0x33, .results = { 3000 });
	got = receive(pair);
	check_bytes(got->raw, join(words(0x33, 1, got->credits, 0, 0, 1, 1),
				   segment_words(&got->writes[0], 3000),
				   words(0, 0), call_words(0x33)));

	submit(pair, .xid = 0xffffffff, .args = { sample(1960) }, .reply_max = 4000);
	got = receive(pair);
	check_bytes(got->raw, join(words(0xffffffff, 1, got->credits, 1, 1, 0),
				   segment_words(&got->reads[0], 2000), words(0, 0, 1, 1),
				   segment_words(&got->reply, 4000)));
}

static void reply_vectors(void)
{
	struct pair *pair = responder();
	struct chunk chunk = write_chunk(pair->link, 4096);
	struct message *got;

	respond(offer(pair, MESSAGE(.xid = 0x11)), words(MARK));
	got = receive(pair);
	check_bytes(got->raw, join(words(0x11, 1, got->credits, 0, 0, 0, 0),
				   reply_words(0x11), words(MARK)));

	respond(offer(pair, MESSAGE(.xid = 0x22, .writes = { chunk })), words(2000),
		payload(sample(2000)));
	got = receive(pair);
	check_bytes(got->raw, join(words(0x22, 1, got->credits, 0, 0, 1, 1),
				   segment_words(&chunk, 2000),
				   words(0, 0), reply_words(0x22), words(2000)));

	respond(offer(pair, MESSAGE(.xid = 0xffffffff, .reply = chunk)), sample(1976));
	got = receive(pair);
	check_bytes(got->raw, join(words(0xffffffff, 1, got->credits, 1, 0, 0, 1, 1),
				   segment_words(&chunk, 2000)));
}

static void vectors(void)
{
	call_vectors();
	reply_vectors();
}

static void sweep_calls(struct pair *pair, u32 nr_results)
{
	u32 header = BARE_HEADER + 24 * nr_results;

	for (u32 total = THRESHOLD - 4; total <= THRESHOLD + 8; total += 4) {
		struct call_plan plan = { .args = { sample(total - header - CALL_HEADER) } };
		struct message *got;
		struct call *call;

		step("a call of %u bytes, with %u results", total, nr_results);
		for (u32 i = 0; i < nr_results; i++)
			plan.results[i] = 2000;
		call = submit_plan(pair, &plan);
		got = receive(pair);
		check_eq(nr_chunks(got->writes), nr_results);
		check_eq(got->proc, total <= THRESHOLD ? RDMA_MSG : RDMA_NOMSG);
		if (got->proc == RDMA_MSG)
			check_eq(got->raw.len, total);
		check_bytes(rebuild(pair->link, got), call->whole);
		finish(pair, call);
	}
}

static void sweep_replies(struct pair *pair, u32 nr_segments)
{
	u32 header = BARE_HEADER + 4 + 16 * nr_segments;

	for (u32 total = THRESHOLD - 4; total <= THRESHOLD + 8; total += 4) {
		struct chunk room = lend_even_chunk(pair->link, nr_segments, 2048 / nr_segments);
		struct request request = offer(pair, MESSAGE(.reply = room));
		struct bytes results = sample(total - header - REPLY_HEADER);
		struct bytes whole = join(rpc_reply(request.xid), results);
		struct message *got;

		step("a reply of %u bytes, with %u segments", total, nr_segments);
		respond(request, results);
		got = receive(pair);
		check_bytes(got->body, total <= THRESHOLD ? whole : nothing());
		check_filled(&room, &got->reply, total <= THRESHOLD ? nothing() : whole);
	}
}

static void threshold_counts_header(void)
{
	struct pair *pair = requester();

	sweep_calls(pair, 0);
	sweep_calls(pair, 8);
	pair = responder();
	sweep_replies(pair, 1);
	sweep_replies(pair, 32);
}

static void probe_vector(void)
{
	struct pair *pair = requester(.rchunk.probe_ms = NEVER_MS);
	struct message *got = receive(pair);

	check_bytes(got->raw, join(words(got->xid, 1, got->credits, 0, 0, 0, 0),
				   rpc_call(got->xid, 0)));
	pair->credits = 3;
	answer(pair, got->xid, nothing());
	await(status(pair, "credits") == 2);
}

const struct test header_tests[] = {
	{ "rule 1 (RFC 8166 4.2): each form of call and reply, word by word", vectors },
	{ "rule 9 (RFC 8166 3.3.2): header and message together fit the threshold",
	  threshold_counts_header },
	{ "probes (RFC 8267 6.7.2): a NULL call, with a credit kept for it", probe_vector },
	{}
};
