// SPDX-License-Identifier: GPL-2.0-only
/* Any bytes, as a received message: the decoder agrees with the reference. */

#include "message.h"
#include "reference.h"
#include "wire/chunks.h"

/* A reply may invalidate only the key of bytes that lead a chunk, the earliest such. */
static void check_first_segment(const struct rchunk_header *header)
{
	const struct rchunk_chunk *chunks[2 * RCHUNK_MAX_CHUNKS + 1];
	const struct rchunk_segment *expected = NULL;
	unsigned int i, count = 0;

	for (i = 0; i < header->nr_reads; i++)
		chunks[count++] = &header->reads[i];
	for (i = 0; i < header->nr_writes; i++)
		chunks[count++] = &header->writes[i];
	if (header->has_reply)
		chunks[count++] = &header->reply;

	while (count--)
		if (chunks[count]->nr_segments && chunks[count]->segments->len)
			expected = chunks[count]->segments;
	REQUIRE(rchunk_first_segment(header) == expected);
}

void fuzz(struct input *input)
{
	struct rchunk_header header, again;

	if (!decode_checked(&header, input->data, input->size))
		return;
	check_first_segment(&header);

	/* A responder encodes the chunks that it decoded. */
	REQUIRE(header_size(&header) == header.size);
	transmit(&header, &again);
}
