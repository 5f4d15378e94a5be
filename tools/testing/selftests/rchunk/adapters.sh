#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The limits of adapters that simnic cannot pose as, since they speak iWARP, and queues that
# are smaller than any adapter's. The provider is made to claim them.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

declare -rA LIMITS=(
	[cxgb4]='mr_pages=128 send_sges=17 recv_sges=4'
	[irdma1]='send_sges=3 recv_sges=3 srqs=0'
	[erdma]='mr_pages=512 send_sges=6 recv_sges=1 srqs=0'
	[tiny]='queue_wrs=5'
	[useless]='queue_wrs=1'
)

# within NAME COMMAND...: a new device undoes the limits.
within()
{
	local status=0

	# shellcheck disable=SC2086 # several options
	consumer narrow ${LIMITS[$1]} && "${@:2}" || status=1
	delete_device && add_device && return $status
}

add_data_tests()
{
	local with=(within "$1" consumer)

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

if has own_device && has iwarp; then
	for adapter in cxgb4 irdma1 erdma; do
		add_data_tests $adapter
	done
	add_test "1 MiB takes two of cxgb4's MRs" within cxgb4 \
		with_facts segments=2 iova_reached len=1M
fi

if has own_device; then
	add_test "without SRQs, a connection has a queue of its own" within erdma \
		with_facts shares=0 shared_or_not shared_receives=64
	add_test "queues of 5 entries carry calls" within tiny \
		consumer load depth=16 calls=48 gather=0
	add_test "in both directions" within tiny consumer call_back reverse_credits=8
	add_test "queues of 1 entry are refused" within useless \
		consumer bad_connect port=20166 error=EOPNOTSUPP
fi

run_tests
