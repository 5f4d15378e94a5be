/* SPDX-License-Identifier: GPL-2.0-only */
/* bin2hex() and hex2bin() have moved to a header of their own. */
#ifndef _RCHUNK_COMPAT_HEX_H
#define _RCHUNK_COMPAT_HEX_H

#if __has_include("linux/hex.h")
#include <linux/hex.h>
#else
#include <linux/kernel.h>
#endif

#endif /* _RCHUNK_COMPAT_HEX_H */
