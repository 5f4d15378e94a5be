// SPDX-License-Identifier: GPL-2.0-only
/* Private data (RFC 8797): any bytes from a peer, and an offer at any offset among them. */

#include <linux/sizes.h>
#include <string.h>

#include "fuzz.h"
#include "wire/private_data.h"

static struct rchunk_terms draw_terms(struct input *input)
{
	struct rchunk_terms terms;

	terms.send_size = draw(input, 1, 256) * SZ_1K;
	terms.recv_size = draw(input, 1, 256) * SZ_1K;
	terms.remote_invalidate = draw(input, 0, 1);
	return terms;
}

/* A second reading of sections 4 and 5. Returns the offset of the offer, or @len if none. */
static size_t read_offer(const u8 *data, size_t len, struct rchunk_terms *offer)
{
	u64 window = 0;
	size_t i;

	for (i = 0; i < len; i++) {
		window = window << 8 | data[i];
		if (window >> 32 != 0xf6ab0e18 || (u8)(window >> 24) != 1)
			continue;
		offer->remote_invalidate = window >> 16 & 1;
		offer->send_size = (u8)(window >> 8) * 1024 + 1024;
		offer->recv_size = (u8)window * 1024 + 1024;
		return i - 7;
	}
	*offer = (struct rchunk_terms){ .send_size = 1024, .recv_size = 1024 };
	return len;
}

static void check_agreement(const struct rchunk_terms *ours, const struct rchunk_terms *theirs,
			    const u8 *data, size_t len)
{
	struct rchunk_terms agreed;

	rchunk_private_data_agree(ours, data, len, &agreed);
	REQUIRE(agreed.send_size == min(ours->send_size, theirs->recv_size));
	REQUIRE(agreed.recv_size == min(ours->recv_size, theirs->send_size));
	REQUIRE(agreed.remote_invalidate == (ours->remote_invalidate && theirs->remote_invalidate));
}

/* An identity counts only whole, and straight after the offer, which is at @at. */
static void check_identity(const u8 *data, size_t len, size_t at, enum rchunk_end end)
{
	const u8 start[] = { 'r', 'c', 'h', 'k', 1, end };
	struct rchunk_identity identity;
	u8 again[RCHUNK_IDENTITY_SIZE];
	bool present;

	at += RCHUNK_PRIVATE_DATA_SIZE;
	present = at + sizeof(again) <= len && !memcmp(data + at, start, sizeof(start));
	REQUIRE(rchunk_identity_decode(&identity, end, data, len) == present);
	if (!present)
		return;
	rchunk_identity_encode(&identity, end, again);
	REQUIRE(!memcmp(again, data + at, sizeof(again)));
}

void fuzz(struct input *input)
{
	struct rchunk_terms ours = draw_terms(input);
	struct rchunk_terms theirs = draw_terms(input);
	size_t at = draw(input, 0, 255), len = input->size, found;
	u8 *data = scratch_copy(input->data, len);
	struct rchunk_terms seen;

	found = read_offer(data, len, &seen);
	check_agreement(&ours, &seen, len ? data : NULL, len);
	check_identity(data, len, found, RCHUNK_END_CLIENT);
	if (len < RCHUNK_PRIVATE_DATA_SIZE)
		return;

	at %= len - RCHUNK_PRIVATE_DATA_SIZE + 1;
	rchunk_private_data_encode(&theirs, data + at);
	REQUIRE(!memcmp(data + at + 8, input->data + at + 8, len - at - 8));
	REQUIRE(data[at + 5] <= 1);	/* the reserved bits are clear */

	/* The bytes in front may look like an offer too, and then that one counts. */
	found = read_offer(data, len, &seen);
	REQUIRE(found <= at);
	check_agreement(&ours, found == at ? &theirs : &seen, data, len);

	if (at + 8 + 5 <= len)
		memcpy(data + at + 8, "rchk\1", 5);
	found = read_offer(data, len, &seen);
	check_identity(data, len, found, RCHUNK_END_CLIENT);
	check_identity(data, len, found, RCHUNK_END_SERVER);

	/* An offer that has lost its last byte is no offer. */
	len = at + RCHUNK_PRIVATE_DATA_SIZE - 1;
	read_offer(data, len, &seen);
	check_agreement(&ours, &seen, scratch_copy(data, len), len);
}
