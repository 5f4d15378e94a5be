/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_PARAMS_H
#define _RCHUNK_RPC_PARAMS_H

#include <linux/sizes.h>
#include <rdma/rchunk.h>

#define RCHUNK_MAX_TIMEOUT_MS	(24 * 3600 * 1000)

int rchunk_params_resolve(struct rchunk_params *to, const struct rchunk_params *from,
			  const struct sockaddr *addr);

/* The extra KiB is for the RPC header and small arguments round a full payload. */
static inline u32 rchunk_max_message(const struct rchunk_params *params)
{
	return params->max_payload + SZ_1K;
}

#endif /* _RCHUNK_RPC_PARAMS_H */
