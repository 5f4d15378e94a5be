// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: patching SECONDS
 *
 * Check that a CPU runs the code that another has written. Prints KTAP.
 *
 * The writer patches one byte of a function as Linux patches a static key: through a
 * mapping that lasts for one write, first to a passing value and then to the final one.
 * The runner calls the function all the while. Once it has been told of the final value
 * and has serialized, the architecture forbids it to see any other.
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE		4096
#define PASSING		0xff
#define FINAL(round)	((round) % PASSING)

/* This is "mov $0, %al; ret". The writer patches the operand. */
static const unsigned char function[] = { 0xb0, 0, 0xc3 };
typedef unsigned char (*function_t)(void);

/*
 * @written: the last round whose final value is in place
 * @checked: the last round that the runner has checked
 * @stale: the rounds in which the runner saw another value
 */
static struct {
	atomic_uint written;
	atomic_uint checked;
	atomic_uint stale;
} *rounds;

static void *map(int protection, int fd)
{
	void *page = mmap(NULL, PAGE, protection, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return page;
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

static void run(int fd)
{
	function_t call = map(PROT_READ | PROT_EXEC, fd);
	unsigned int round, value, registers[4];

	move_to(1);
	for (;;) {
		round = rounds->written;
		__cpuid(0, registers[0], registers[1], registers[2], registers[3]);
		value = call();
		if (round != rounds->checked) {
			rounds->stale += value != FINAL(round);
			rounds->checked = round;
		}
		__builtin_ia32_pause();
	}
}

static void patch(int fd, unsigned char value)
{
	unsigned char *code = map(PROT_READ | PROT_WRITE, fd);

	code[1] = value;
	munmap(code, PAGE);
}

static void write_for(int fd, int seconds)
{
	time_t end = time(NULL) + seconds;

	move_to(0);
	while (time(NULL) < end) {
		patch(fd, PASSING);
		patch(fd, FINAL(rounds->written + 1));
		rounds->written++;
		while (rounds->checked != rounds->written)
			__builtin_ia32_pause();
	}
}

int main(int argc, char **argv)
{
	int fd = memfd_create("code", 0);
	pid_t runner;

	if (argc != 2)
		errx(2, "usage: patching SECONDS");
	if (write(fd, function, sizeof(function)) != sizeof(function))
		err(1, "memfd");
	rounds = map(PROT_READ | PROT_WRITE, -1);
	runner = fork();
	if (runner < 0)
		err(1, "fork");
	if (!runner)
		run(fd);
	write_for(fd, atoi(argv[1]));
	kill(runner, SIGKILL);

	printf("KTAP version 1\n1..1\n# %u of %u rounds ran stale code\n", rounds->stale,
	       rounds->checked);
	printf("%s 1 a CPU runs the code that another has patched\n",
	       rounds->checked && !rounds->stale ? "ok" : "not ok");
	return 0;
}
