// SPDX-License-Identifier: GPL-2.0-only
/*
 * The RPC program over the kernel's sunrpc and whichever module provides "rdma".
 * The server replies straight from its store, and takes no page references.
 */

#include <linux/module.h>
#include <linux/sunrpc/clnt.h>
#include <linux/sunrpc/stats.h>
#include <linux/sunrpc/svc_xprt.h>
#include <linux/sunrpc/svcsock.h>

#include "contender.h"

#define SUNRPC_ARG_WORDS	3

struct sunrpc_server {
	struct svc_program program;
	const struct bench_setup *setup;
	struct svc_serv *serv;
};

/* The client */

static void sunrpc_encode(struct rpc_rqst *req, struct xdr_stream *xdr, const void *data)
{
	const struct bench_call *call = data;
	const struct bench_buffer *buffer = call->buffer;
	__be32 *words;

	if (call->op == BENCH_EMPTY)
		return;
	words = xdr_reserve_space(xdr, SUNRPC_ARG_WORDS * XDR_UNIT);
	words[0] = cpu_to_be32(call->slot);
	words[1] = cpu_to_be32(call->keep);
	words[2] = cpu_to_be32(buffer->len);
	if (call->op == BENCH_READ) {
		rpc_prepare_reply_pages(req, buffer->pages, 0, buffer->len, 1);
		req->rq_rcv_buf.flags |= XDRBUF_READ;
	} else {
		xdr_write_pages(xdr, buffer->pages, 0, buffer->len);
		xdr->buf->flags |= XDRBUF_WRITE;
	}
}

static int sunrpc_decode(struct rpc_rqst *req, struct xdr_stream *xdr, void *data)
{
	const struct bench_call *call = data;
	u32 len;

	if (call->op == BENCH_READ && (xdr_stream_decode_u32(xdr, &len) < 0 ||
				       len != call->buffer->len || xdr_read_pages(xdr, len) != len))
		return -EBADMSG;
	return 0;
}

/* Number, encoder, decoder, and the most words of arguments and of results. */
static const struct rpc_procinfo sunrpc_procedures[] = {
	{ BENCH_EMPTY, sunrpc_encode, sunrpc_decode, 0, 0, .p_name = "EMPTY" },
	{ BENCH_READ, sunrpc_encode, sunrpc_decode, SUNRPC_ARG_WORDS, 2, .p_name = "READ" },
	{ BENCH_WRITE, sunrpc_encode, sunrpc_decode, SUNRPC_ARG_WORDS, 0, .p_name = "WRITE" },
};

/* As for NFS, a call that goes unanswered is sent again on a new connection. */
static const struct rpc_timeout sunrpc_timeout = {
	.to_initval = 20 * HZ,
	.to_increment = 20 * HZ,
	.to_maxval = 60 * HZ,
	.to_retries = 2,
};

static unsigned int sunrpc_counts[BENCH_NR_OPS];
static struct rpc_stat sunrpc_stats;

static const struct rpc_version sunrpc_version = {
	.number = BENCH_VERSION,
	.nrprocs = BENCH_NR_OPS,
	.procs = sunrpc_procedures,
	.counts = sunrpc_counts,
};

static const struct rpc_version *sunrpc_versions[] = { [BENCH_VERSION] = &sunrpc_version };

static const struct rpc_program sunrpc_program = {
	.name = KBUILD_MODNAME,
	.number = BENCH_PROGRAM,
	.nrvers = ARRAY_SIZE(sunrpc_versions),
	.version = sunrpc_versions,
	.stats = &sunrpc_stats,
};

static struct rpc_message sunrpc_message(struct bench_call *call)
{
	return (struct rpc_message){ &sunrpc_procedures[call->op], call, call };
}

static void sunrpc_done(struct rpc_task *task, void *call)
{
	bench_call_done(call, task->tk_status);
}

static int sunrpc_submit(void *client, struct bench_call *call)
{
	static const struct rpc_call_ops ops = { .rpc_call_done = sunrpc_done };
	struct rpc_message message = sunrpc_message(call);

	return rpc_call_async(client, &message, RPC_TASK_SOFTCONN, &ops, call);
}

static int sunrpc_call(void *client, struct bench_call *call)
{
	struct rpc_message message = sunrpc_message(call);

	return rpc_call_sync(client, &message, RPC_TASK_SOFTCONN);
}

static void *sunrpc_connect(const struct bench_setup *setup)
{
	struct rpc_create_args args = {
		.net = &init_net,
		.protocol = XPRT_TRANSPORT_RDMA,
		.address = (struct sockaddr *)&setup->addr,
		.addrsize = setup->addr.ss_family == AF_INET ? sizeof(struct sockaddr_in) :
							       sizeof(struct sockaddr_in6),
		.timeout = &sunrpc_timeout,
		.servername = KBUILD_MODNAME,
		.program = &sunrpc_program,
		.version = BENCH_VERSION,
		.authflavor = RPC_AUTH_NULL,
		.flags = RPC_CLNT_CREATE_NOPING,
		.cred = current_cred(),
	};

	return rpc_create(&args);
}

static void sunrpc_close(void *client)
{
	rpc_shutdown_client(client);
}

/* The server */

static bool sunrpc_give(struct svc_rqst *rqst, const struct bench_buffer *buffer, u32 len)
{
	struct xdr_stream *xdr = &rqst->rq_res_stream;

	if (xdr_stream_encode_u32(xdr, len) < 0)
		return false;
	svcxdr_encode_opaque_pages(rqst, xdr, buffer->pages, 0, len);
	return svc_encode_result_payload(rqst, rqst->rq_res.head->iov_len, len) >= 0;
}

