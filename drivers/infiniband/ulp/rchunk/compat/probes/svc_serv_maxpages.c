// SPDX-License-Identifier: GPL-2.0-only
/* Does the number of pages in an RPC depend on its service? */

#include <linux/sunrpc/svc.h>

static typeof(svc_serv_maxpages) *probe __maybe_unused;
