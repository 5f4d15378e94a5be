# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # lib/kernel.sh reads the variables
#
# A small kernel with the sanitizers, lockdep, kmemleak and fault injection.

SERIES=6.12
MODULE_FLAGS=(CONFIG_RCHUNK_DEBUG=y CONFIG_RCHUNK_KUNIT_TEST=m)

kernel_dir()
{
	custom_kernel debug "$VM"/config/{base,debug}.config
}
