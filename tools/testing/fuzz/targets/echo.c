// SPDX-License-Identifier: GPL-2.0-only
/* A reply's chunk is accepted only if it names the first bytes of what was offered. */

#include "message.h"
#include "wire/chunks.h"

/* The requester takes byte N of the echo to be byte N of its buffer. */
static bool names_first_bytes(const struct rchunk_chunk *echo, const struct rchunk_chunk *offer)
{
	u64 claimed = 0, offered = 0;
	u32 i;

	if (echo->nr_segments > offer->nr_segments)
		return false;

	for (i = 0; i < echo->nr_segments; i++) {
		const struct rchunk_segment *used = &echo->segments[i], *own = &offer->segments[i];
		bool inside = used->key == own->key && used->iova == own->iova &&
			      used->len <= own->len;

		if (used->len && !(inside && claimed == offered))
			return false;
		claimed += used->len;
		offered += own->len;
	}
	return true;
}

static void tamper(struct input *input, struct rchunk_chunk *echo)
{
	struct rchunk_segment *segment = &echo->segments[draw(input, 0, echo->nr_segments - 1)];

	switch (draw(input, 0, 4)) {
	case 0:
		segment->len = draw_len(input, U32_MAX);
		break;
	case 1:
		segment->len += draw(input, 0, 8) - 4;
		break;
	case 2:
		segment->key ^= 1U << draw(input, 0, 31);
		break;
	case 3:
		segment->iova ^= 1ULL << draw(input, 0, 63);
		break;
	default:
		*segment = echo->segments[draw(input, 0, echo->nr_segments - 1)];
	}
}

void fuzz(struct input *input)
{
	u32 len = draw_len(input, U32_MAX), changes = draw(input, 0, 3);
	struct rchunk_chunk offer, echo;
	size_t size;

	/* The last segment is not offered, but the echo may have it. */
	draw_chunk(input, &echo, draw_nr_segments(input, 1));
	offer = echo;
	size = --offer.nr_segments * sizeof(*offer.segments);
	offer.segments = scratch_copy(echo.segments, size);

	echo.nr_segments--;
	rchunk_chunk_fill(&echo, len);
	REQUIRE(chunk_len(&echo) == min(chunk_len(&offer), len));
	REQUIRE(names_first_bytes(&echo, &offer));
	REQUIRE(rchunk_chunk_echoes(&echo, offer.segments, offer.nr_segments));

	echo.nr_segments = draw(input, 0, offer.nr_segments + 1);
	while (echo.nr_segments && changes--)
		tamper(input, &echo);
	REQUIRE(rchunk_chunk_echoes(&echo, offer.segments, offer.nr_segments) ==
		names_first_bytes(&echo, &offer));
}
