// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simple API's ONC RPC layer. Each end is tested against words written out in
 * the script, so that the two cannot agree on a mistake.
 */
#include "exchange.h"
#include "options.h"
#include "test.h"

struct words {
	unsigned int count;
	u32 value[24];
};

static void opt_words(const char *name, struct words *words)
{
	words->count = opt_list(name, words->value, ARRAY_SIZE(words->value));
}

static void write_words(struct writer *writer, __be32 xid, const struct words *words)
{
	unsigned int i;

	writer_reset(writer);
	write_word(writer, be32_to_cpu(xid));
	for (i = 0; i < words->count; i++)
		write_word(writer, words->value[i]);
}

static void expect_words(const void *data, u32 len, __be32 xid, const struct words *words)
{
	struct reader reader = { data, len };
	unsigned int i;

	expect_eq(read_word(&reader), be32_to_cpu(xid));
	for (i = 0; i < words->count; i++)
		if (!expect_eq(read_word(&reader), words->value[i]))
			fail("in word %u after the XID", i);
	expect_eq(reader.done, len);
}

/* The simple service must answer the words of "call" with those of "reply". */
static void onc_server(void)
{
	struct fixture *fixture = fixture_open();
	struct exchange *exchange = exchange_create(fixture, NULL);
	struct rchunk_call *call = &exchange->call;
	__be32 xid = rchunk_conn_next_xid(fixture->conn);
	struct words words;

	opt_words("call", &words);
	write_words(&exchange->writer, xid, &words);
	call->args = exchange->writer.msg;
	call->reply_max = 512;
	require(expect_eq(rchunk_call_sync(fixture->conn, call), 0));

	opt_words("reply", &words);
	expect_words(call->reply, call->reply_len, xid, &words);
}

struct script {
	struct words call;
	struct words reply;
	struct writer writer;
};

static void scripted_reply_done(struct rchunk_request *request, int status)
{
	fail("a reply of a few words was not copied");
}

static void follow_script(struct rchunk_request *request)
{
	struct script *script = service_of(request)->intercept_data;

	expect_words(request->data, request->len, request->xid, &script->call);
	write_words(&script->writer, request->xid, &script->reply);
	expect_eq(rchunk_request_reply(request, &script->writer.msg, scripted_reply_done,
				       GFP_KERNEL), 0);
	rchunk_request_put(request);
}

/*
 * The simple client calls procedure 7 with the number 42, which must make the
 * words of "call". Given those of "reply" it must decode 43, or give "error".
 */
static void onc_client(void)
{
	const struct rchunk_target target = {
		TEST_PROGRAM, TEST_VERSION, { opt_u32("flavor", 0), opt_u32("cred", 0), "abcdefgh" }
	};
	struct script *script = test_alloc(sizeof(*script));
	struct fixture *fixture = fixture_open();
	int error = opt_error();
	struct rchunk_rpc *rpc;

	opt_words("call", &script->call);
	opt_words("reply", &script->reply);
	fixture->service->intercept = follow_script;
	fixture->service->intercept_data = script;

	rpc = require_ptr(rchunk_rpc_begin(fixture->conn, &target, 7));
	rchunk_xdr_put_u32(rpc, 42);
	rchunk_rpc_call(rpc);
	expect_eq(rchunk_xdr_get_u32(rpc), error ? 0 : 43);
	expect_eq(rchunk_rpc_error(rpc), error);
	expect_eq(rchunk_rpc_end(rpc), error);
}

static void echo_once(struct fixture *fixture, const u8 *bytes, u32 len)
{
	static const struct rchunk_target target = { TEST_PROGRAM, TEST_VERSION };
	struct rchunk_rpc *rpc = require_ptr(rchunk_rpc_begin(fixture->conn, &target, PROC_ECHO));
	const u64 hyper = 0x0123456789abcdefULL;
	const void *back;
	u32 back_len;

	rchunk_xdr_put_u32(rpc, len);
	rchunk_xdr_put_u64(rpc, hyper);
	rchunk_xdr_put_fixed(rpc, "fixed", ECHO_FIXED_LEN);
	rchunk_xdr_put_opaque(rpc, bytes, len);
	rchunk_rpc_expect(rpc, len + 64);
	expect_eq(rchunk_rpc_call(rpc), 0);

	back = rchunk_xdr_get_opaque(rpc, len, &back_len);
	expect(back && back_len == len && !memcmp(back, bytes, len));
	back = rchunk_xdr_get_fixed(rpc, ECHO_FIXED_LEN);
	expect(back && !memcmp(back, "fixed", ECHO_FIXED_LEN));
	expect_eq(rchunk_xdr_get_u64(rpc), hyper);
	expect_eq(rchunk_xdr_get_u32(rpc), len);
	expect_eq(rchunk_xdr_get_u64(rpc), 0);
	expect_eq(rchunk_rpc_error(rpc), 0);

	/* That was all, and the error from asking for more sticks. */
	expect(!rchunk_xdr_get_opaque(rpc, len, &back_len) && !back_len);
	expect(!rchunk_xdr_get_fixed(rpc, 0));
	expect_eq(rchunk_rpc_end(rpc), -EBADMSG);
}

/* The XDR helpers, with an opaque of each of "lengths". */
static void xdr_echo(void)
{
	struct buffer *bytes = buffer_create(BUFFER_VMALLOC, 0, ECHO_MAX_LEN);
	struct fixture *fixture = fixture_open();
	u32 lengths[16], count = opt_list("lengths", lengths, ARRAY_SIZE(lengths)), i;

	require(expect(count));
	buffer_fill(bytes, 0, ECHO_MAX_LEN);
	for (i = 0; i < count; i++) {
		require(expect_le(lengths[i], ECHO_MAX_LEN));
		echo_once(fixture, bytes->addr, lengths[i]);
		require(!test_failed() || fail("with %u bytes", lengths[i]));
	}
}

const struct test_case onc_cases[] = {
	{ "onc_server", onc_server },
	{ "onc_client", onc_client },
	{ "xdr_echo", xdr_echo },
	{}
};
