// SPDX-License-Identifier: GPL-2.0-only
/* Does sunrpc ask a transport whether each call came from a secure port? */

#include <linux/sunrpc/svc_xprt.h>

static_assert(sizeof_field(struct svc_xprt_ops, xpo_secure_port));
