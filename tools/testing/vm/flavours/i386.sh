# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # lib/kernel.sh reads the variables
#
# A small 32-bit kernel, on which an iova does not fit in an unsigned long. It has
# no sanitizers, which also makes it the quick place to run rchunk's test build.

SERIES=6.12
MODULE_FLAGS=(CONFIG_RCHUNK_DEBUG=y)
GUEST_ARCH=i386

kernel_dir()
{
	custom_kernel i386 "$VM"/config/{base,i386}.config
}
