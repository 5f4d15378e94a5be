// SPDX-License-Identifier: GPL-2.0-only
/* The connection manager's private data: RFC 8797. */

#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "visibility.h"
#include "wire/private_data.h"

#define RCHUNK_REMOTE_INVALIDATE	0x01

enum { RCHUNK_FLAGS_BYTE = 5, RCHUNK_SEND_BYTE, RCHUNK_RECV_BYTE };

/* The format identifier, then version 1. */
static const u8 rchunk_signature[RCHUNK_FLAGS_BYTE] = { 0xf6, 0xab, 0x0e, 0x18, 1 };

/* The sizes are whole KiB, from 1 to 256. */
void rchunk_private_data_encode(const struct rchunk_terms *offer, u8 *to)
{
	memcpy(to, rchunk_signature, sizeof(rchunk_signature));
	to[RCHUNK_FLAGS_BYTE] = offer->remote_invalidate ? RCHUNK_REMOTE_INVALIDATE : 0;
	to[RCHUNK_SEND_BYTE] = offer->send_size / SZ_1K - 1;
	to[RCHUNK_RECV_BYTE] = offer->recv_size / SZ_1K - 1;
}
EXPORT_SYMBOL_FOR_TESTS(rchunk_private_data_encode);

/* Section 5.2: a transport may put bytes of its own in front. */
static const u8 *rchunk_private_data_find(const u8 *data, size_t len)
{
	for (; len >= RCHUNK_PRIVATE_DATA_SIZE; data++, len--)
		if (!memcmp(data, rchunk_signature, sizeof(rchunk_signature)))
			return data;
	return NULL;
}

void rchunk_private_data_agree(const struct rchunk_terms *offer, const u8 *peer, size_t peer_len,
			       struct rchunk_terms *agreed)
{
	/* All zero means 1 KiB each way and no flag, which is what silence means too. */
	static const u8 silence[RCHUNK_PRIVATE_DATA_SIZE];
	const u8 *data = rchunk_private_data_find(peer, peer_len) ?: silence;

	agreed->send_size = min_t(u32, offer->send_size, (data[RCHUNK_RECV_BYTE] + 1) * SZ_1K);
	agreed->recv_size = min_t(u32, offer->recv_size, (data[RCHUNK_SEND_BYTE] + 1) * SZ_1K);
	agreed->remote_invalidate = offer->remote_invalidate &&
				    (data[RCHUNK_FLAGS_BYTE] & RCHUNK_REMOTE_INVALIDATE);
}
EXPORT_SYMBOL_FOR_TESTS(rchunk_private_data_agree);
