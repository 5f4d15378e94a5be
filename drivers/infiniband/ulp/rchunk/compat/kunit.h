/* SPDX-License-Identifier: GPL-2.0-only */
/* Checks that older releases of KUnit lack. */
#ifndef _RCHUNK_COMPAT_KUNIT_H
#define _RCHUNK_COMPAT_KUNIT_H

#include <kunit/test.h>
#include <linux/string.h>

#ifndef KUNIT_EXPECT_MEMEQ
#define KUNIT_EXPECT_MEMEQ(test, left, right, size) \
	KUNIT_EXPECT_EQ(test, memcmp(left, right, size), 0)
#endif

#endif /* _RCHUNK_COMPAT_KUNIT_H */
