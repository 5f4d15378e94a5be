/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BENCH_CONTROL_H
#define BENCH_CONTROL_H

#include <linux/compiler.h>

/* Add to the output of the command that is running. */
__printf(1, 2) void bench_print(const char *format, ...);

#endif
