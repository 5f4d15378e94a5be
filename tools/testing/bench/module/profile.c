// SPDX-License-Identifier: GPL-2.0-only
/*
 * A flat profile of one CPU, from a timer that notes where it interrupted. Code that
 * runs with interrupts off is charged to the function that turns them on.
 */

#include <linux/hrtimer.h>
#include <linux/kallsyms.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include <asm/irq_regs.h>

#include "control.h"
#include "load.h"

#define PROFILE_SAMPLES		SZ_128K
/* The gap varies, so that it cannot keep step with the calls. */
#define PROFILE_MIN_GAP_NS	5000
#define PROFILE_MAX_GAP_NS	15000

static struct {
	struct hrtimer timer;
	enum bench_op op;
	u64 *addresses[BENCH_NR_OPS];
	u32 count[BENCH_NR_OPS];
} profile;

static ktime_t profile_gap(void)
{
	return get_random_u32_inclusive(PROFILE_MIN_GAP_NS, PROFILE_MAX_GAP_NS);
}

static enum hrtimer_restart profile_sample(struct hrtimer *timer)
{
	struct pt_regs *regs = get_irq_regs();
	u32 *count = &profile.count[profile.op];

	if (regs && !user_mode(regs) && !(is_idle_task(current) && !in_serving_softirq()))
		profile.addresses[profile.op][(*count)++] = instruction_pointer(regs);
	hrtimer_set_expires(timer, ktime_get() + profile_gap());
	return *count < PROFILE_SAMPLES ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static int profile_begin(void)
{
	u64 *all = kvcalloc(BENCH_NR_OPS * PROFILE_SAMPLES, sizeof(*all), GFP_KERNEL);
	int op;

	if (!all)
		return -ENOMEM;
	for (op = 0; op < BENCH_NR_OPS; op++) {
		profile.addresses[op] = all + op * PROFILE_SAMPLES;
		profile.count[op] = 0;
	}
	hrtimer_init(&profile.timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	profile.timer.function = profile_sample;
	return 0;
}

static void profile_resume(enum bench_op op)
{
	profile.op = op;
	if (profile.count[op] < PROFILE_SAMPLES)
		hrtimer_start(&profile.timer, profile_gap(), HRTIMER_MODE_REL_HARD);
}

static void profile_pause(void)
{
	hrtimer_cancel(&profile.timer);
}

/* Prints " @MODULE:FUNCTION=" for @address, and returns the address behind that function. */
static unsigned long profile_print_function(unsigned long address)
{
	char symbol[KSYM_SYMBOL_LEN], *rest = symbol, *name, *module;
	unsigned long offset, size;

	/* NAME+OFFSET/SIZE [MODULE] */
	sprint_symbol(symbol, address);
	name = strsep(&rest, "+");
	if (!rest || sscanf(rest, "%lx/%lx", &offset, &size) != 2) {
		bench_print(" @kernel:%s=", name);
		return address + 1;
	}
	strsep(&rest, "[");
	module = strsep(&rest, "]");
	bench_print(" @%s:%s=", module ?: "kernel", name);
	return max(address - offset + size, address + 1);
}

static void profile_print(enum bench_op op)
{
	u64 *next = profile.addresses[op], *end = next + profile.count[op];

	sort(next, end - next, sizeof(*next), bench_by_value, NULL);
	while (next < end) {
		u64 *first = next, limit = profile_print_function(*next);

		while (next < end && *next < limit)
			next++;
		bench_print("%td", next - first);
	}
}

static void profile_end(void)
{
	kvfree(profile.addresses[0]);
}

const struct bench_meter bench_profile = {
	.name = "profile",
	.begin = profile_begin,
	.resume = profile_resume,
	.pause = profile_pause,
	.print = profile_print,
	.end = profile_end,
};
