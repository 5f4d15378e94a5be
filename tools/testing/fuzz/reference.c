// SPDX-License-Identifier: GPL-2.0-only
/*
 * A second reading of the XDR in RFC 8166, section 4.1.2, to hold the decoder to.
 * It takes only the two limits from wire/, and spells out the RFC's numbers.
 *
 * rchunk departs from the RFC's grammar in three ways, which are marked "rchunk:".
 */

#include <linux/bitops.h>
#include <string.h>

#include "fuzz.h"
#include "reference.h"

/* A chunk is left where it is, in the message. */
struct chunk {
	u32 position;
	u32 nr_segments;
	size_t first;		/* the offset of its first segment */
	size_t stride;
};

struct list {
	unsigned int count;
	struct chunk chunks[RCHUNK_MAX_CHUNKS];
};

struct reading {
	const u8 *msg;
	size_t len;
	size_t at;
	u32 faults;		/* a bit for each verdict that the message deserves */
	struct list reads, writes, reply;
};

static u64 number_at(const struct reading *reading, size_t at, size_t size)
{
	u64 number = 0;

	while (size--)
		number = number * 256 + reading->msg[at++];
	return number;
}

static struct rchunk_segment segment_at(const struct reading *reading, size_t at)
{
	return (struct rchunk_segment){
		.key = number_at(reading, at, 4),
		.len = number_at(reading, at + 4, 4),
		.iova = number_at(reading, at + 8, 8),
	};
}

/* These return false once nothing further can be read. */
static bool refuse(struct reading *reading, enum rchunk_verdict verdict)
{
	reading->faults |= BIT(verdict);
	return false;
}

static bool skip(struct reading *reading, size_t size)
{
	if (reading->len - reading->at < size)
		return refuse(reading, RCHUNK_HEADER_FAULTY);
	reading->at += size;
	return true;
}

static bool read_word(struct reading *reading, u32 *word)
{
	if (!skip(reading, 4))
		return false;
	*word = number_at(reading, reading->at - 4, 4);
	return true;
}

static bool read_bool(struct reading *reading, u32 *value)
{
	return read_word(reading, value) && (*value <= 1 || refuse(reading, RCHUNK_HEADER_FAULTY));
}

static bool read_segment(struct reading *reading, struct chunk *chunk)
{
	struct rchunk_segment segment;

	if (!skip(reading, 16))
		return false;
	segment = segment_at(reading, reading->at - 16);

	/* rchunk: no byte of a segment lies at or above 2^64. */
	if ((__uint128_t)segment.iova + segment.len > (__uint128_t)1 << 64)
		refuse(reading, RCHUNK_HEADER_FAULTY);
	if (++chunk->nr_segments > RCHUNK_MAX_SEGMENTS)
		refuse(reading, RCHUNK_HEADER_SEGMENTS);
	return true;
}

static struct chunk *add_chunk(struct reading *reading, struct list *list)
{
	if (list->count < RCHUNK_MAX_CHUNKS)
		return &list->chunks[list->count++];
	refuse(reading, RCHUNK_HEADER_CHUNKS);
	return NULL;
}

static const struct chunk *find_chunk(const struct list *list, u32 position)
{
	unsigned int i;

	for (i = 0; i < list->count; i++)
		if (list->chunks[i].position == position)
			return &list->chunks[i];
	return NULL;
}

static bool read_read_list(struct reading *reading)
{
	struct chunk *chunk = NULL;
	u32 more, position;

	while (read_bool(reading, &more)) {
		if (!more)
			return true;
		if (!read_word(reading, &position))
			return false;
		if (position % 4)
			refuse(reading, RCHUNK_HEADER_FAULTY);

		if (!chunk || position != chunk->position) {
			/* rchunk: no other chunk comes between the segments of one. */
			if (find_chunk(&reading->reads, position))
				refuse(reading, RCHUNK_HEADER_FAULTY);
			chunk = add_chunk(reading, &reading->reads);
			if (!chunk)
				return false;
			*chunk = (struct chunk){ position, 0, reading->at, 24 };
		}
		if (!read_segment(reading, chunk))
			return false;
	}
	return false;
}

static bool read_array(struct reading *reading, struct list *list)
{
	struct chunk *chunk = add_chunk(reading, list);
	u32 count;

	if (!chunk || !read_word(reading, &count))
		return false;
	*chunk = (struct chunk){ 0, 0, reading->at, 16 };
	while (chunk->nr_segments < count)
		if (!read_segment(reading, chunk))
			return false;
	return true;
}

