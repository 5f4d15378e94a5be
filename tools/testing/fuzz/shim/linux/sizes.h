/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SHIM_LINUX_SIZES_H
#define _SHIM_LINUX_SIZES_H

#define SZ_1K	1024
#define SZ_64K	(64 * SZ_1K)
#define SZ_64M	(SZ_64K * SZ_1K)

#endif /* _SHIM_LINUX_SIZES_H */
