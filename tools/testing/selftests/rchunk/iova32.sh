#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What only a kernel with a 32-bit long and a 64-bit dma_addr_t can show.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=debug_lib.bash
. "$HERE/debug_lib.bash"

is_32_bit()
{
	[[ $(uname -m) == i?86 ]] || skip "needs an i386 kernel with PAE"
}

# high_bits BITS CASE [OPTION...]
high_bits()
{
	is_32_bit && with_parameter dma_high_bits="$1" consumer "${@:2}"
}

# The case must fail, and only because the device refused the peer's address.
is_refused()
{
	! echo "iova_reached addr=$ADDR $*" 2>/dev/null >$CONTROL/run ||
		fail "the test missed a truncated iova" || return
	mapfile -t log <$CONTROL/log
	[[ ${#log[@]} == 2 && ${log[1]} == *"the device refused the address"* ]] ||
		fail "it failed for another reason: ${log[*]}"
}

truncated()
{
	is_32_bit && with_parameter truncate_iova=1 "$@"
}

for bits in 1 0x80000000 0xfffffffe; do
	add_test "DMA addresses with $bits in the upper half" high_bits $bits \
		iova_reached mode=dma high_bits=$bits offset=4001 mr_pages=2
done
add_test "a chosen iova over high DMA addresses" high_bits 0xabcd \
	iova_reached iova=0x7fffffffffffe000 offset=1
add_test "local MRs over high DMA addresses" high_bits 0xabcd uneven local=sgl remote=bvec_gaps
add_test "calls over high DMA addresses" high_bits 0xabcd \
	sizes lengths=20001,300002 offsets=0,4095

add_test "a cast to unsigned long spares a low iova" truncated consumer iova_reached iova=0x7000
for iova in 0x100000000 0x8000000000000000 0xffffffffffff0000; do
	add_test "a cast to unsigned long is caught at $iova" truncated is_refused iova=$iova
done
add_test "a cast to unsigned long is caught in a DMA address" truncated \
	with_parameter dma_high_bits=1 is_refused mode=dma high_bits=1

run_tests
