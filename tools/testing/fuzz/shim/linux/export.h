/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SHIM_LINUX_EXPORT_H
#define _SHIM_LINUX_EXPORT_H

/* No kernel option is set, so wire/ exports nothing and needs only static_assert(). */
#include <assert.h>

#endif /* _SHIM_LINUX_EXPORT_H */
