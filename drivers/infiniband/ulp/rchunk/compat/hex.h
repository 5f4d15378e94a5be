/* SPDX-License-Identifier: GPL-2.0-only */
/* Some kernels declare bin2hex() and hex2bin() in a header of their own. */
#ifndef _RCHUNK_COMPAT_HEX_H
#define _RCHUNK_COMPAT_HEX_H

#include <linux/kernel.h>

/* Older releases of sparse lack this operator. */
#ifdef __has_include
#if __has_include("linux/hex.h")
#include <linux/hex.h>
#endif
#endif

#endif /* _RCHUNK_COMPAT_HEX_H */
