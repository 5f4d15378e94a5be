/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_WIRE_PRIVATE_DATA_H
#define _RCHUNK_WIRE_PRIVATE_DATA_H

#include <linux/types.h>

#define RCHUNK_PRIVATE_DATA_SIZE	8

/* What one end offers, or what both have agreed, seen from this end. */
struct rchunk_terms {
	u32 send_size;
	u32 recv_size;
	bool remote_invalidate;
};

void rchunk_private_data_encode(const struct rchunk_terms *offer, u8 *to);
void rchunk_private_data_agree(const struct rchunk_terms *offer, const u8 *peer, size_t peer_len,
			       struct rchunk_terms *agreed);

#endif /* _RCHUNK_WIRE_PRIVATE_DATA_H */
