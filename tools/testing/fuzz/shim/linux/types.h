/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SHIM_LINUX_TYPES_H
#define _SHIM_LINUX_TYPES_H

#include_next <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

/* The public headers mention these, and wire/ does not use them. */
typedef u32 gfp_t;

struct list_head {
	struct list_head *next, *prev;
};

#define __must_check

#endif /* _SHIM_LINUX_TYPES_H */
