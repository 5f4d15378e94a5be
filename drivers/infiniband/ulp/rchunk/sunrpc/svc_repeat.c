// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holding a call back while nfsd runs an earlier copy of it. nfsd would drop the repeat
 * or tell the client to try later, and the first copy's reply goes to a connection that
 * the client has left. Once that copy has finished, nfsd answers from its reply cache.
 *
 * rchunk does this for a client that has an identity. Any other is known only by its
 * address, as it is to that cache. The table has just the calls that nfsd has started,
 * so its chains do not grow with the clients' queues.
 */

#include <linux/hash.h>
#include <linux/sunrpc/addr.h>

#include "sunrpc/svc.h"

#define RCHUNK_SVC_RUNNING_BITS	10

static struct hlist_bl_head rchunk_svc_running[1 << RCHUNK_SVC_RUNNING_BITS];

static struct hlist_bl_head *rchunk_svc_chain(const struct rchunk_svc_rpc *rpc)
{
	return &rchunk_svc_running[hash_32(be32_to_cpu(rpc->request->xid),
					   RCHUNK_SVC_RUNNING_BITS)];
}

static bool rchunk_svc_same_call(const struct rchunk_svc_rpc *one,
				 const struct rchunk_svc_rpc *other)
{
	const struct svc_xprt *xprt = &one->client->xprt, *other_xprt = &other->client->xprt;

	return one->request->xid == other->request->xid &&
	       xprt->xpt_server == other_xprt->xpt_server &&
	       rpc_cmp_addr((const struct sockaddr *)&xprt->xpt_remote,
			    (const struct sockaddr *)&other_xprt->xpt_remote);
}

static struct rchunk_svc_rpc *rchunk_svc_find_running(struct hlist_bl_head *chain,
						      const struct rchunk_svc_rpc *rpc)
{
	struct rchunk_svc_rpc *running;
	struct hlist_bl_node *node;

	hlist_bl_for_each_entry(running, node, chain, running)
		if (rchunk_svc_same_call(running, rpc))
			return running;
	return NULL;
}

/*
 * Returns true if nfsd may start @rpc. If not, it returns to its queue later. A client
 * waits only for the last copy that it sent, so that one takes the place of any other.
 */
bool rchunk_svc_claim_xid(struct rchunk_svc_rpc *rpc)
{
	struct hlist_bl_head *chain = rchunk_svc_chain(rpc);
	struct rchunk_svc_rpc *first, *displaced = NULL;

	hlist_bl_lock(chain);
	first = rchunk_svc_find_running(chain, rpc);
	if (first) {
		svc_xprt_get(&rpc->client->xprt);
		displaced = first->repeat;
		first->repeat = rpc;
	} else {
		rpc->repeat = NULL;
		hlist_bl_add_head(&rpc->running, chain);
		rpc->claimed = true;
	}
	hlist_bl_unlock(chain);

	if (displaced) {
		struct svc_xprt *xprt = &displaced->client->xprt;

		rchunk_svc_drop(displaced);
		svc_xprt_put(xprt);
	}
	return !first;
}

/* nfsd has finished with @rpc, which has claimed its XID. */
void rchunk_svc_release_xid(struct rchunk_svc_rpc *rpc)
{
	struct hlist_bl_head *chain = rchunk_svc_chain(rpc);

	hlist_bl_lock(chain);
	hlist_bl_del(&rpc->running);
	hlist_bl_unlock(chain);

	if (rpc->repeat) {
		struct svc_xprt *xprt = &rpc->repeat->client->xprt;

		rchunk_svc_requeue(rpc->repeat);
		svc_xprt_put(xprt);
	}
}
