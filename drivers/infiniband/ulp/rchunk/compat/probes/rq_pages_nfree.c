// SPDX-License-Identifier: GPL-2.0-only
/* Must a transport say how many of a server thread's pages it took? */

#include <linux/sunrpc/svc.h>

static_assert(sizeof_field(struct svc_rqst, rq_pages_nfree));
