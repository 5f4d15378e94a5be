// SPDX-License-Identifier: GPL-2.0-only
/* Allocation that does not fail. */

#include <err.h>
#include <stdlib.h>

#include "util.h"

void *allocated(void *memory)
{
	if (!memory)
		errx(STATUS_TROUBLE, "out of memory");
	return memory;
}

/* Make room for one more entry in an array of @count. The room doubles at each power of two. */
void *grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	return allocated(reallocarray(array, count ? 2 * count : 1, size));
}
