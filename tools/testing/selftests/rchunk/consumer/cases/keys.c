// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a key lets a peer do. Each refusal follows an access that works, so that it
 * cannot be put down to a broken connection or a wrong address.
 */
#include "options.h"
#include "pair.h"
#include "test.h"

#define LEN	6001
#define OFFSET	3001

static const char *const roles[] = {
	[RCHUNK_ROLE_REMOTE_SOURCE] = "remote_source", [RCHUNK_ROLE_REMOTE_SINK] = "remote_sink",
	[RCHUNK_ROLE_READ_SINK] = "read_sink", [RCHUNK_ROLE_LOCAL_SOURCE] = "local_source",
	[RCHUNK_ROLE_LOCAL_SINK] = "local_sink", NULL
};

/* Contiguous memory takes one MR even through a bounce buffer. */
static struct area_spec one_mr(enum rchunk_role role)
{
	return (struct area_spec){ role, LEN, OFFSET, BUFFER_LINEAR, .seed = 1 };
}

static bool opt_write(void)
{
	static const char *const operations[] = { "read", "write", NULL };

	return opt_choice("op", operations);
}

/* The script knows which flags to expect of its provider. */
static void key_access(void)
{
	struct area_spec spec = one_mr(opt_choice("role", roles));
	int known = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ;
	struct end *owner = pair_connect();
	struct area *area;

	area = area_create(owner, spec);
	note("mrs_unasked=%u", rchunk_region_nr_mrs(area->region));
	area_release(area);

	spec.flags = RCHUNK_MAP_LOCAL_MR;
	area = area_create(owner, spec);
	expect_eq(rchunk_region_nr_mrs(area->region), 1);
	expect_eq(area->access & ~known, 0);
	note("local_write=%d", !!(area->access & IB_ACCESS_LOCAL_WRITE));
	note("remote_write=%d", !!(area->access & IB_ACCESS_REMOTE_WRITE));
	note("remote_read=%d", !!(area->access & IB_ACCESS_REMOTE_READ));
	area_release(area);
}

static struct area *expose(struct end *owner, enum rchunk_role role)
{
	struct area_spec spec = one_mr(role);
	struct area *area;

	spec.flags = RCHUNK_MAP_LOCAL_MR;
	area = area_map(owner, spec);
	area_register(area, RCHUNK_IOVA_BASE, opt_iova());
	return area;
}

static struct rchunk_segment segment_of(const struct area *area)
{
	u32 offset = rchunk_region_page_offset(area->region);

	return (struct rchunk_segment){ area->key, LEN, opt_iova() + offset };
}

/* Returns whether the peer got its way. A Read that did not must bring no data. */
static bool try_access(struct end *peer, bool write, struct rchunk_segment segment, u32 seed)
{
	struct area_spec spec = { write ? RCHUNK_ROLE_LOCAL_SOURCE : RCHUNK_ROLE_READ_SINK,
				  segment.len, .seed = seed };
	struct area *local = area_create(peer, spec);
	bool moved = areas_move(&local, 1, write, &segment, 1);

	rchunk_region_sync_for_cpu(local->region);
	buffer_check(local->buffer, seed, write || moved ? segment.len : 0);
	rchunk_region_sync_for_device(local->region);
	return moved;
}

/* Returns a region that the peer has just read or written, and that holds seed 1. */
static struct area *expose_and_use(struct end *owner, bool write)
{
	struct area *area =
		expose(owner, write ? RCHUNK_ROLE_REMOTE_SINK : RCHUNK_ROLE_REMOTE_SOURCE);

	require(expect(try_access(owner->other, write, segment_of(area), 1)));
	return area;
}

/* @area must still hold @len bytes of seed 1, and nothing else. */
static void expect_refusal(struct end *peer, bool write, struct rchunk_segment segment,
			   struct area *area, u32 len)
{
	expect(!try_access(peer, write, segment, write ? 2 : 1));
	if (area->region)
		rchunk_region_sync_for_cpu(area->region);
	buffer_check(area->buffer, 1, len);
}

static void key_wrong_role(void)
{
	enum rchunk_role role = opt_choice("role", roles);
	bool source = role == RCHUNK_ROLE_REMOTE_SOURCE || role == RCHUNK_ROLE_LOCAL_SOURCE;
	struct end *owner = pair_connect();
	struct area *area;

	expose_and_use(owner, opt_write());
	area = expose(owner, role);
	expect_refusal(owner->other, opt_write(), segment_of(area), area, source ? LEN : 0);
}

static void invalidate_remotely(struct area *area)
{
	struct ib_send_wr send = { .opcode = IB_WR_SEND_WITH_INV, .ex.invalidate_rkey = area->key };
	const struct ib_wc *wc = &area->end->received.wc;
	struct ib_recv_wr recv = {};

	end_post_recv(area->end, &recv);
	require(expect(end_send(area->end->other, &send)));
	expect(wc->wc_flags & IB_WC_WITH_INVALIDATE);
	expect(rchunk_region_claim_key(area->region, wc->ex.invalidate_rkey));
}

static void key_stale(void)
{
	enum { LOCALLY, REMOTELY, REVOKED, REUSED };
	static const char *const ways[] = { "locally", "remotely", "revoked", "reused", NULL };
	struct end *owner = pair_connect();
	struct area *area = expose_and_use(owner, opt_write());
	struct rchunk_segment old = segment_of(area);
	unsigned int tries = 0;

	switch (opt_choice("how", ways)) {
	case LOCALLY:
		area_invalidate(area);
		break;
	case REMOTELY:
		invalidate_remotely(area);
		break;
	case REVOKED:
		expect_eq(rchunk_region_revoke(area->region), 0);
		area->region = NULL;
		break;
	case REUSED:
		/* Hold the pool's other MRs until this one comes round, at the same address. */
		invalidate_remotely(area);
		require(expect_eq(rchunk_region_unmap(area->region), 0));
		area->region = NULL;
		do {
			require(expect(tries++ < 16));
			area = expose_and_use(owner, opt_write());
		} while (area->key >> 8 != old.key >> 8);
		expect(area->key != old.key);
		break;
	}
	expect_refusal(owner->other, opt_write(), old, area, LEN);
}

static void key_foreign(void)
{
	struct end *owner = pair_connect(), *stranger = pair_connect()->other;
	struct area *area = expose_and_use(owner, opt_write());

	expose_and_use(stranger->other, opt_write());
	expect_refusal(stranger, opt_write(), segment_of(area), area, LEN);
	rchunk_region_sync_for_device(area->region);
	expect(try_access(owner->other, opt_write(), segment_of(area), 1));
}

/* "flip" changes bits in the address's upper half, and "past" adds to its lower. */
static void key_wrong_address(void)
{
	struct end *owner = pair_connect();
	struct area *area = expose_and_use(owner, opt_write());
	struct rchunk_segment segment = segment_of(area);

	segment.iova ^= (u64)opt_u32("flip", 0) << 32;
	segment.iova += opt_u32("past", 0);

	/* A device may place the packets of a Write that come before the bad one. */
	segment.len = 2;
	expect_refusal(owner->other, opt_write(), segment, area, LEN);
}

const struct test_case keys_cases[] = {
	{ "key_access", key_access },
	{ "key_wrong_role", key_wrong_role },
	{ "key_stale", key_stale },
	{ "key_foreign", key_foreign },
	{ "key_wrong_address", key_wrong_address },
	{}
};
