// SPDX-License-Identifier: GPL-2.0-only
/* Private data, against bytes worked out from RFC 8797, sections 4 and 5. */

#include <kunit/test.h>
#include <linux/sizes.h>

#include "compat/kunit.h"
#include "wire/private_data.h"

#define SEQUENCE(...)	__VA_ARGS__
#define FORMAT		SEQUENCE(0xf6, 0xab, 0x0e, 0x18)
#define GENEROUS	{ SZ_256K, SZ_256K, true }
#define SILENCE		{ SZ_1K, SZ_1K, false }

static const struct offer_row {
	const char *name;
	struct rchunk_terms offer;
	u8 bytes[RCHUNK_PRIVATE_DATA_SIZE];
} offers[] = {
	{ "the least", SILENCE, { FORMAT, 1, 0, 0, 0 } },
	{ "the most", GENEROUS, { FORMAT, 1, 1, 255, 255 } },
	{ "unequal sizes", { SZ_4K, SZ_8K, true }, { FORMAT, 1, 1, 3, 7 } },
};

KUNIT_ARRAY_PARAM_DESC(offer, offers, name);

static void offer_is_encoded(struct kunit *test)
{
	const struct offer_row *row = test->param_value;
	u8 bytes[RCHUNK_PRIVATE_DATA_SIZE];

	memset(bytes, 0xa5, sizeof(bytes));
	rchunk_private_data_encode(&row->offer, bytes);
	KUNIT_EXPECT_MEMEQ(test, bytes, row->bytes, sizeof(bytes));
}

static const struct agreement_row {
	const char *name;
	struct rchunk_terms offer;
	size_t len;
	u8 peer[16];
	struct rchunk_terms agreed;
} agreements[] = {
	{ "the peer's sizes, crossed", GENEROUS, 8, { FORMAT, 1, 1, 3, 7 },
	  { SZ_8K, SZ_4K, true } },
	{ "this end's sizes", { SZ_2K, SZ_16K, true }, 8, { FORMAT, 1, 1, 255, 255 },
	  { SZ_2K, SZ_16K, true } },
	{ "bytes 0 and 255", GENEROUS, 8, { FORMAT, 1, 1, 0, 255 }, { SZ_256K, SZ_1K, true } },
	{ "R from the peer alone", SILENCE, 8, { FORMAT, 1, 1, 0, 0 }, SILENCE },
	{ "R from this end alone", GENEROUS, 8, { FORMAT, 1, 0, 0, 0 }, SILENCE },
	{ "reserved bits", GENEROUS, 8, { FORMAT, 1, 0xfe, 1, 1 }, { SZ_2K, SZ_2K, false } },
	{ "reserved bits and R", GENEROUS, 8, { FORMAT, 1, 0xff, 1, 1 }, { SZ_2K, SZ_2K, true } },
	{ "absent", GENEROUS, 0, {}, SILENCE },
	{ "zeros", GENEROUS, 16, {}, SILENCE },
	{ "cut short", GENEROUS, 7, { FORMAT, 1, 1, 3, 3 }, SILENCE },
	{ "another format", GENEROUS, 8, { 0xf6, 0xab, 0x0e, 0x19, 1, 1, 3, 3 }, SILENCE },
	{ "version 2", GENEROUS, 8, { FORMAT, 2, 1, 3, 3 }, SILENCE },
	{ "the identifier last", GENEROUS, 8, { 0, 0, 0, 0, FORMAT, 1, 1, 3, 3 }, SILENCE },
	{ "a false start", GENEROUS, 12, { FORMAT, FORMAT, 1, 1, 3, 3 }, { SZ_4K, SZ_4K, true } },
};

KUNIT_ARRAY_PARAM_DESC(agreement, agreements, name);

/* Each row is tried behind 0 to 8 bytes of a transport's own. */
static void terms_are_agreed(struct kunit *test)
{
	const struct agreement_row *row = test->param_value;
	struct rchunk_terms agreed;
	size_t offset;

	for (offset = 0; offset <= 8; offset++) {
		size_t len = offset + row->len;
		u8 *peer = kunit_kzalloc(test, len, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, peer);
		memcpy(peer + offset, row->peer, row->len);
		rchunk_private_data_agree(&row->offer, len ? peer : NULL, len, &agreed);
		KUNIT_EXPECT_EQ_MSG(test, agreed.send_size, row->agreed.send_size,
				    "at offset %zu", offset);
		KUNIT_EXPECT_EQ_MSG(test, agreed.recv_size, row->agreed.recv_size,
				    "at offset %zu", offset);
		KUNIT_EXPECT_EQ_MSG(test, agreed.remote_invalidate, row->agreed.remote_invalidate,
				    "at offset %zu", offset);
	}
}

static struct kunit_case private_data_cases[] = {
	KUNIT_CASE_PARAM(offer_is_encoded, offer_gen_params),
	KUNIT_CASE_PARAM(terms_are_agreed, agreement_gen_params),
	{}
};

static struct kunit_suite private_data_suite = {
	.name = "rchunk_wire_private_data",
	.test_cases = private_data_cases,
};

kunit_test_suite(private_data_suite);
