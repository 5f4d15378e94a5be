// SPDX-License-Identifier: GPL-2.0-only
/* Does the unbound system workqueue have its new name? */

#include <linux/workqueue.h>

static typeof(system_dfl_wq) *probe __maybe_unused;