static bool sunrpc_take(struct svc_rqst *rqst, const struct bench_buffer *buffer, u32 len,
			bool keep)
{
	struct xdr_buf payload;
	u32 at;

	if (!xdr_stream_subsegment(&rqst->rq_arg_stream, &payload, len))
		return false;
	for (at = 0; keep && at < len; at += PAGE_SIZE) {
		void *to = page_address(buffer->pages[at / PAGE_SIZE]);

		if (read_bytes_from_xdr_buf(&payload, at, to, min_t(u32, len - at, PAGE_SIZE)))
			return false;
	}
	return true;
}

static __be32 sunrpc_handle(struct svc_rqst *rqst)
{
	const struct bench_setup *setup =
		container_of(rqst->rq_server->sv_programs, struct sunrpc_server, program)->setup;
	const __be32 *words;
	u32 slot, len;
	bool done;

	if (rqst->rq_proc == BENCH_EMPTY)
		return rpc_success;
	words = xdr_inline_decode(&rqst->rq_arg_stream, SUNRPC_ARG_WORDS * XDR_UNIT);
	if (!words)
		return rpc_garbage_args;
	slot = be32_to_cpu(words[0]);
	len = be32_to_cpu(words[2]);
	if (slot >= setup->depth || len > setup->size)
		return rpc_garbage_args;
	if (rqst->rq_proc == BENCH_READ)
		done = sunrpc_give(rqst, &setup->buffers[slot], len);
	else
		done = sunrpc_take(rqst, &setup->buffers[slot], len, words[1]);
	return done ? rpc_success : rpc_garbage_args;
}

static int sunrpc_dispatch(struct svc_rqst *rqst)
{
	*rqst->rq_accept_statp = rqst->rq_procinfo->pc_func(rqst);
	return 1;
}

/* sunrpc replies only for a procedure that has an encoder, but leaves it to be called. */
static bool sunrpc_encoded(struct svc_rqst *rqst, struct xdr_stream *xdr)
{
	return true;
}

static enum svc_auth_status sunrpc_admit(struct svc_rqst *rqst)
{
	rqst->rq_auth_stat = rpc_auth_ok;
	return SVC_OK;
}

static const struct svc_procedure sunrpc_handlers[] = {
	[0 ... BENCH_NR_OPS - 1] = {
		.pc_func = sunrpc_handle, .pc_encode = sunrpc_encoded, .pc_name = "bench"
	},
};

static DEFINE_PER_CPU_ALIGNED(unsigned long, sunrpc_served[BENCH_NR_OPS]);

static const struct svc_version sunrpc_service = {
	.vs_vers = BENCH_VERSION,
	.vs_nproc = BENCH_NR_OPS,
	.vs_proc = sunrpc_handlers,
	.vs_count = sunrpc_served,
	.vs_xdrsize = XDR_UNIT,
	.vs_hidden = true,
	.vs_dispatch = sunrpc_dispatch,
};

static const struct svc_version *sunrpc_services[] = { [BENCH_VERSION] = &sunrpc_service };

static int sunrpc_thread(void *rqst)
{
	svc_thread_init_status(rqst, 0);
	while (!svc_thread_should_stop(rqst))
		svc_recv(rqst);
	svc_exit_thread(rqst);
	return 0;
}

static void sunrpc_stop(void *handle)
{
	struct sunrpc_server *server = handle;

	svc_xprt_destroy_all(server->serv, &init_net);
	svc_set_num_threads(server->serv, NULL, 0);
	svc_destroy(&server->serv);
	kfree(server);
}

static void *sunrpc_serve(const struct bench_setup *setup)
{
	u32 max_size = setup->fitted ? max_t(u32, setup->size, SZ_8K) : BENCH_MAX_SIZE;
	struct sunrpc_server *server = kzalloc(sizeof(*server), GFP_KERNEL);
	int err;

	if (!server)
		return ERR_PTR(-ENOMEM);
	server->setup = setup;
	server->program = (struct svc_program){
		.pg_prog = BENCH_PROGRAM,
		.pg_nvers = ARRAY_SIZE(sunrpc_services),
		.pg_vers = sunrpc_services,
		.pg_name = KBUILD_MODNAME,
		.pg_class = KBUILD_MODNAME,
		.pg_authenticate = sunrpc_admit,
		.pg_init_request = svc_generic_init_request,
		.pg_rpcbind_set = svc_generic_rpcbind_set,
	};
	server->serv = svc_create(&server->program, max_size, sunrpc_thread);
	if (!server->serv) {
		kfree(server);
		return ERR_PTR(-ENOMEM);
	}
	err = svc_set_num_threads(server->serv, NULL, setup->threads) ?:
	      svc_xprt_create_from_sa(server->serv, "rdma", &init_net,
				      (struct sockaddr *)&setup->addr, SVC_SOCK_ANONYMOUS,
				      current_cred());
	if (err < 0) {
		sunrpc_stop(server);
		return ERR_PTR(err);
	}
	return server;
}

const struct bench_contender bench_sunrpc = {
	.name = "sunrpc",
	.drops_writes = true,
	.serve = sunrpc_serve,
	.stop = sunrpc_stop,
	.connect = sunrpc_connect,
	.close = sunrpc_close,
	.submit = sunrpc_submit,
	.call = sunrpc_call,
};
