// SPDX-License-Identifier: GPL-2.0-only
/* What the two ends agree on when they connect: RFC 8797. */
#include "script.h"

/* rchunk's side of an agreement. */
struct terms {
	u32 send;
	u32 receive;
	bool remote_invalidate;
};

static const struct terms fallback = { 1024, 1024, false };
static const enum puppet_role roles[] = { PUPPET_CONNECT, PUPPET_LISTEN };

/* Messages of just the threshold go inline both ways, and one word more does not. */
static void use_requester(struct pair *pair, struct terms terms)
{
	for (u32 excess = 0; excess <= 4; excess += 4) {
		struct bytes args = sample(terms.send - BARE_HEADER - CALL_HEADER + excess);
		struct bytes results = sample(terms.receive - BARE_HEADER - REPLY_HEADER);
		struct call *call = submit(pair, .args = { args },
					   .reply_max = terms.receive - BARE_HEADER + excess);
		struct message *got = receive(pair);

		check_eq(got->proc, excess ? RDMA_NOMSG : RDMA_MSG);
		check_eq(got->reply.count > 0, excess > 0);
		answer(pair, call->xid, results);
		check_results(call, results);
	}
}

static void use_responder(struct pair *pair, struct terms terms)
{
	const u32 header = BARE_HEADER + 20;

	for (u32 excess = 0; excess <= 4; excess += 4) {
		struct message *call = MESSAGE(.xid = next_xid(),
					       .reply = write_chunk(pair->link, terms.send));
		struct request request;

		call->body = join(rpc_call(call->xid, 0),
				  sample(terms.receive - header - CALL_HEADER));
		request = offer(pair, call);
		check_bytes(request_data(request), call->body);
		respond(request, sample(terms.send - header - REPLY_HEADER + excess));
		check_eq(receive(pair)->proc, excess ? RDMA_NOMSG : RDMA_MSG);
	}
}

static struct pair *check_terms(enum puppet_role role, u32 inline_size, struct bytes data,
				struct terms terms)
{
	struct pair *pair = start_pair(role, SETUP(.rchunk.inline_size = inline_size,
						   .peer.private_data = data,
						   .peer.receive_size = terms.send));

	check_eq(status(pair, "send_threshold"), terms.send);
	check_eq(status(pair, "recv_threshold"), terms.receive);
	check_eq(status(pair, "remote_invalidate"), terms.remote_invalidate);
	return pair;
}

static void check_terms_in_use(u32 inline_size, struct bytes data, struct terms terms)
{
	use_requester(check_terms(PUPPET_CONNECT, inline_size, data, terms), terms);
	use_responder(check_terms(PUPPET_LISTEN, inline_size, data, terms), terms);
}

/* InfiniBand pads private data, so only what ends at its limit can be cut short. */
static struct bytes at_very_end(enum puppet_role role, struct bytes data)
{
	return join(repeat(0, (role == PUPPET_CONNECT ? 196 : 56) - data.len), data);
}

static void no_private_data(void)
{
	check_terms_in_use(0, nothing(), fallback);
}

static void check_offer(const struct pair *pair, struct bytes wanted)
{
	struct bytes data = pair->link->private_data;

	/* identity.c checks what the connecting end adds. */
	if (pair->port)
		wanted = join(wanted, words(IDENTITY), slice(data, wanted.len + 4, 28));
	check(data.len >= wanted.len);
	check_bytes(data, join(wanted, repeat(0, data.len - wanted.len)));
}

static void reserved_bits(void)
{
	for (u32 i = 0; i < ARRAY_SIZE(roles); i++) {
		struct pair *pair = check_terms(roles[i], 0, private_data(0xfe, 2048, 2048),
						(struct terms){ 2048, 2048, false });

		check_offer(pair, words(0xf6ab0e18, 0x01010707));
		pair = check_terms(roles[i], 65536, private_data(0xff, 2048, 2048),
				   (struct terms){ 2048, 2048, true });
		check_offer(pair, words(0xf6ab0e18, 0x01013f3f));
	}
	check_offer(requester(.rchunk.no_remote_invalidate = true, .rchunk.inline_size = 1024),
		    words(0xf6ab0e18, 0x01000000));
}

static void lesser_size_each_way(void)
{
	step("unequal sizes");
	check_terms_in_use(4096, private_data(0, 2048, 3072), (struct terms){ 3072, 2048, false });
	step("size bytes 0 and 255");
	check_terms_in_use(4096, words(0xf6ab0e18, 0x010000ff),
			   (struct terms){ 4096, 1024, false });
	step("size bytes 255 and 0");
	check_terms_in_use(65536, words(0xf6ab0e18, 0x0100ff00),
			   (struct terms){ 1024, 65536, false });
}

static void unusable_data(void)
{
	for (u32 i = 0; i < ARRAY_SIZE(roles); i++) {
		const struct bytes unusable[] = {
			nothing(),
			words(0xf6ab0e19, 0x01010303),
			words(0xf6ab0e18, 0x02010303),
			at_very_end(roles[i], slice(private_data(FLAG_R, 4096, 4096), 0, 7)),
		};

		for (u32 j = 0; j < ARRAY_SIZE(unusable); j++) {
			step("role %u, data %u", roles[i], j);
			check_terms(roles[i], 0, unusable[j], fallback);
		}
	}
}

