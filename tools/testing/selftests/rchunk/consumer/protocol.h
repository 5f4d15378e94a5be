/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The RPC program of the tests. Either client can call EXCHANGE at any service:
 *
 *	call:	struct orders, nr_args items, call_filler bytes
 *	reply:	the serial, nr_results items, reply_filler bytes
 *	item:	a tag, and an opaque<> that is a payload
 *
 * Filler cannot be placed directly, so enough of it makes a long message. The
 * bytes of each payload and filler follow from the serial, and the receiver checks
 * them all.
 */
#ifndef CONSUMER_PROTOCOL_H
#define CONSUMER_PROTOCOL_H

#include <linux/hash.h>
#include <rdma/rchunk.h>

#include "buffer.h"

#define TEST_PROGRAM		0x20008166
#define TEST_VERSION		2
#define TEST_LAST_VERSION	4

/* Only the simple service has ECHO and FAIL. Procedure 2 is a gap. */
enum test_procedure {
	PROC_NULL	= 0,
	PROC_EXCHANGE	= 1,
	PROC_ECHO	= 3,	/* see echo() */
	PROC_FAIL	= 4,	/* the handler returns the errno that it is sent */
};

#define ECHO_FIXED_LEN		5
#define ECHO_MAX_LEN		100000

/* With AUTH_NONE (RFC 5531), and with no chunks (RFC 8166). */
#define CALL_HEADER_WORDS	10
#define REPLY_HEADER_WORDS	6
#define TRANSPORT_HEADER_LEN	28

#define ITEM_HEAD_LEN		8

/* Fillers are multiples of 4 bytes. */
struct orders {
	u32 serial;
	u32 nr_args;
	u32 call_filler;
	u32 nr_results;
	u32 reply_filler;
	u32 results[RCHUNK_MAX_CHUNKS];
};

#define ORDERS_WORDS		(sizeof(struct orders) / sizeof(u32))
#define CALL_FIXED_LEN		((CALL_HEADER_WORDS + ORDERS_WORDS) * 4)
#define REPLY_FIXED_LEN		((REPLY_HEADER_WORDS + 1) * 4)

enum stream {
	STREAM_ARG		= 0,
	STREAM_RESULT		= STREAM_ARG + RCHUNK_MAX_CHUNKS,
	STREAM_CALL_FILLER	= STREAM_RESULT + RCHUNK_MAX_CHUNKS,
	STREAM_REPLY_FILLER,
	NR_STREAMS
};

/* The seed of a payload or filler, which is also its item's tag. */
static inline u32 seed_of(u32 serial, unsigned int stream)
{
	return hash_32(serial * NR_STREAMS + stream, 32);
}

bool orders_decode(struct orders *orders, const __be32 *words);

/* A message for the asynchronous API. It must not be on the stack. */
struct writer {
	struct rchunk_msg msg;
	struct rchunk_part parts[RCHUNK_MAX_PARTS];
	__be32 words[CALL_HEADER_WORDS + ORDERS_WORDS + 2 * RCHUNK_MAX_CHUNKS];
	unsigned int nr_words;
	bool in_words;
};

void writer_reset(struct writer *writer);
void write_word(struct writer *writer, u32 value);
void write_buf(struct writer *writer, struct rchunk_buf buf, u32 flags);

/* Each of these starts a message afresh. */
void write_call_header(struct writer *writer, __be32 xid, u32 procedure);
void write_reply_header(struct writer *writer, __be32 xid);

/* A message that has arrived. Running off its end fails the case. */
struct reader {
	const void *data;
	u32 len;
	u32 done;
};

const void *read_bytes(struct reader *reader, u32 len);
u32 read_word(struct reader *reader);
bool read_pattern(struct reader *reader, u32 seed, u32 len);
bool read_call_header(struct reader *reader, __be32 xid, u32 procedure);
bool read_reply_header(struct reader *reader, __be32 xid);

/* The same for the simple API */
void put_pattern(struct rchunk_rpc *rpc, u32 seed, u32 len);
bool get_pattern(struct rchunk_rpc *rpc, u32 seed, u32 len);

#endif
