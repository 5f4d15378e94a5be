/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_UTIL_H
#define RCHUNKSTAT_UTIL_H

#include <stddef.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define __printf(fmt, args)	__attribute__((__format__(__printf__, fmt, args)))

enum status {
	STATUS_IN_USE,
	STATUS_NOT_IN_USE,
	STATUS_TROUBLE,
};

/* These two exit if memory runs out. */
__printf(1, 2) char *format(const char *fmt, ...);
void *grow(void *array, size_t count, size_t size);

#endif /* RCHUNKSTAT_UTIL_H */
