/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_UTIL_H
#define RCHUNKSTAT_UTIL_H

#include <stdio.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

enum status {
	STATUS_IN_USE,
	STATUS_NOT_IN_USE,
	STATUS_TROUBLE,
};

/* As printf(), to a string that the caller frees. */
#define format(...) ({								\
	char *formatted;							\
	allocated(asprintf(&formatted, __VA_ARGS__) < 0 ? NULL : formatted);	\
})

void *allocated(void *memory);
void *grow(void *array, size_t count, size_t size);

#endif /* RCHUNKSTAT_UTIL_H */
