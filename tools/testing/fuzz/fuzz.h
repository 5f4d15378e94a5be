/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _FUZZ_H
#define _FUZZ_H

#include <linux/kernel.h>

/* What is left of the bytes that libFuzzer chose. */
struct input {
	const u8 *data;
	size_t size;
};

/* Each file in targets/ defines this, and becomes a program. */
void fuzz(struct input *input);

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

void fail(const char *file, int line, const char *condition);

/* Memory of exactly this size, so that ASan sees any overrun. It lasts for one input. */
void *scratch(size_t size);
void *scratch_copy(const void *from, size_t size);

/* Values made from the input. Once that is used up, each is the least that it can be. */
u32 draw(struct input *input, u32 least, u32 most);
u32 draw_len(struct input *input, u32 most);
u32 draw_u32(struct input *input);
u64 draw_u64(struct input *input);

/* A length with its XDR padding, which cannot wrap. */
static inline u64 padded(u32 len)
{
	return ((u64)len + 3) / 4 * 4;
}

#endif /* _FUZZ_H */
