/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_OPTIONS_H
#define RCHUNKSTAT_OPTIONS_H

#include <stdbool.h>

struct options {
	const char *sysfs;
	bool json;
	unsigned int lists;	/* bit N: show the table of list N */
	double interval;	/* seconds */
	long long count;	/* of reports; 0 for no end */
};

/* Exits on a mistake, and after --help or --version. */
void options_parse(struct options *options, int argc, char **argv);

#endif /* RCHUNKSTAT_OPTIONS_H */
