#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# However a connection ends, each call completes once and its memory is left alone.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# ended_by ENDING CASE [OPTION...]
ended_by()
{
	if [[ $1 != device ]]; then
		consumer "${@:2}" "end=$1"
		return
	fi

	consumer "${@:2}" end=device || return
	delete_device || fail "cannot delete the device"
	resume
	add_device
}

declare -A how=(
	[close]="close" [disconnect]="disconnect" [server]="the server's disconnect"
	[reset]="a reset" [unlisten]="unlisten" [device]="rdma link delete"
)

has own_device && device=device || device=''

for end in close disconnect server reset unlisten $device; do
	add_test "${how[$end]} with calls sent and queued" ended_by "$end" calls_in_flight \
		credits=4 args=9001 results=9001
	add_test "${how[$end]} under load" ended_by "$end" interrupted_load depth=32 calls=48 max=32K
	add_test "${how[$end]} under load, atomic callbacks" ended_by "$end" interrupted_load \
		depth=32 calls=48 chained=1 atomic=1 service=fetch fetch_bytes=32K
done

if_it_has own_device add_test "rdma link delete under load, with a shared receive queue" \
	ended_by device interrupted_load depth=32 calls=48 max=32K shared_receives=64

for end in close $device; do
	add_test "${how[$end]} with inline calls in flight" ended_by "$end" calls_in_flight \
		credits=4 atomic=1
	add_test "${how[$end]} under load, simple API" ended_by "$end" interrupted_load \
		depth=8 threads=8 calls=16 client=simple service=simple
	add_test "${how[$end]} with work waiting for MRs and the send queue" ended_by "$end" \
		interrupted_load depth=16 calls=16 max=64K max_mrs=4 send_queue_size=8
	add_test "${how[$end]} with fetches waiting" ended_by "$end" waiting_fetches \
		service=fetch args=40K fetch_bytes=64K
	add_test "an inline reply and request outlive ${how[$end]}" ended_by "$end" outliving \
		args=1001 results=1001
	add_test "a Long Reply and a fetched request outlive ${how[$end]}" ended_by "$end" outliving \
		service=fetch call_filler=20000 reply_filler=20000
done

add_case "stopping a server waits for its handlers" stop_with_handlers service=simple \
	args=9001 results=9001

run_tests
