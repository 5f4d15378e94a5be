// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "scripted_ioctl.h"
#include "wire.h"

#define MAX_SEGMENTS	300

u32 next_xid(void)
{
	static u32 xid = 0x81660000;

	return ++xid;
}

struct bytes rpc_call(u32 xid, u32 procedure)
{
	return words(xid, RPC_CALL, 2, PUPPET_PROGRAM, PUPPET_VERSION, procedure, 0, 0, 0, 0);
}

struct bytes rpc_reply(u32 xid)
{
	return words(xid, RPC_REPLY, 0, 0, 0, RPC_SUCCESS);
}

struct bytes private_data(u8 flags, u32 send_size, u32 receive_size)
{
	const u8 data[] = {
		0xf6, 0xab, 0x0e, 0x18, 1, flags, send_size / 1024 - 1, receive_size / 1024 - 1
	};

	return copy_of(data, sizeof(data));
}

u32 nr_chunks(const struct chunk *list)
{
	u32 count = 0;

	while (count < MAX_CHUNKS && list[count].segments)
		count++;
	return count;
}

u32 chunk_len(const struct chunk *chunk)
{
	u32 len = 0;

	for (u32 i = 0; i < chunk->count; i++)
		len += chunk->segments[i].len;
	return len;
}

bool has_chunks(const struct message *message)
{
	return message->reads[0].segments || message->writes[0].segments || message->reply.segments;
}

struct encoder {
	u32 words[4096];
	u32 count;
};

static void put(struct encoder *encoder, u32 word)
{
	check(encoder->count < ARRAY_SIZE(encoder->words));
	encoder->words[encoder->count++] = word;
}

static void put_segment(struct encoder *encoder, const struct segment *segment)
{
	put(encoder, segment->handle);
	put(encoder, segment->len);
	put(encoder, segment->offset >> 32);
	put(encoder, segment->offset);
}

static void put_read_chunk(struct encoder *encoder, const struct chunk *chunk)
{
	for (u32 i = 0; i < chunk->count; i++) {
		put(encoder, true);
		put(encoder, chunk->position);
		put_segment(encoder, &chunk->segments[i]);
	}
}

static void put_write_chunk(struct encoder *encoder, const struct chunk *chunk)
{
	put(encoder, true);
	put(encoder, chunk->count);
	for (u32 i = 0; i < chunk->count; i++)
		put_segment(encoder, &chunk->segments[i]);
}

struct bytes encode(const struct message *message, u32 credits)
{
	struct encoder encoder;

	encoder.count = 0;
	for (u32 i = 0; i < nr_chunks(message->reads); i++)
		put_read_chunk(&encoder, &message->reads[i]);
	put(&encoder, false);
	for (u32 i = 0; i < nr_chunks(message->writes); i++)
		put_write_chunk(&encoder, &message->writes[i]);
	put(&encoder, false);
	if (message->reply.segments)
		put_write_chunk(&encoder, &message->reply);
	else
		put(&encoder, false);

	return join(words(message->xid, 1, credits, message->proc),
		    encode_words(encoder.words, encoder.count), message->body);
}

static u32 get(struct bytes *rest)
{
	u32 word = word_at(*rest, 0);

	*rest = slice(*rest, 4, rest->len - 4);
	return word;
}

static bool get_bool(struct bytes *rest)
{
	u32 word = get(rest);

	check_le(word, 1);
	return word;
}

static void get_segment(struct bytes *rest, struct chunk *chunk)
{
	struct segment *segment = &chunk->segments[chunk->count++];

	check_le(chunk->count, MAX_SEGMENTS);
	segment->handle = get(rest);
	segment->len = get(rest);
	segment->offset = (u64)get(rest) << 32;
	segment->offset |= get(rest);
}

static struct chunk new_chunk(u32 room)
{
	return (struct chunk){ .segments = allocate(room * sizeof(struct segment)) };
}

static void get_read_list(struct bytes *rest, struct chunk *list)
{
	u32 count = 0;

	while (get_bool(rest)) {
		u32 position = get(rest);

		check_eq(position % 4, 0);
		if (!count || list[count - 1].position != position) {
			check(count < MAX_CHUNKS);
			list[count] = new_chunk(MAX_SEGMENTS);
			list[count++].position = position;
		}
		get_segment(rest, &list[count - 1]);
	}
}

static struct chunk get_write_chunk(struct bytes *rest)
{
	u32 count = get(rest);
	struct chunk chunk = new_chunk(count);

	while (count--)
		get_segment(rest, &chunk);
	return chunk;
}

