// SPDX-License-Identifier: GPL-2.0-only
/* Does NFS's callback service sleep on a wait queue of its own? */

#include <linux/sunrpc/svc.h>

static_assert(sizeof_field(struct svc_serv, sv_cb_waitq));
