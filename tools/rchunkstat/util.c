// SPDX-License-Identifier: GPL-2.0-only
/* Allocation that does not fail. */

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util.h"

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		errx(STATUS_TROUBLE, "out of memory");
	va_end(args);
	return text;
}

/* Make room for one more entry in an array of @count. The room doubles at each power of two. */
void *grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	array = reallocarray(array, count ? 2 * count : 1, size);
	if (!array)
		errx(STATUS_TROUBLE, "out of memory");
	return array;
}