static void get_lists(struct bytes *rest, struct message *message)
{
	get_read_list(rest, message->reads);
	for (u32 i = 0; get_bool(rest); i++) {
		check(i < MAX_CHUNKS);
		message->writes[i] = get_write_chunk(rest);
	}
	if (get_bool(rest))
		message->reply = get_write_chunk(rest);
}

struct message *decode(const struct arrival *arrival)
{
	struct message *message = allocate_zeroed(sizeof(*message));
	struct bytes rest = arrival->bytes;
	u32 version;

	message->arrival = arrival;
	message->raw = arrival->bytes;
	message->xid = get(&rest);
	version = get(&rest);
	message->credits = get(&rest);
	message->proc = get(&rest);
	check(message->credits);
	check_eq(message->raw.len % 4, 0);

	if (message->proc != RDMA_ERROR) {
		check_eq(version, 1);
		get_lists(&rest, message);
	}
	if (message->proc == RDMA_MSG)
		check_eq(word_at(rest, 0), message->xid);
	else if (message->proc == RDMA_NOMSG)
		check_eq(rest.len, 0);
	else
		check_eq(message->proc, RDMA_ERROR);
	message->body = rest;
	return message;
}

struct chunk lend_chunk(struct link *link, const u32 *lens, size_t count)
{
	struct chunk chunk = new_chunk(count);

	while (chunk.count < count)
		chunk.segments[chunk.count++] = link_lend(link, *lens++);
	return chunk;
}

struct chunk lend_even_chunk(struct link *link, u32 count, u32 len)
{
	struct chunk chunk = new_chunk(count);

	while (chunk.count < count)
		chunk.segments[chunk.count++] = link_lend(link, len);
	return chunk;
}

struct chunk chunk_of(struct segment segment, u32 position)
{
	struct chunk chunk = new_chunk(1);

	chunk.segments[chunk.count++] = segment;
	chunk.position = position;
	return chunk;
}

/* The part of @rest that goes in a segment. */
static struct bytes next_share(struct bytes *rest, const struct segment *segment)
{
	struct bytes share = slice(*rest, 0, least(rest->len, segment->len));

	*rest = slice(*rest, share.len, rest->len - share.len);
	return share;
}

struct chunk fill_chunk(struct chunk chunk, u32 position, struct bytes data)
{
	for (u32 i = 0; i < chunk.count; i++) {
		struct bytes share = next_share(&data, &chunk.segments[i]);

		memcpy(segment_memory(&chunk.segments[i]).data, share.data, share.len);
	}
	check_eq(data.len, 0);
	chunk.position = position;
	return chunk;
}

void check_filled(const struct chunk *offered, const struct chunk *echo, struct bytes data)
{
	check(echo->segments);
	check_eq(echo->count, offered->count);
	for (u32 i = 0; i < offered->count; i++) {
		struct bytes share = next_share(&data, &offered->segments[i]);

		check_eq(echo->segments[i].handle, offered->segments[i].handle);
		check_eq(echo->segments[i].offset, offered->segments[i].offset);
		check_eq(echo->segments[i].len, share.len);
		check_holds(segment_memory(&offered->segments[i]), share);
	}
	check_eq(data.len, 0);
}

struct bytes pull(struct link *link, const struct chunk *chunk)
{
	struct bytes data = nothing();

	for (u32 i = 0; i < chunk->count; i++) {
		struct bytes share = link_read(link, &chunk->segments[i]);

		check(share.data);
		data = join(data, share);
	}
	return data;
}

struct chunk push(struct link *link, const struct chunk *chunk, struct bytes data)
{
	struct chunk echo = new_chunk(chunk->count);

	check(chunk->segments);
	for (; echo.count < chunk->count; echo.count++) {
		struct segment segment = chunk->segments[echo.count];
		struct bytes share = next_share(&data, &segment);

		if (share.len)
			link_write(link, &segment, share);
		segment.len = share.len;
		echo.segments[echo.count] = segment;
	}
	check_eq(data.len, 0);
	return echo;
}

struct bytes rebuild(struct link *link, const struct message *call)
{
	struct bytes whole = call->body;
	u32 first = 0;

	if (call->proc == RDMA_NOMSG) {
		check(call->reads[0].segments && !call->reads[0].position);
		whole = pull(link, &call->reads[first++]);
	}
	for (u32 i = first; i < nr_chunks(call->reads); i++) {
		u32 cut = call->reads[i].position;

		check_le(cut, whole.len);
		whole = join(slice(whole, 0, cut), payload(pull(link, &call->reads[i])),
			     slice(whole, cut, whole.len - cut));
	}
	return whole;
}
