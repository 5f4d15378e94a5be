#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# rchunk on simnic, as it poses as one adapter after another. The guest's RCHUNK_DMA decides how
# memory is mapped. What does not depend on that runs only with direct DMA.

RCHUNK_PROVIDER=simnic
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

settle=1

# add_as PROFILE NAME COMMAND...
add_as()
{
	add_test "$1: $2" as_profile "$1" "${@:3}"
}

add_data()
{
	add_as "$1" "calls of every form" consumer load depth=8 calls=48
	add_as "$1" "long chunks with gaps" consumer sizes lengths=20001,300002 offsets=0,4095 \
		buffers=sgl_gaps server.buffers=bvec server.offset=5003
}

add_habits()
{
	add_as mlx5 "the longest send queue" consumer connect send_queue_size=8192
	add_as mlx5 "replies that invalidate a key race with detaching" reported abandon_racing \
		rounds=48 args=9001,9002 loaded=1
	add_as hns "replies that invalidate a key" consumer transfer form=write results=20001
	add_as irdma "connections get no shared queue" with_facts shares=0 shared_or_not \
		shared_receives=64
	add_data irdma
	add_as hfi1 "a Write from local MRs" consumer gather_write first=pages
	add_data hfi1
}

add_data mlx5
add_data bnxt_re
add_as bnxt_re "cancel each form" consumer abandon by=cancel
[[ ${RCHUNK_DMA:-direct} != direct ]] || add_habits

run_tests
