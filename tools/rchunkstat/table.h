/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_TABLE_H
#define RCHUNKSTAT_TABLE_H

#include "snapshot.h"

/* @lists has bit N set to show the table of list N. */
void print_tables(const struct snapshot *snapshot, unsigned int lists);

#endif /* RCHUNKSTAT_TABLE_H */
