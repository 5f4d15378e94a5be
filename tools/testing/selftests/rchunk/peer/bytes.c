// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "bytes.h"

static struct bytes blank(u32 len)
{
	return (struct bytes){ .data = allocate(len), .len = len };
}

struct bytes encode_words(const u32 *values, size_t count)
{
	struct bytes bytes = blank(4 * count);

	for (u32 i = 0; i < bytes.len; i++)
		bytes.data[i] = values[i / 4] >> (24 - 8 * (i % 4));
	return bytes;
}

u32 word_at(struct bytes bytes, u32 index)
{
	const u8 *word = slice(bytes, 4 * index, 4).data;

	return (u32)word[0] << 24 | word[1] << 16 | word[2] << 8 | word[3];
}

struct bytes copy_of(const void *data, u32 len)
{
	struct bytes bytes = blank(len);

	memcpy(bytes.data, data, len);
	return bytes;
}

struct bytes repeat(u8 value, u32 len)
{
	struct bytes bytes = blank(len);

	memset(bytes.data, value, len);
	return bytes;
}

struct bytes slice(struct bytes bytes, u32 start, u32 len)
{
	check_le((u64)start + len, bytes.len);
	return (struct bytes){ .data = bytes.data + start, .len = len };
}

static u32 joined_len(const struct bytes *bytes)
{
	return bytes->is_payload ? padded(bytes->len) : bytes->len;
}

struct bytes join_list(const struct bytes *list)
{
	struct bytes whole;
	u32 len = 0;

	for (const struct bytes *each = list; each->data; each++)
		len += joined_len(each);
	whole = repeat(0, len);
	for (len = 0; list->data; len += joined_len(list++))
		memcpy(whole.data + len, list->data, list->len);
	return whole;
}

struct bytes sample(u32 len)
{
	static u32 state = 8166;
	struct bytes bytes = blank(len);

	for (u32 i = 0; i < len; i++) {
		state = state * 1664525 + 1013904223;
		bytes.data[i] = 1 + (state >> 25);
	}
	return bytes;
}

struct bytes payload(struct bytes data)
{
	data.is_payload = true;
	return data;
}

struct bytes opaque(struct bytes data)
{
	return join(words(data.len), payload(data));
}

void check_same(const char *file, int line, const char *text, struct bytes got, struct bytes want)
{
	u32 i = 0;

	if (got.len != want.len)
		fail_at(file, line, "%s has %u bytes, not %u", text, got.len, want.len);
	if (!memcmp(got.data, want.data, got.len))
		return;
	while (i < got.len - 1 && got.data[i] == want.data[i])
		i++;
	fail_at(file, line, "byte %u of %s is %#x, not %#x", i, text, got.data[i], want.data[i]);
}

void check_holds(struct bytes room, struct bytes data)
{
	struct bytes rest;

	check_bytes(slice(room, 0, data.len), data);
	rest = (struct bytes){ room.data + data.len, room.len - data.len + GUARD_LEN, false };
	check_bytes(rest, repeat(GUARD, rest.len));
}
