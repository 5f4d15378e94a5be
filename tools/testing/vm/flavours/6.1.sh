# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # lib/ reads the variables
#
# Debian 12's default kernel, of the oldest series that rchunk supports.

SERIES=6.1
MODULE_FLAGS=(KCFLAGS=-Werror)
# The providers ask the crypto API for their checksums by name.
EXTRA_MODULES=(crc32_generic crc32c_generic libcrc32c)

# shellcheck source=tools/testing/vm/lib/binary.sh
. "$VM/lib/binary.sh"
