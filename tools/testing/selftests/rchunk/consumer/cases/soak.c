// SPDX-License-Identifier: GPL-2.0-only
#include "test.h"

const struct test_case soak_cases[] = {
	{}
};
