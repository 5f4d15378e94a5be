/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An object store in memory: the protocol that its client and server share.
 *
 *	PUT(uint64 key, opaque data<>) returns (uint32 crc)
 *	GET(uint64 key) returns (bool found, and if so opaque data<>)
 *
 * Both data items are payloads: rchunk may place them directly, and both ends
 * have to agree on that.
 */
#ifndef _STORE_H
#define _STORE_H

#include <linux/crc32.h>
#include <linux/inet.h>
#include <linux/sizes.h>
#include <net/net_namespace.h>

#define STORE_PROGRAM	0x20000001	/* from the range for private use */
#define STORE_VERSION	1
#define STORE_PORT	"20050"
#define STORE_MAX_LEN	SZ_1M

enum { STORE_PUT = 1, STORE_GET };

static inline int store_parse_address(const char *text, struct sockaddr_storage *addr)
{
	return text ? inet_pton_with_scope(&init_net, AF_UNSPEC, text, STORE_PORT, addr) : -EINVAL;
}

static inline u32 store_crc(const void *data, u32 len)
{
	return ~crc32_le(~0, data, len);
}

#endif /* _STORE_H */