/* The two roles take turns with the offsets, since one parser serves both. */
static void data_at_any_offset(void)
{
	struct bytes data = private_data(FLAG_R, 2048, 3072);
	const struct terms terms = { 3072, 2048, true };

	for (u32 offset = 0; offset <= 5; offset++) {
		step("offset %u", offset);
		check_terms(roles[offset % 2], 0, join(repeat(0xf6, offset), data, repeat(0, 9)),
			    terms);
	}
	for (u32 i = 0; i < ARRAY_SIZE(roles); i++) {
		step("role %u, at the very end", roles[i]);
		check_terms(roles[i], 0, at_very_end(roles[i], data), terms);
		check_terms(roles[i], 0, at_very_end(roles[i], slice(data, 0, 4)), fallback);
	}
}

static void new_terms_on_reconnect(void)
{
	struct pair *pair = requester(.rchunk.reconnect = true, .rchunk.reconnect_ms = 1,
				      .threshold = 4096, .flags = FLAG_R);
	struct call *sent = submit(pair, .args = { words(3000), payload(sample(3000)) },
				   .reply_max = 3000, .repeatable = true);
	struct call *queued = submit(pair, .args = { sample(3000) }, .repeatable = true);
	struct message *got = receive_xid(pair, sent->xid);

	check(!has_chunks(got));
	check_eq(status(pair, "remote_invalidate"), true);
	reconnect(pair, SETUP());
	check_eq(status(pair, "remote_invalidate"), false);

	got = receive_xid(pair, sent->xid);
	check_eq(chunk_len(&got->reads[0]), 3000);
	check_eq(chunk_len(&got->reply), 3000);
	check_bytes(rebuild(pair->link, got), sent->whole);
	finish(pair, sent);

	got = receive_xid(pair, queued->xid);
	check_eq(got->proc, RDMA_NOMSG);
	check_bytes(rebuild(pair->link, got), queued->whole);
	finish(pair, queued);

	step("a peer that comes back to a listener");
	pair = responder(.threshold = 4096, .flags = FLAG_R);
	link_disconnect(pair->link);
	use_responder(connect_to(pair->puppet, SETUP()), fallback);
}

static int fetch_from(struct pair *pair, struct segment segment)
{
	struct request request = offer(pair, reduced_echo(segment.len,
							  chunk_of(segment, ECHO_POSITION)));

	start_fetch(request);
	await(request_status(request) != -EINPROGRESS);
	return request_status(request);
}

/* siw hides an invalidation from user space, so try the handles afterwards too. */
static void responder_invalidates(bool own_r, bool peer_r)
{
	struct pair *pair = responder(.rchunk.no_remote_invalidate = !own_r,
				      .flags = peer_r ? FLAG_R : 0);
	struct segment used = link_lend_alone(pair->link, 64);
	struct segment other = link_lend_alone(pair->link, 64);
	const struct arrival *arrival;

	step("R is %d in rchunk and %d in the peer", own_r, peer_r);
	check_can_serve(pair);
	offer(pair, MESSAGE(.writes = { chunk_of(other, 0) }));
	respond(offer(pair, MESSAGE(.writes = { chunk_of(used, 0) })), words(8),
		payload(sample(8)));
	arrival = receive(pair)->arrival;
	if (!on_iwarp)
		check_eq(arrival->invalidated, own_r && peer_r ? used.handle : 0);
	check_eq(fetch_from(pair, other), 0);
	check_eq(fetch_from(pair, used), own_r && peer_r ? -ECONNRESET : 0);
}

static void requester_invalidates_the_rest(u32 tried)
{
	struct pair *pair = requester(.flags = FLAG_R);
	struct call *call = submit(pair, .results = { 2000, 2000, 2000 });
	struct message *got = receive(pair);

	step("the handle of chunk %u", tried);
	link_send_invalidating(pair->link,
			       encode(MESSAGE(.xid = call->xid, .body = rpc_reply(call->xid)), 1),
			       got->writes[1].segments[0].handle);
	check_results(call, nothing());
	check_eq(status(pair, "pool/remote_invalidations"), 1);
	check_eq(status(pair, "pool/local_invalidations"), 2);
	check_cannot_write(pair, got->writes[tried].segments);
	check_holds(call->results[tried], nothing());
}

static void remote_invalidation(void)
{
	for (u32 both = 0; both < 4; both++)
		responder_invalidates(both & 1, both & 2);
	for (u32 tried = 0; tried < 3; tried++)
		requester_invalidates_the_rest(tried);
}

const struct test private_data_tests[] = {
	{ "rule 8 (RFC 8166 3.3.3): the threshold is 1024 unless more is agreed", no_private_data },
	{ "rule 45 (RFC 8797 4): reserved bits are sent as zero, and ignored", reserved_bits },
	{ "rule 46 (RFC 8797 4.2): each way, the lesser size holds", lesser_size_each_way },
	{ "rule 47 (RFC 8797 5): unusable private data means the defaults", unusable_data },
	{ "rule 48 (RFC 8797 5.2): private data is found at any offset", data_at_any_offset },
	{ "rule 49 (RFC 8797 4): a reconnect agrees afresh", new_terms_on_reconnect },
	{ "rule 50 (RFC 8797 4.1): remote invalidation needs both ends", remote_invalidation },
	{}
};
