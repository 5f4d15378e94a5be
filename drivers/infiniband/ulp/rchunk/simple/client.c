// SPDX-License-Identifier: GPL-2.0-only
/* The simple API's client: it writes the ONC RPC call header, and checks the reply's. */

#include <linux/err.h>
#include <linux/export.h>
#include <linux/overflow.h>

#include "simple/xdr.h"
#include "wire/header.h"

/* An accepted reply with an empty verifier, as AUTH_NONE and AUTH_SYS get. */
#define RCHUNK_REPLY_HEADER	24
#define RCHUNK_DEFAULT_RESULTS	512
/* The two versions that follow PROG_MISMATCH. */
#define RCHUNK_LEAST_RESULTS	8U

struct rchunk_rpc *rchunk_rpc_begin(struct rchunk_conn *conn, const struct rchunk_target *target,
				    u32 procedure)
{
	const struct rchunk_auth *cred = &target->cred;
	struct rchunk_rpc *rpc;

	if (cred->len > RCHUNK_MAX_AUTH || (cred->len && !cred->body))
		return ERR_PTR(-EINVAL);
	rpc = rchunk_rpc_alloc(conn, GFP_NOIO);
	if (!rpc)
		return ERR_PTR(-ENOMEM);
	rpc->call.results = rpc->results;
	rpc->call.timeout_ms = target->timeout_ms;
	rpc->call.grace_ms = target->grace_ms;
	rpc->call.reply_max = RCHUNK_REPLY_HEADER + RCHUNK_DEFAULT_RESULTS;

	rchunk_xdr_put_u32(rpc, be32_to_cpu(rchunk_conn_next_xid(conn)));
	rchunk_xdr_put_u32(rpc, RCHUNK_RPC_CALL);
	rchunk_xdr_put_u32(rpc, RCHUNK_ONC_VERSION);
	rchunk_xdr_put_u32(rpc, target->program);
	rchunk_xdr_put_u32(rpc, target->version);
	rchunk_xdr_put_u32(rpc, procedure);
	rchunk_xdr_put_u32(rpc, cred->flavor);
	rchunk_xdr_put_opaque(rpc, cred->body, cred->len);
	rchunk_xdr_put_u32(rpc, RCHUNK_AUTH_NONE);
	rchunk_xdr_put_u32(rpc, 0);
	return rpc;
}
EXPORT_SYMBOL_GPL(rchunk_rpc_begin);

/* Fails the exchange unless it is a client's and unsent. Returns false after any error. */
static bool rchunk_rpc_require_unsent(struct rchunk_rpc *rpc)
{
	if (rpc->request || rpc->sealed)
		rchunk_rpc_fail(rpc, -EINVAL);
	return !rpc->error;
}

void rchunk_rpc_expect(struct rchunk_rpc *rpc, u32 len)
{
	if (rchunk_rpc_require_unsent(rpc) &&
	    check_add_overflow(max(len, RCHUNK_LEAST_RESULTS), (u32)RCHUNK_REPLY_HEADER,
			       &rpc->call.reply_max))
		rchunk_rpc_fail(rpc, -EMSGSIZE);
}
EXPORT_SYMBOL_GPL(rchunk_rpc_expect);

void rchunk_rpc_expect_payload(struct rchunk_rpc *rpc, struct rchunk_buf buf)
{
	if (rpc->call.nr_results == RCHUNK_MAX_CHUNKS)
		rchunk_rpc_fail(rpc, -EINVAL);
	if (rchunk_rpc_require_unsent(rpc))
		rpc->results[rpc->call.nr_results++] = (struct rchunk_result){ .buf = buf };
}
EXPORT_SYMBOL_GPL(rchunk_rpc_expect_payload);

void rchunk_rpc_set_repeatable(struct rchunk_rpc *rpc)
{
	if (rchunk_rpc_require_unsent(rpc))
		rpc->call.flags |= RCHUNK_CALL_REPEATABLE;
}
EXPORT_SYMBOL_GPL(rchunk_rpc_set_repeatable);

static int rchunk_accept_error(u32 stat)
{
	switch (stat) {
	case RCHUNK_SUCCESS:
		return 0;
	case RCHUNK_PROG_UNAVAIL:
		return -EPFNOSUPPORT;
	case RCHUNK_PROG_MISMATCH:
		return -ENOPROTOOPT;
	case RCHUNK_PROC_UNAVAIL:
		return -EOPNOTSUPP;
	case RCHUNK_GARBAGE_ARGS:
		return -EBADR;
	case RCHUNK_SYSTEM_ERR:
		return -EREMOTEIO;
	default:
		return -EBADMSG;
	}
}

static int rchunk_reject_error(u32 stat)
{
	if (stat == RCHUNK_RPC_MISMATCH)
		return -EPROTOTYPE;
	return stat == RCHUNK_AUTH_ERROR ? -EACCES : -EBADMSG;
}

static int rchunk_get_reply_header(struct rchunk_rpc *rpc)
{
	u32 len;

	/* The transport could not look inside a Reply chunk. */
	if (rchunk_xdr_get_u32(rpc) != be32_to_cpup(rpc->out->data) ||
	    rchunk_xdr_get_u32(rpc) != RCHUNK_RPC_REPLY)
		return -EBADMSG;

	switch (rchunk_xdr_get_u32(rpc)) {
	case RCHUNK_MSG_ACCEPTED:
		rchunk_xdr_get_u32(rpc);
		rchunk_xdr_get_opaque(rpc, RCHUNK_MAX_AUTH, &len);
		return rchunk_accept_error(rchunk_xdr_get_u32(rpc));
	case RCHUNK_MSG_DENIED:
		return rchunk_reject_error(rchunk_xdr_get_u32(rpc));
	default:
		return -EBADMSG;
	}
}

int rchunk_rpc_call(struct rchunk_rpc *rpc)
{
	if (!rchunk_rpc_require_unsent(rpc))
		return rpc->error;

	rpc->call.args = rchunk_rpc_seal(rpc);
	if (rchunk_rpc_fail(rpc, rchunk_call_sync(rpc->conn, &rpc->call)))
		return rpc->error;

	rpc->in = rpc->call.reply;
	rpc->in_len = rpc->call.reply_len;
	return rchunk_rpc_fail(rpc, rchunk_get_reply_header(rpc));
}
EXPORT_SYMBOL_GPL(rchunk_rpc_call);

u32 rchunk_rpc_form(const struct rchunk_rpc *rpc)
{
	return rpc->call.form;
}
EXPORT_SYMBOL_GPL(rchunk_rpc_form);

bool rchunk_rpc_sent(const struct rchunk_rpc *rpc)
{
	return rpc->call.sent;
}
EXPORT_SYMBOL_GPL(rchunk_rpc_sent);

int rchunk_rpc_end(struct rchunk_rpc *rpc)
{
	int error = rpc->error;

	/* A handler's exchange is the server's to end. */
	if (rpc->request)
		return rchunk_rpc_fail(rpc, -EINVAL);

	rchunk_call_release(&rpc->call);
	rchunk_rpc_free(rpc);
	return error;
}
EXPORT_SYMBOL_GPL(rchunk_rpc_end);
