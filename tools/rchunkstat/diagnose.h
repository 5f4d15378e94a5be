/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_DIAGNOSE_H
#define RCHUNKSTAT_DIAGNOSE_H

#include "snapshot.h"

void diagnose(struct snapshot *snapshot);

#endif /* RCHUNKSTAT_DIAGNOSE_H */
