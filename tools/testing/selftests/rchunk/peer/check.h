/* SPDX-License-Identifier: GPL-2.0-only */
/* What a test of the scripted peer is written with. The first check to fail ends it. */
#ifndef PEER_CHECK_H
#define PEER_CHECK_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kselftest.h"

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

static inline u32 least(u32 a, u32 b)
{
	return a < b ? a : b;
}

enum test_flags {
	NOT_ON_IWARP	= 1 << 0,
	LINGERS		= 1 << 1,	/* rchunk frees something of it in the background */
};

struct test {
	const char *name;
	void (*run)(void);
	unsigned int flags;
};

/* Each table ends with an empty entry, and is named in main.c. */
extern const struct test abuse_tests[], credit_tests[], error_tests[], fault_tests[],
	header_tests[], identity_tests[], limit_tests[], long_tests[], malformed_tests[],
	memory_tests[], private_data_tests[], read_tests[], reply_tests[], reverse_tests[],
	slow_link_tests[], write_tests[];

bool run_test(const struct test *test);

#define fail(...)		fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define check(condition)	((condition) ? (void)0 : fail("untrue: %s", #condition))
#define check_eq(got, want)	check_equal(__FILE__, __LINE__, #got, got, want)
#define check_le(got, limit)	check_at_most(__FILE__, __LINE__, #got, got, limit)

/* For a function that returns 0, or else sets errno. */
#define check_call(call)	((call) ? fail("%s: %m", #call) : (void)0)

/* Say what the test is at, for the message if it fails. */
__printf(1, 2) void step(const char *format, ...);

/*
 * Keep the links going until a condition holds. The limit only turns a hang into a
 * message, and asserts nothing of speed.
 */
#define await(condition) ({						\
	struct patience patience_ = { .since = now_ms() };		\
									\
	while (!(condition))						\
		be_patient(__FILE__, __LINE__, #condition, &patience_);	\
})

u64 now_ms(void);

/* Memory that lasts until the test ends. */
void *allocate(size_t size);
void *allocate_zeroed(size_t size);

/* For the macros above */

struct patience {
	u64 since;
	unsigned int naps;
};

void be_patient(const char *file, int line, const char *text, struct patience *patience);
__printf(3, 4) __noreturn void fail_at(const char *file, int line, const char *format, ...);
void check_equal(const char *file, int line, const char *text, long long got, long long want);
void check_at_most(const char *file, int line, const char *text, long long got, long long limit);

#endif
