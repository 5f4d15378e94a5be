#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Data still arrives when a software provider is held to an adapter's limits, and
# when it sees memory only through the DMA API.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=debug_lib.bash
. "$HERE/debug_lib.bash"

# add_data_tests NAME=VALUE
add_data_tests()
{
	local with=(with_parameter "$1" consumer)

	add_test "$1: inline and chunked calls" "${with[@]}" sizes \
		lengths=0,1,4097,8191,8193,20001 offsets=0,4095 server.offset=4093
	add_test "$1: the simple API" "${with[@]}" sizes lengths=5,8193,50001 offsets=1 \
		client=simple service=simple buffers=vmalloc
	add_test "$1: lists with gaps" "${with[@]}" sizes lengths=50001,300002 offsets=9001 \
		buffers=sgl_gaps server.buffers=bvec_gaps
	add_test "$1: more than an MR holds" "${with[@]}" sizes lengths=2097153 offsets=1 \
		buffers=sgl server.buffers=bvec
	add_test "$1: uneven lists on a consumer's QP" "${with[@]}" uneven \
		local=sgl_gaps remote=pages
}

for shape in mlx5 mlx4 cxgb4 irdma1 erdma; do
	add_data_tests shape=$shape
done

# 1 MiB fits one MR of either provider, and two of cxgb4's.
add_test "a shape narrows the limits" with_parameter shape=cxgb4 \
	with_facts segments=2 iova_reached len=1M

add_test "without SRQs, a connection has a queue of its own" with_parameter shape=erdma \
	with_facts shares=0 shared_or_not shared_receives=64

add_test "queues of 5 entries carry calls" with_parameter shape=tiny \
	consumer load depth=16 calls=48 gather=0
add_test "in both directions" with_parameter shape=tiny consumer call_back reverse_credits=8
add_test "queues of 1 entry are refused" with_parameter shape=useless \
	consumer bad_connect port=20166 error=EOPNOTSUPP

add_data_tests shadow_dma=1
add_test "shadow_dma=1: a shared receive queue" with_parameter shadow_dma=1 \
	consumer load depth=8 calls=32 shared_receives=64 gather=0
add_test "shadow_dma=1: mixed lkeys" with_parameter shadow_dma=1 \
	consumer gather_scatter first=folio
add_test "shadow_dma=1: a region is used again between syncs" with_parameter shadow_dma=1 \
	consumer region_reused
add_test "shadow_dma=1: every length round the threshold" with_parameter shadow_dma=1 \
	consumer threshold inline_size=1K threshold=1K offset=4001

run_tests
