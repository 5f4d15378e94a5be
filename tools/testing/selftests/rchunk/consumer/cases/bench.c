// SPDX-License-Identifier: GPL-2.0-only
/*
 * The benchmark: calls at depth 1 that "write" or "read" so many bytes. Both ends
 * do the least that a consumer could, and the bytes are checked between batches.
 *
 * A call is an RPC header and the payload to write; a reply is an RPC header and
 * the payload that was read.
 */
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/sort.h>

#include "exchange.h"
#include "options.h"
#include "test.h"

#define BATCHES		7

/* With depth 1 and no payload both ways, one source and one sink serve both ends. */
struct bench {
	struct fixture *fixture;
	u32 write;
	u32 read;
	struct buffer *source;
	struct buffer *sink;
	struct writer args;
	struct writer reply;
	struct rchunk_result result;
	struct rchunk_call call;
};

/* A request's private memory. A reply may end after the next request has come. */
struct answer {
	__be32 words[REPLY_HEADER_WORDS + 1];
	struct rchunk_part parts[2];
	struct rchunk_msg msg;
};

static void replied(struct rchunk_request *request, int status)
{
	if (status)
		fail("a reply or a pull ended with %d", status);
	rchunk_request_put(request);
}

static void answer(struct rchunk_request *request, int status)
{
	struct service *service = service_of(request);
	struct bench *bench = service->intercept_data;
	struct answer *answer = request->private;

	memcpy(answer->words, bench->reply.words, sizeof(answer->words));
	answer->words[0] = request->xid;
	answer->parts[0] = (struct rchunk_part){
		rchunk_buf_virt(answer->words, sizeof(answer->words))
	};
	answer->parts[1] = (struct rchunk_part){ bench->source->buf, service->payload_flags };
	answer->msg = (struct rchunk_msg){ answer->parts, bench->read ? 2 : 1 };

	status = status ?: rchunk_request_reply(request, &answer->msg, replied, service->gfp);
	if (status != -EINPROGRESS)
		replied(request, status);
}

static void serve(struct rchunk_request *request)
{
	struct service *service = service_of(request);
	struct bench *bench = service->intercept_data;
	const struct rchunk_buf *sink = &bench->sink->buf;
	int status = 0;

	if (request->nr_reads)
		status = rchunk_request_pull(request, sink, answer, service->gfp);
	else if (bench->write)
		rchunk_buf_write(sink, request->data + (CALL_HEADER_WORDS + 1) * 4, bench->write);
	if (status != -EINPROGRESS)
		answer(request, status);
}

static void call_once(struct bench *bench)
{
	struct rchunk_conn *conn = bench->fixture->conn;
	struct rchunk_call *call = &bench->call;
	int error;

	bench->args.words[0] = rchunk_conn_next_xid(conn);
	error = rchunk_call_sync(conn, call);
	if (error)
		require(fail("a call ended with %d", error));
	if (bench->read && !bench->result.placed)
		rchunk_buf_write(&bench->result.buf, call->reply + call->reply_max, bench->read);
	rchunk_call_release(call);
}

static struct bench *bench_create(void)
{
	enum buffer_kind kind = opt_choice("buffers", buffer_kind_names);
	struct bench *bench = test_alloc(sizeof(*bench));

	bench->write = opt_u32("write", 0);
	bench->read = opt_u32("read", 0);
	require(expect(!bench->write || !bench->read));
	bench->source = buffer_create(kind, 0, bench->write + bench->read);
	bench->sink = buffer_create(kind, 0, bench->write + bench->read);

	write_call_header(&bench->args, 0, PROC_EXCHANGE);
	write_word(&bench->args, bench->write);
	if (bench->write)
		write_buf(&bench->args, bench->source->buf, RCHUNK_PART_PAYLOAD);
	write_reply_header(&bench->reply, 0);
	write_word(&bench->reply, bench->read);

	bench->result.buf = bench->sink->buf;
	bench->call.args = bench->args.msg;
	bench->call.results = &bench->result;
	bench->call.nr_results = !!bench->read;
	bench->call.reply_max = bench->reply.nr_words * 4;

	bench->fixture = fixture_open();
	bench->fixture->service->intercept = serve;
	bench->fixture->service->intercept_data = bench;
	return bench;
}

static u64 time_batch(struct bench *bench, u32 seed, u32 calls)
{
	u64 start, elapsed;

	buffer_fill(bench->source, seed, bench->source->buf.len);
	buffer_clear(bench->sink);
	start = ktime_get_ns();
	while (calls--)
		call_once(bench);
	elapsed = ktime_get_ns() - start;
	require(fixture_settle(bench->fixture));
	require(buffer_check(bench->sink, seed, bench->sink->buf.len));
	return elapsed;
}

static int by_value(const void *a, const void *b)
{
	return (*(u64 *)a > *(u64 *)b) - (*(u64 *)a < *(u64 *)b);
}

/* Reports the median batch's time for a call, and the work requests of all batches. */
static void run_bench(void)
{
	struct bench *bench = bench_create();
	struct rchunk_conn *client = bench->fixture->conn, *server = bench->fixture->server_conn;
	u32 calls = opt_u32("calls", 100), i;
	u64 times[BATCHES], client_wrs, server_wrs;

	require(expect(calls));
	time_batch(bench, BATCHES, calls);
	client_wrs = rchunk_conn_counter(client, RCHUNK_SEND_WRS);
	server_wrs = rchunk_conn_counter(server, RCHUNK_SEND_WRS);
	for (i = 0; i < BATCHES; i++)
		times[i] = time_batch(bench, i, calls);
	sort(times, BATCHES, sizeof(*times), by_value, NULL);

	note("nanoseconds=%llu", div_u64(times[BATCHES / 2], calls));
	note("calls=%u", BATCHES * calls);
	note("client.send_wrs=%llu", rchunk_conn_counter(client, RCHUNK_SEND_WRS) - client_wrs);
	note("server.send_wrs=%llu", rchunk_conn_counter(server, RCHUNK_SEND_WRS) - server_wrs);
}

const struct test_case bench_cases[] = {
	{ "bench", run_bench },
	{}
};
