// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writing and reading the tests' messages, with no code of rchunk's.
 */
#include <linux/string.h>

#include "protocol.h"
#include "test.h"

/* After the XID: REPLY, MSG_ACCEPTED, an AUTH_NONE verifier, SUCCESS. */
static const u32 reply_header[REPLY_HEADER_WORDS - 1] = { 1, 0, 0, 0, 0 };

bool orders_decode(struct orders *orders, const __be32 *words)
{
	if (!words)
		return false;
	be32_to_cpu_array((u32 *)orders, words, ORDERS_WORDS);
	return expect_le(orders->nr_args, RCHUNK_MAX_CHUNKS) &&
	       expect_le(orders->nr_results, RCHUNK_MAX_CHUNKS);
}

void writer_reset(struct writer *writer)
{
	writer->msg = (struct rchunk_msg){ .parts = writer->parts };
	writer->nr_words = 0;
	writer->in_words = false;
}

void write_buf(struct writer *writer, struct rchunk_buf buf, u32 flags)
{
	if (expect(writer->msg.nr_parts < ARRAY_SIZE(writer->parts)))
		writer->parts[writer->msg.nr_parts++] = (struct rchunk_part){ buf, flags };
	writer->in_words = false;
}

void write_word(struct writer *writer, u32 value)
{
	if (!expect(writer->nr_words < ARRAY_SIZE(writer->words)))
		return;
	if (!writer->in_words)
		write_buf(writer, rchunk_buf_virt(&writer->words[writer->nr_words], 0), 0);
	writer->in_words = true;
	writer->parts[writer->msg.nr_parts - 1].buf.len += 4;
	writer->words[writer->nr_words++] = cpu_to_be32(value);
}

static void write_header(struct writer *writer, __be32 xid, const u32 *words, unsigned int count)
{
	writer_reset(writer);
	write_word(writer, be32_to_cpu(xid));
	while (count--)
		write_word(writer, *words++);
}

void write_call_header(struct writer *writer, __be32 xid, u32 procedure)
{
	const u32 words[CALL_HEADER_WORDS - 1] = { 0, 2, TEST_PROGRAM, TEST_VERSION, procedure };

	write_header(writer, xid, words, ARRAY_SIZE(words));
}

void write_reply_header(struct writer *writer, __be32 xid)
{
	write_header(writer, xid, reply_header, ARRAY_SIZE(reply_header));
}

/* Padding that is not zero would be a leak of someone's memory. */
const void *read_bytes(struct reader *reader, u32 len)
{
	const void *bytes = reader->data + reader->done;
	u32 padding = -len % 4;

	if (!expect_le((u64)reader->done + len + padding, reader->len) ||
	    !expect(!memchr_inv(bytes + len, 0, padding)))
		return NULL;
	reader->done += len + padding;
	return bytes;
}

u32 read_word(struct reader *reader)
{
	const __be32 *word = read_bytes(reader, 4);

	return word ? be32_to_cpup(word) : 0;
}

bool read_pattern(struct reader *reader, u32 seed, u32 len)
{
	const void *bytes = read_bytes(reader, len);

	return bytes && pattern_check(bytes, seed, len);
}

static bool read_header(struct reader *reader, __be32 xid, const u32 *words, unsigned int count)
{
	bool good = expect_eq(read_word(reader), be32_to_cpu(xid));

	while (good && count--)
		good = expect_eq(read_word(reader), *words++);
	return good;
}

bool read_call_header(struct reader *reader, __be32 xid, u32 procedure)
{
	const u32 words[CALL_HEADER_WORDS - 1] = { 0, 2, TEST_PROGRAM, TEST_VERSION, procedure };

	return read_header(reader, xid, words, ARRAY_SIZE(words));
}

bool read_reply_header(struct reader *reader, __be32 xid)
{
	return read_header(reader, xid, reply_header, ARRAY_SIZE(reply_header));
}

void put_pattern(struct rchunk_rpc *rpc, u32 seed, u32 len)
{
	u32 done;

	for (done = 0; done < len; done += PAGE_SIZE)
		rchunk_xdr_put_fixed(rpc, pattern_at(seed, done),
				     min_t(u32, len - done, PAGE_SIZE));
}

bool get_pattern(struct rchunk_rpc *rpc, u32 seed, u32 len)
{
	const void *bytes = rchunk_xdr_get_fixed(rpc, len);

	return !rchunk_rpc_error(rpc) && pattern_check(bytes, seed, len);
}
