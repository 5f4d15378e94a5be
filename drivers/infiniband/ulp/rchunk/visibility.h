/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_VISIBILITY_H
#define _RCHUNK_VISIBILITY_H

#include <linux/export.h>

/* Not part of the API: exported only in a build that has the KUnit modules. */
#if IS_ENABLED(CONFIG_RCHUNK_KUNIT_TEST)
#define EXPORT_SYMBOL_FOR_TESTS(symbol)	EXPORT_SYMBOL_GPL(symbol)
#else
#define EXPORT_SYMBOL_FOR_TESTS(symbol)	static_assert(sizeof(typeof(symbol) *))
#endif

#endif /* _RCHUNK_VISIBILITY_H */
