/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_JSON_H
#define RCHUNKSTAT_JSON_H

#include "snapshot.h"

void print_json(const struct snapshot *snapshot);

#endif /* RCHUNKSTAT_JSON_H */
