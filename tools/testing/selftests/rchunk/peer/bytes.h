/* SPDX-License-Identifier: GPL-2.0-only */
/* Strings of bytes, and XDR made of them. Each result is new, and lasts as long as the test. */
#ifndef PEER_BYTES_H
#define PEER_BYTES_H

#include "check.h"

/* Memory that nothing should have written holds this. */
#define GUARD		0xee
#define GUARD_LEN	16

struct bytes {
	u8 *data;			/* NULL ends a list, and is never an empty string */
	u32 len;
	bool is_payload;		/* in a message: it may be placed directly */
};

#define LIST(...)	((const struct bytes[]){ __VA_ARGS__, {} })
#define NUMBERS(...)	((const u32[]){ __VA_ARGS__ })

#define words(...)	encode_words(NUMBERS(__VA_ARGS__), ARRAY_SIZE(NUMBERS(__VA_ARGS__)))
#define join(...)	join_list(LIST(__VA_ARGS__))

struct bytes encode_words(const u32 *values, size_t count);
struct bytes copy_of(const void *data, u32 len);
struct bytes repeat(u8 value, u32 len);
struct bytes slice(struct bytes bytes, u32 start, u32 len);
u32 word_at(struct bytes bytes, u32 index);

/* Joining pads each payload, which gives the message as it is before reduction. */
struct bytes join_list(const struct bytes *list);

/* Bytes that differ from those of every other sample, and are never GUARD or zero. */
struct bytes sample(u32 len);

struct bytes payload(struct bytes data);
struct bytes opaque(struct bytes data);

static inline u32 padded(u32 len)
{
	return (len + 3) & ~3U;
}

static inline struct bytes nothing(void)
{
	return repeat(0, 0);
}

#define check_bytes(got, want)	check_same(__FILE__, __LINE__, #got, got, want)
void check_same(const char *file, int line, const char *text, struct bytes got, struct bytes want);

/* @room, which has guard bytes after it, holds @data and nothing more. */
void check_holds(struct bytes room, struct bytes data);

#endif
