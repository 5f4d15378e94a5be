/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BENCH_COUNT_H
#define BENCH_COUNT_H

#include "load.h"

extern const struct bench_meter bench_count;

int bench_count_arm(char *provider);
int bench_count_transport(char *name);
void bench_count_disarm(void);

#endif
