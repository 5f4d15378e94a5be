/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_ERRORS_H
#define RCHUNKSTAT_ERRORS_H

/* @error is a negative errno, as sysfs has it. */
const char *error_name(const char *error);
const char *error_meaning(const char *error);

#endif /* RCHUNKSTAT_ERRORS_H */
