#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What rchunk does for one driver or another, as simnic poses as each and counts what it is given.

RCHUNK_PROVIDER=simnic
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly SIMNIC=/sys/kernel/debug/simnic/$DEVICE
settle=1

# add_as PROFILE NAME COMMAND...
add_as()
{
	add_test "$1: $2" as_profile "$1" "${@:3}"
}

# seen COUNTER=WANTED 'FACT=WANTED...' OPTION...: by the device, in 4 calls on a warm connection.
seen()
{
	local file=$SIMNIC/${1%%=*} before after wanted

	read -ra wanted <<<"$2"
	consumer costs warm=4 calls=4 pause=1 "${@:3}" && read -r before <"$file" && resume &&
		read -r after <"$file" && expect "${1%%=*}" $((after - before)) "${1#*=}" &&
		expect_facts "${wanted[@]}"
}

slow_firmware()
{
	consumer cold_pool && echo 1000 >"$SIMNIC/mr_delay_ms" && resume
	echo 0 >"$SIMNIC/mr_delay_ms"
}

add_as mlx5 "the longest send queue" consumer connect send_queue_size=8192
add_as mlx5 "replies that invalidate a key race with detaching" reported abandon_racing \
	rounds=48 args=9001,9002 loaded=1
if has merging_dma; then
	add_as mlx5 "a sink that an IOMMU has merged takes no MR" seen reads=4 \
		server.registrations=0 args=1M form=read
elif ! has bouncing_dma; then
	for atomic in 0 1; do
		add_as mlx5 "a sink above max_sgl_rd takes an MR and one Read (atomic=$atomic)" \
			seen reads=4 'server.registrations=4 server.allocations=0' args=1M \
			form=read atomic=$atomic
	done
	add_as mlx5 "a sink within it takes no MR" seen reads=4 server.registrations=0 args=12K \
		form=read
	add_as bnxt_re "a sink is scattered over 6 SGEs a Read" seen reads=12 \
		server.registrations=0 args=64K form=read
fi
has bouncing_dma && offset=0 || offset=7
add_as mlx5 "pages take ordinary MRs" seen gaps_registrations=0 client.registrations=8 \
	args=64K results=64K "offset=$offset" form=read,write
add_as mlx5 "only a list with gaps takes SG_GAPS" seen gaps_registrations=4 client.registrations=4 \
	results=64K buffers=sgl_gaps form=write
add_as mlx5 "a cold pool does not wait for slow firmware" slow_firmware
add_as mlx5 "short calls and replies go inline" seen inline_sends=8 '' form=inline
add_as mlx5 "a longer call does not" seen inline_sends=4 '' args=300 form=inline

add_as hns "replies that invalidate a key" consumer transfer form=write results=20001
add_as hns "a key that the peer leaves is revoked" with_facts client.replaced=4 costs calls=4 \
	args=20001 form=read no_remote_invalidate=1
add_as hns "so are keys under load, from atomic callbacks" consumer load depth=16 calls=64 \
	atomic=1 chained=1
add_as hns "a call that is given up is fenced" consumer abandon_fences client.reconnect=1 \
	reconnect_ms=1

add_as bnxt_re "nothing goes inline, where it would be lost" seen inline_sends=0 '' form=inline
add_as irdma "a short reply goes inline" seen 'inline_sends=>=4' '' form=inline
add_as irdma "connections get no shared queue" with_facts shares=0 shared_or_not shared_receives=64
add_as hfi1 "a Write from local MRs" consumer gather_write first=pages
add_as hfi1 "nothing goes inline" seen inline_sends=0 '' form=inline

run_tests
