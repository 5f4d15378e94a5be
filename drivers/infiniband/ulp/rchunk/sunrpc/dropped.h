/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How rchunk_svc tells rchunk_xprt that nfsd has dropped a call without running it. Any other
 * client learns that from the connection's closing, which its other calls pay for.
 *
 * The reply is AUTH_REJECTEDVERF, which nfsd itself never sends. It is also near the truth,
 * since the usual cause is a sequence number that RPCSEC_GSS finds too old.
 */
#ifndef _RCHUNK_SUNRPC_DROPPED_H
#define _RCHUNK_SUNRPC_DROPPED_H

#include <linux/string.h>
#include <linux/sunrpc/msg_prot.h>
#include <linux/sunrpc/xdr.h>

struct rchunk_dropped_reply {
	__be32 words[5];
};

static inline struct rchunk_dropped_reply rchunk_dropped_reply(__be32 xid)
{
	return (struct rchunk_dropped_reply){ {
		xid, rpc_reply, cpu_to_be32(RPC_MSG_DENIED), rpc_auth_error,
		rpc_autherr_rejectedverf,
	} };
}

static inline bool rchunk_is_dropped_reply(const void *reply, u32 len, __be32 xid)
{
	struct rchunk_dropped_reply dropped = rchunk_dropped_reply(xid);

	return reply && len == sizeof(dropped) && !memcmp(reply, &dropped, len);
}

#endif /* _RCHUNK_SUNRPC_DROPPED_H */
