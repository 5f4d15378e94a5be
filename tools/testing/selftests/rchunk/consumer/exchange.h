/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The client's side of EXCHANGE: a call with its memory, which can be made again
 * and again, with new bytes each time.
 */
#ifndef CONSUMER_EXCHANGE_H
#define CONSUMER_EXCHANGE_H

#include "fixture.h"

/*
 * What a call carries and asks for. Each is an option of opt_shape().
 *
 * @args: lengths of the call's payloads
 * @results: lengths of the payloads that the service is to send
 * @room: lengths of the memory offered for them; by default the same
 * @reply_max: in place of the exact figure
 * @reply_bufs: offer memory for a long reply
 * @buffers: the kind of all this memory
 * @offset: where in it the bytes start
 * @simple: "client=simple"; exchange_run() uses the simple API
 */
struct shape {
	unsigned int nr_args;
	unsigned int nr_results;
	unsigned int nr_room;
	u32 args[RCHUNK_MAX_CHUNKS];
	u32 results[RCHUNK_MAX_CHUNKS];
	u32 room[RCHUNK_MAX_CHUNKS];
	u32 call_filler;
	u32 reply_filler;
	u32 reply_max;
	bool reply_bufs;
	enum buffer_kind buffers;
	u32 offset;
	bool simple;
};

void opt_shape(struct shape *shape);

/* Give a shape one payload each way. */
void shape_set(struct shape *shape, u32 arg, u32 result);

/*
 * @shape: may change between calls, to anything that needs no more memory
 * @next_serial: the next call's, if that is not to be drawn from the common sequence
 * @flags: for each call
 * @rewrite: overwrite the arguments and the header as soon as a call has failed
 * @then: runs in the done callback
 * @call: its timeout_ms and grace_ms, and %RCHUNK_CALL_REPEATABLE in @flags, hold for either API
 * @form: of the last call, through either API
 */
struct exchange {
	struct fixture *fixture;
	struct shape shape;
	u32 next_serial;
	u32 flags;
	bool rewrite;
	void (*then)(struct exchange *exchange);
	void *data;

	struct rchunk_call call;
	__be32 xid;
	u32 serial;
	atomic_t in_flight;
	int status;
	u32 form;

	struct writer writer;
	struct rchunk_result results[RCHUNK_MAX_CHUNKS];
	struct rchunk_buf reply_bufs[2];
	struct buffer arg_buffers[RCHUNK_MAX_CHUNKS];
	struct buffer result_buffers[RCHUNK_MAX_CHUNKS];
	struct buffer filler;
	struct buffer reply_buffers[2];
	void *reply_copy;
};

/* For a case's own thread. NULL is the shape of an empty call. */
struct exchange *exchange_create(struct fixture *fixture, const struct shape *shape);
struct exchange **exchanges_create(struct fixture *fixture, const struct shape *shape,
				   unsigned int count);

/* The same for a call with one payload each way, both too long to go inline. */
struct exchange *exchange_create_chunked(struct fixture *fixture);

/* The steps of an asynchronous call. Only exchange_wait() sleeps. */
void exchange_prepare(struct exchange *exchange);
int exchange_submit(struct exchange *exchange, gfp_t gfp);
int exchange_wait(struct exchange *exchange);

/* Prepare and submit a call with an XID of the case's choosing. */
int exchange_submit_as(struct exchange *exchange, __be32 xid);

/* Check every byte of a call that succeeded, and release it. */
bool exchange_check(struct exchange *exchange);

/* Prepare and submit; wait and check. Each fails the case on any error. */
bool exchange_start(struct exchange *exchange);
bool exchange_finish(struct exchange *exchange);
void exchanges_start(struct exchange **exchanges, unsigned int count);
void exchanges_finish(struct exchange **exchanges, unsigned int count);

/* A whole synchronous call. Returns its errno; wrong bytes give -EILSEQ. */
int exchange_run(struct exchange *exchange);

/* Check the last call's form. Whether to expect remote invalidation is worked out. */
bool exchange_expect_form(struct exchange *exchange, u32 form);

/* Keep the service busy until the connection has this many credits. */
void warm_up(struct fixture *fixture, u32 credits);

#endif
