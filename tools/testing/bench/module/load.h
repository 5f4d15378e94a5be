/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BENCH_LOAD_H
#define BENCH_LOAD_H

#include "contender.h"

/*
 * What a run finds out, besides times. @begin and @end enclose the run, and @resume
 * and @pause each batch. @print adds to the line of an operation. All are optional.
 */
struct bench_meter {
	const char *name;
	bool latencies;
	int (*begin)(void);
	void (*resume)(enum bench_op op);
	void (*pause)(void);
	void (*print)(enum bench_op op);
	void (*end)(void);
};

struct bench_run {
	const struct bench_meter *meter;
	u32 ops;		/* a bit for each enum bench_op to measure */
	u32 warm;		/* calls of each before that */
	u32 calls;		/* in a batch */
	u32 batches;
	u32 unchecked;		/* the device does not move payloads */
};

extern const char *const bench_op_names[BENCH_NR_OPS];
extern const struct bench_meter bench_profile;

/* For sort(), of u64s. */
int bench_by_value(const void *a, const void *b);

struct bench_load *bench_load_create(const struct bench_setup *setup);
void bench_load_destroy(struct bench_load *load);
int bench_load_run(struct bench_load *load, const struct bench_run *run);

#endif
