// SPDX-License-Identifier: GPL-2.0-only
/* Does the unbound system workqueue have its new name? */

#include <linux/workqueue.h>

static_assert(sizeof(&system_dfl_wq));
