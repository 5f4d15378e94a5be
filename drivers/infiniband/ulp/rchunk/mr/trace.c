// SPDX-License-Identifier: GPL-2.0-only
/* The one definition of the memory layer's tracepoints. */

#define CREATE_TRACE_POINTS
#include "mr/trace.h"
