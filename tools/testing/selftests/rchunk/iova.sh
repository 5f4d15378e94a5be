#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A peer reaches memory at any 64-bit iova, which it works out for itself.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# in_segments COUNT OPTION...: a bounce buffer can make more.
in_segments()
{
	local count=$1

	! has bouncing_dma || count=">=$1"
	with_facts "segments=$count" iova_reached "${@:2}"
}

add_case "iova 0" iova_reached iova=0
add_case "the default iova is the in-page offset" iova_reached offset=4001
add_case "across 2^32" iova_reached iova=0xfffff000 offset=1
add_case "an exact iova with both halves set" iova_reached mode=exact \
	iova=0x123456789abcdef0 offset=0xef0
add_case "across 2^63" iova_reached iova=0x7fffffffffffe000 offset=4095
add_case "at 2^63" iova_reached iova=0x8000000000000000
add_case "the highest range" iova_reached iova=0xffffffffffffe000 offset=1 len=8190
add_test "several MRs, across 2^32" in_segments 3 iova=0xffffd000 offset=5 mr_pages=2
add_test "a list with gaps, across 2^63" in_segments 6 \
	iova=0x7fffffffffffd000 offset=5 buffers=sgl_gaps
add_test "the DMA address" in_segments 1 mode=dma offset=4001
add_test "the DMA address of each MR" in_segments 3 mode=dma offset=7 mr_pages=2

for op in read write; do
	add_case "no $op at the lower half alone" key_wrong_address op=$op \
		iova=0x1234567800000000 flip=0x12345678
	add_case "no $op with bit 32 added" key_wrong_address op=$op iova=0 flip=1
	add_case "no $op with bit 63 changed" key_wrong_address op=$op \
		iova=0x500000000 flip=0x80000000
done

add_case "a range that reaches 2^64 is refused" iova_refused wraps=1 \
	iova=0xffffffffffffe000 offset=1 len=8191
add_case "a range that wraps is refused" iova_refused wraps=1 iova=0xfffffffffffff000
add_case "a later MR that wraps is refused" iova_refused wraps=1 \
	iova=0xffffffffffffe000 buffers=sgl_gaps
add_case "a wrong in-page offset is refused" iova_refused mode=exact iova=0x100000008 offset=9
add_case "an unaligned base is refused" iova_refused iova=0x100000009 offset=9

run_tests