static bool read_lists(struct reading *reading)
{
	u32 more;

	if (!read_read_list(reading))
		return false;
	do {
		if (!read_bool(reading, &more) || (more && !read_array(reading, &reading->writes)))
			return false;
	} while (more);
	return read_bool(reading, &more) && (!more || read_array(reading, &reading->reply));
}

static void read_error(struct reading *reading)
{
	u32 code;

	if (!read_word(reading, &code))
		return;
	if (code == 1)
		skip(reading, 8);
	else if (code != 2)
		refuse(reading, RCHUNK_HEADER_FAULTY);
}

static bool body_has_xid(const struct reading *reading)
{
	return reading->len - reading->at >= 8 &&
	       number_at(reading, reading->at, 4) == number_at(reading, 0, 4);
}

static void read_message(struct reading *reading)
{
	u32 proc = reading->len < 16 ? 0 : number_at(reading, 12, 4);

	reading->at = 16;

	/* rchunk: an error may be under the 28 bytes of section 4.5, as ERR_CHUNK is. */
	if (reading->len < (proc == 4 ? 20 : 28))
		refuse(reading, RCHUNK_HEADER_SHORT);
	else if (number_at(reading, 4, 4) != 1)
		refuse(reading, RCHUNK_HEADER_VERSION);
	else if (proc == 4)
		read_error(reading);
	else if (proc > 1 || (read_lists(reading) && proc == 0 && !body_has_xid(reading)))
		refuse(reading, RCHUNK_HEADER_FAULTY);
}

static void compare_chunk(const struct reading *reading, const struct chunk *expected,
			  const struct rchunk_chunk *chunk)
{
	u64 len = 0;
	u32 i;

	REQUIRE(expected);
	REQUIRE(chunk->nr_segments == expected->nr_segments);
	for (i = 0; i < chunk->nr_segments; i++) {
		struct rchunk_segment segment;

		segment = segment_at(reading, expected->first + i * expected->stride);
		REQUIRE(chunk->segments[i].key == segment.key);
		REQUIRE(chunk->segments[i].len == segment.len);
		REQUIRE(chunk->segments[i].iova == segment.iova);
		len += segment.len;
	}
	REQUIRE(chunk->len == min(len, U32_MAX));
}

static void compare_lists(const struct reading *reading, const struct rchunk_header *header)
{
	unsigned int i;

	REQUIRE(header->nr_reads == reading->reads.count);
	for (i = 0; i < header->nr_reads; i++) {
		const struct rchunk_chunk *chunk = &header->reads[i];

		REQUIRE(!i || chunk[-1].position < chunk->position);
		compare_chunk(reading, find_chunk(&reading->reads, chunk->position), chunk);
	}

	REQUIRE(header->nr_writes == reading->writes.count);
	for (i = 0; i < header->nr_writes; i++)
		compare_chunk(reading, &reading->writes.chunks[i], &header->writes[i]);

	REQUIRE(header->has_reply == reading->reply.count);
	if (header->has_reply)
		compare_chunk(reading, reading->reply.chunks, &header->reply);
}

bool decode_checked(struct rchunk_header *header, const u8 *msg, size_t len)
{
	struct reading reading = { .msg = msg, .len = len };
	u8 *copy = scratch_copy(msg, len);
	enum rchunk_verdict verdict;

	/* So that a field which the decoder forgets is not right by luck. */
	memset(header, 0xa5, sizeof(*header));
	verdict = rchunk_header_decode(header, copy, len);

	read_message(&reading);
	REQUIRE(BIT(verdict) & (reading.faults ?: BIT(RCHUNK_HEADER_SOUND)));
	if (verdict == RCHUNK_HEADER_SHORT)
		return false;

	/* Even a faulty header is answered from these. */
	REQUIRE(be32_to_cpu(header->xid) == number_at(&reading, 0, 4));
	REQUIRE(header->version == number_at(&reading, 4, 4));
	REQUIRE(header->credits == number_at(&reading, 8, 4));
	REQUIRE(header->proc == number_at(&reading, 12, 4));
	if (verdict != RCHUNK_HEADER_SOUND)
		return false;

	REQUIRE(header->size == reading.at);
	REQUIRE(!memcmp(copy + reading.at, msg + reading.at, len - reading.at));
	REQUIRE(header->proc != 4 || header->errcode == number_at(&reading, 16, 4));
	compare_lists(&reading, header);
	return true;
}
