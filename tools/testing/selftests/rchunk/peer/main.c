// SPDX-License-Identifier: GPL-2.0-only
/*
 * An RPC-over-RDMA peer that follows a script, written from the RFCs and sharing no
 * code with rchunk.
 *
 * Usage: rchunk_peer SUITE rxe|siw [ADDRESS]
 *
 * Without an address it lists the suite's tests. With one it says "ready", then
 * runs each test whose name it reads. After any diagnostics it says "passed",
 * "passed, lingering" or "failed".
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "link.h"

static const struct {
	const char *suite;
	const struct test *tests;
} tables[] = {
	{ "conformance", header_tests },
	{ "conformance", credit_tests },
	{ "conformance", read_tests },
	{ "conformance", write_tests },
	{ "conformance", long_tests },
	{ "conformance", error_tests },
	{ "conformance", memory_tests },
	{ "conformance", private_data_tests },
	{ "conformance", reverse_tests },
	{ "conformance", identity_tests },
	{ "faults", fault_tests },
	{ "hostile", malformed_tests },
	{ "hostile", limit_tests },
	{ "hostile", abuse_tests },
	{ "hostile", reply_tests },
	{ "slow_link", slow_link_tests },
};

static void list_tests(const char *suite)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (strcmp(tables[i].suite, suite))
			continue;
		for (const struct test *test = tables[i].tests; test->name; test++)
			if (!(on_iwarp && test->flags & NOT_ON_IWARP))
				puts(test->name);
	}
}

static const struct test *find_test(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct test *test = tables[i].tests; test->name; test++)
			if (!strcmp(test->name, name))
				return test;
	return NULL;
}

static void run_tests(void)
{
	char name[256];

	puts("ready");
	while (fgets(name, sizeof(name), stdin)) {
		const struct test *test;

		name[strcspn(name, "\n")] = '\0';
		test = find_test(name);
		if (!test || !run_test(test))
			puts("failed");
		else
			puts(test->flags & LINGERS ? "passed, lingering" : "passed");
	}
}

int main(int argc, char **argv)
{
	if (argc < 3 || argc > 4) {
		fprintf(stderr, "Usage: %s SUITE rxe|siw [ADDRESS]\n", argv[0]);
		return EXIT_FAILURE;
	}
	setlinebuf(stdout);
	on_iwarp = !strcmp(argv[2], "siw");

	if (argc == 3) {
		list_tests(argv[1]);
	} else if (open_device(argv[3])) {
		run_tests();
	} else {
		printf("no RDMA device can be opened at %s: %m\n", argv[3]);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
