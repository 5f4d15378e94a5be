#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What an operator sees: sysfs and tracepoints.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# Six calls with a Read and a Write chunk each, on four credits, after one that is done.
test_states()
{
	local client server killed=('send_wrs=28' 'send_completions=>0' pool/local_invalidations=7
		pool/replaced=0 'pool/mrs=>=8' 'pool/stand_ins=>0')

	has local_inv || killed=(send_wrs=21 pool/local_invalidations=0 pool/replaced=7)
	consumer observe args=20000 results=30000 credits=4 inline_size=4K calls=6 held=4 || return
	client=$SYSFS/connections/${fact[client]} server=$SYSFS/connections/${fact[server]}

	expect_files "$client" "device=${trait[device]}" state=connected error=0 \
		"peer=${fact[address]}" "local=$(<"$server/peer")" send_threshold=4096 \
		recv_threshold=4096 remote_invalidate=1 credits=4 calls_in_flight=4 calls_queued=2 \
		calls=5 'receive_bytes=>=16384' pool/mrs_in_use=8 'pool/regions=>=8' \
		pool/registered_bytes=200000 "pool/id=${fact[pool]}" 'pool/id=>0'
	expect_files "$server" state=connected "local=${fact[address]}" grant=4 requests_held=4 \
		requests_received=5 replies=1
	resume || return

	expect_files "$client" calls_in_flight=0 calls_queued=0 calls=7 calls_inline=0 \
		calls_read_chunk=7 calls_write_chunk=7 calls_long=0 calls_reply_chunk=0 \
		calls_failed=0 errors_received=0 refused=0 'send_posts=<=14' \
		"${killed[@]}" 'recv_wrs=>=7' 'recv_posts=>0' bounces=0 \
		drops_{short,version,header,unexpected}=0 pool/mrs_in_use=0 \
		'pool/mrs_peak=>=8' pool/regions=0 pool/registered_bytes=0 \
		'pool/registered_bytes_peak=>=200000' pool/registrations=14 \
		pool/remote_invalidations=7 'pool/allocations=>=8'
	expect_files "$server" requests_held=0 requests_received=7 replies=7 replies_long=0 \
		errors_sent=0 fetch_waits=0 calls=0 bytes_received=$((7 * 20100)) \
		bytes_sent=$((7 * 30036))
	expect_files "$client" bytes_sent=$((7 * 20100)) bytes_received=$((7 * 30036))
	resume
}

test_abandoned()
{
	local client

	consumer observe_abandoned || return
	client=$SYSFS/connections/${fact[client]}
	expect_files "$client" state=connected identified=1 calls_in_flight=2 calls_abandoned=2 \
		calls_detached=1 calls_failed=2 'credit_queries=>0' memory_waits=0 stalls=0
	resume || return
	expect_files "$client" calls_in_flight=0 calls_abandoned=0 calls_detached=1 \
		pool/mrs_in_use=0
	resume
}

# counted 'CLIENT_FILE=WANTED...' 'SERVER_FILE=WANTED...' OPTION...: after two calls.
counted()
{
	local client server

	read -ra client <<<"$1"
	read -ra server <<<"$2"
	consumer observe "${@:3}" && resume || return
	expect_files "$SYSFS/connections/${fact[client]}" "${client[@]}"
	expect_files "$SYSFS/connections/${fact[server]}" "${server[@]}"
	resume
}

test_listener()
{
	local found

	consumer observe service=fetch args=20000 calls=3 || return
	found=$SYSFS/listeners/${fact[listener]}

	# A message is its payload and 100 bytes, and takes 32 KiB.
	expect_files "$found" state=listening connections=1 accepted=1 refused=0 over_limit=0 \
		"address=${fact[address]}" last_error=0 fetch_bytes_used=$((3 * 32768))
	resume && expect_files "$found" fetch_bytes_used=0 && resume
}

# find_events NAME [FIELD=VALUE...]: set "found" to the indexes of those in the trace.
find_events()
{
	local index pair

	found=()
	for index in "${!trace[@]}"; do
		[[ ${trace[index]} == "$1 "* ]] || continue
		for pair in "${@:2}"; do
			[[ "${trace[index]} " == *" $pair "* ]] || continue 2
		done
		found+=("$index")
	done
}

# expect_event NAME [FIELD=VALUE...]: there is just one, and it follows the last one.
expect_event()
{
	local found

	find_events "$@"
	expect "the number of events '$*'" ${#found[@]} 1 || return
	expect "the place of '$*'" "${found[0]}" ">$place"
	place=${found[0]}
}

# The XID leads to the key, and the key to its registration and invalidation.
test_trace()
{
	local xid key iova found place=-1 offset=5

	! has bouncing_dma || offset=0
	traced consumer transfer "$1=20001" "form=$2" offset=$offset buffers=linear calls=1 "${@:3}" ||
		return
	xid=${fact[xid]} iova=${fact[xid]}0000000$offset
	find_events rchunk_call_segment "xid=$xid" "kind=$2" len=20001
	[[ ${found[0]-} && ${trace[found[0]]} =~ key=(0x[0-9a-f]+) ]] && key=${BASH_REMATCH[1]} &&
		expect_event rchunk_key_register "key=$key" "iova=$iova" len=20001 &&
		expect_event rchunk_call_segment "key=$key" "iova=$iova" &&
		expect_event rchunk_key_invalidate "key=$key" &&
		expect_event rchunk_call_done "xid=$xid" status=0 &&
		place=-1 && expect_event rchunk_call "xid=$xid" && return
	printf '# %s\n' "${trace[@]}"
	return 1
}

add_test "a connection's values, busy and idle" test_states
if_it_has local_inv add_test "calls that were given up are counted" test_abandoned
add_test "inline calls are counted" counted \
	'calls=2 calls_inline=2 calls_read_chunk=0 calls_write_chunk=0 pool/registrations=0' \
	'replies=2 replies_long=0' args=100
add_test "long messages are counted" counted \
	'calls_inline=0 calls_long=2 calls_reply_chunk=2 remote_invalidate=0' 'replies_long=2' \
	call_filler=20000 reply_filler=20000 no_remote_invalidate=1
has gaps || add_test "bounces are counted" counted bounces=2 bounces=0 args=90000 buffers=sgl_gaps
add_test "a listener's values" test_listener
add_test "tracepoints follow a Read chunk" test_trace args read
add_test "tracepoints follow a Write chunk" test_trace results write no_remote_invalidate=1

run_tests
