// SPDX-License-Identifier: GPL-2.0-only
/* libFuzzer's way into a target, and what a target needs to use an input. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

#define MAX_BLOCKS	256

static void *blocks[MAX_BLOCKS];
static unsigned int nr_blocks;

void fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: property does not hold: %s\n", file, line, condition);
	abort();
}

void *scratch(size_t size)
{
	void *block = malloc(size);

	REQUIRE(block && nr_blocks < MAX_BLOCKS);
	blocks[nr_blocks++] = block;
	return block;
}

void *scratch_copy(const void *from, size_t size)
{
	return memcpy(scratch(size), from, size);
}

/* Takes no more bytes than the range needs, so that few mutations are wasted. */
u32 draw(struct input *input, u32 least, u32 most)
{
	u32 span, value = 0;

	for (span = most - least; span && input->size; span >>= 8) {
		value = value << 8 | *input->data++;
		input->size--;
	}
	return least + value % ((u64)most - least + 1);
}

/* Spread over the magnitudes, so that short lengths come up as well as long ones. */
u32 draw_len(struct input *input, u32 most)
{
	u32 bits = draw(input, 0, most ? 32 - __builtin_clz(most) : 0);
	u32 len = draw(input, 0, (1ULL << bits) - 1);

	return min(len, most);
}

u32 draw_u32(struct input *input)
{
	return draw(input, 0, U32_MAX);
}

u64 draw_u64(struct input *input)
{
	u64 upper = draw_u32(input);

	return upper << 32 | draw_u32(input);
}

int fuzz_one(const u8 *data, size_t size) asm("LLVMFuzzerTestOneInput");

int fuzz_one(const u8 *data, size_t size)
{
	struct input input = { data, size };

	fuzz(&input);
	while (nr_blocks)
		free(blocks[--nr_blocks]);
	return 0;
}
