/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SHIM_LINUX_BITOPS_H
#define _SHIM_LINUX_BITOPS_H

#define BIT(nr)	(1UL << (nr))

#endif /* _SHIM_LINUX_BITOPS_H */
