/* SPDX-License-Identifier: GPL-2.0-only */
/* The peer of an rpc_xprt, and the strings in which sunrpc shows it. */
#ifndef _RCHUNK_SUNRPC_ADDRESS_H
#define _RCHUNK_SUNRPC_ADDRESS_H

#include <linux/inet.h>
#include <linux/slab.h>
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/xprt.h>

#include "compat/hex.h"

struct rchunk_peer_strings {
	char hex_addr[2 * sizeof(struct in6_addr) + 1];
	char port[sizeof("65535")];
	char hex_port[sizeof("ffff")];
};

static inline void rchunk_peer_set_port(struct rpc_xprt *xprt, struct rchunk_peer_strings *strings,
					u16 port)
{
	rpc_set_port((struct sockaddr *)&xprt->addr, port);
	snprintf(strings->port, sizeof(strings->port), "%u", port);
	snprintf(strings->hex_port, sizeof(strings->hex_port), "%4x", port);
}

static inline int rchunk_peer_init(struct rpc_xprt *xprt, struct rchunk_peer_strings *strings,
				   const struct xprt_create *args)
{
	const struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)&xprt->addr;
	const struct sockaddr_in *in = (struct sockaddr_in *)&xprt->addr;
	const char **shown = xprt->address_strings;
	char addr[INET6_ADDRSTRLEN + IPV6_SCOPE_ID_LEN];

	if (args->addrlen > sizeof(xprt->addr))
		return -EINVAL;
	memcpy(&xprt->addr, args->dstaddr, args->addrlen);
	xprt->addrlen = args->addrlen;

	if (xprt->addr.ss_family == AF_INET) {
		shown[RPC_DISPLAY_NETID] = RPCBIND_NETID_RDMA;
		bin2hex(strings->hex_addr, &in->sin_addr, sizeof(in->sin_addr));
	} else if (xprt->addr.ss_family == AF_INET6) {
		shown[RPC_DISPLAY_NETID] = RPCBIND_NETID_RDMA6;
		bin2hex(strings->hex_addr, &in6->sin6_addr, sizeof(in6->sin6_addr));
	} else {
		return -EAFNOSUPPORT;
	}
	rchunk_peer_set_port(xprt, strings, rpc_get_port(args->dstaddr));
	shown[RPC_DISPLAY_PROTO] = "rdma";
	shown[RPC_DISPLAY_HEX_ADDR] = strings->hex_addr;
	shown[RPC_DISPLAY_PORT] = strings->port;
	shown[RPC_DISPLAY_HEX_PORT] = strings->hex_port;

	/* sunrpc frees and replaces this one when an administrator changes the address. */
	if (!rpc_ntop(args->dstaddr, addr, sizeof(addr)))
		return -EAFNOSUPPORT;
	shown[RPC_DISPLAY_ADDR] = kstrdup(addr, GFP_KERNEL);
	return shown[RPC_DISPLAY_ADDR] ? 0 : -ENOMEM;
}

/* Harmless after rchunk_peer_init() has failed. */
static inline void rchunk_peer_destroy(struct rpc_xprt *xprt)
{
	kfree(xprt->address_strings[RPC_DISPLAY_ADDR]);
}

#endif /* _RCHUNK_SUNRPC_ADDRESS_H */
