// SPDX-License-Identifier: GPL-2.0-only
/* Running one test: its checks, its waits and its memory. */
#include <execinfo.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "link.h"
#include "puppet.h"

#define PATIENCE_MS		120000
#define PATIENCE_AFTER_HANG_MS	10000

static jmp_buf test_end;
static char current_step[128];
static u64 patience_ms = PATIENCE_MS;

static u64 heap[8 << 20];
static size_t heap_used;

void step(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(current_step, sizeof(current_step), format, arguments);
	va_end(arguments);
}

/* Most checks are in shared steps, so list the callers too, for addr2line. */
void fail_at(const char *file, int line, const char *format, ...)
{
	va_list arguments;
	void *callers[8];

	printf("%s:%d: ", file, line);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\nat: %s\n", current_step);
	describe_links();
	backtrace_symbols_fd(callers, backtrace(callers, ARRAY_SIZE(callers)), STDOUT_FILENO);
	longjmp(test_end, 1);
}

void check_equal(const char *file, int line, const char *text, long long got, long long want)
{
	if (got != want)
		fail_at(file, line, "%s is %lld, not %lld", text, got, want);
}

void check_at_most(const char *file, int line, const char *text, long long got, long long limit)
{
	if (got > limit)
		fail_at(file, line, "%s is %lld, more than %lld", text, got, limit);
}

u64 now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

void be_patient(const char *file, int line, const char *text, struct patience *patience)
{
	if (now_ms() - patience->since > patience_ms) {
		patience_ms = PATIENCE_AFTER_HANG_MS;
		fail_at(file, line, "gave up waiting for %s", text);
	}
	if (!poll_links())
		usleep(least(200 * ++patience->naps, 5000));
}

void *allocate(size_t size)
{
	void *memory = (u8 *)heap + heap_used;

	check_le(size, sizeof(heap) - heap_used);
	heap_used += (size + 7) & ~7UL;
	return memory;
}

void *allocate_zeroed(size_t size)
{
	return memset(allocate(size), 0, size);
}

static bool passes(const struct test *test)
{
	if (setjmp(test_end))
		return false;
	test->run();
	return true;
}

/* The puppets go first, or one might reconnect. */
bool run_test(const struct test *test)
{
	bool passed;

	step("the start");
	passed = passes(test);
	close_puppets();
	close_links();
	heap_used = 0;
	return passed;
}
