// SPDX-License-Identifier: GPL-2.0-only
/* Does the kernel allocate shrinkers? */

#include <linux/shrinker.h>

static typeof(shrinker_alloc) *probe __maybe_unused;
