#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A listener's shared receive queue.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# With sanitizers under emulation, the full numbers would take many minutes. A 32-bit
# kernel has too little vmalloc space for the providers' queues, and swiotlb too little room.
if [[ ${RCHUNK_KERNEL:-stock} != stock ]] || has bouncing_dma; then
	conns=50 busy=1 rounds=32
else
	conns=500 busy=10 rounds=1000
fi

# A real adapter may finish every Send before a disconnect can cut it short.
cut_short()
{
	reported shared_cut_short shared_receives=24 inline_size=64K rounds=$rounds || return
	if_it_has own_device expect_facts 'cut=>0'
}

if ! has srq; then
	add_test "a connection gets a queue of its own" with_facts shares=0 shared_or_not \
		shared_receives=64
	run_tests
fi

add_test "a connection shares the queue" with_facts shares=1 shared_or_not shared_receives=64
add_case "every form of call" load depth=32 calls=128 shared_receives=64 gather=0
add_case "every form of call, simple service" load depth=16 calls=64 shared_receives=64 \
	service=simple client.inline_size=1K seed=2 gather=0
add_case "no connection is starved on a small queue" shared_crowded shared_receives=20 \
	conns=6 calls=20
add_case "a connection that finds the queue full has its own" shared_cut_short shared_receives=12
add_case "connections that leave give their room back" shared_deserted shared_receives=18
add_test "$conns connections hold at most a quarter of the memory" reported shared_memory \
	shared_receives=4096 conns=$conns busy=$busy calls=12
add_test "closing in mid-Send $rounds times loses no capacity" cut_short

run_tests
