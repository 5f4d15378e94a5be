# SPDX-License-Identifier: GPL-2.0-only
#
# Outside a kernel tree, set KSELFTEST to the tools/testing/selftests of one, and
# KDIR to the build directory of the kernel that will run the tests.

KSELFTEST ?= ..

TEST_PROGS := $(filter-out lib.sh,$(sort $(wildcard *.sh)))
TEST_FILES := lib.sh debug_lib.bash
TEST_GEN_MODS_DIR := consumer

include $(KSELFTEST)/lib.mk
