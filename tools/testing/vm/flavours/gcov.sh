# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The i386 kernel, with rchunk's lines counted.

# shellcheck source=tools/testing/vm/flavours/i386.sh
. "$VM/flavours/i386.sh"
MODULE_FLAGS+=(GCOV_PROFILE=y)
