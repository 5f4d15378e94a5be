// SPDX-License-Identifier: GPL-2.0-only
/* Any valid header survives encoding and decoding, and no shorter part of it is accepted. */

#include "message.h"
#include "reference.h"

static void draw_reads(struct input *input, struct rchunk_header *header)
{
	unsigned int i, count = draw(input, 0, RCHUNK_MAX_CHUNKS);
	u64 position = 0;

	for (i = 0; i < count; i++, position += 4) {
		position += padded(draw_len(input, U32_MAX));
		if (position > U32_MAX)
			return;
		draw_chunk(input, &header->reads[i], draw_nr_segments(input, 1));
		header->reads[header->nr_reads++].position = position;
	}
}

static void draw_header(struct input *input, struct rchunk_header *header)
{
	static const u32 procs[] = { RCHUNK_RDMA_MSG, RCHUNK_RDMA_NOMSG, RCHUNK_RDMA_ERROR };
	u32 proc = procs[draw(input, 0, 2)];

	rchunk_header_init(header, cpu_to_be32(draw_u32(input)), proc);
	header->credits = draw_u32(input);
	if (proc == RCHUNK_RDMA_ERROR) {
		header->errcode = draw(input, RCHUNK_ERR_VERS, RCHUNK_ERR_CHUNK);
	} else {
		draw_reads(input, header);
		draw_offer(input, header);
	}
}

void fuzz(struct input *input)
{
	u32 credits = draw_u32(input), lost = draw_len(input, U32_MAX), len;
	struct rchunk_header header, decoded;
	__be32 *words;
	u8 *msg;

	draw_header(input, &header);
	transmit(&header, &decoded);

	/* The decoder skips the range of versions, so look at the words. */
	msg = encode_checked(&header, &len);
	words = (__be32 *)msg;
	if (header.proc == RCHUNK_RDMA_ERROR && header.errcode == RCHUNK_ERR_VERS)
		REQUIRE(be32_to_cpu(words[5]) == 1 && be32_to_cpu(words[6]) == 1);

	rchunk_header_set_credits(msg, credits);
	REQUIRE(decode_checked(&decoded, msg, len));
	REQUIRE(decoded.credits == credits);

	REQUIRE(!decode_checked(&decoded, msg, len - 1 - lost % len));
}
