#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Giving a call up costs nobody else, in any form and however late the service gets to it.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

settle=1

# A call must have been sent before its time is up, also on a kernel that KASAN slows down.
[[ ${RCHUNK_KERNEL-} == debug ]] && TIMEOUT=timeout_ms=3000 || TIMEOUT=timeout_ms=500

for declined in 0 1; do
	how=("remote invalidation" "local invalidation")
	terms=(no_remote_invalidate="$declined" mixed="$declined")
	add_case "cancel each form, ${how[declined]}" abandon by=cancel atomic=$declined \
		"${terms[@]}"
	fetching=(consumer)
	((!declined)) || fetching=(fetching_mixed consumer)
	add_test "each form times out, ${how[declined]}" "${fetching[@]}" abandon by=timeout \
		"$TIMEOUT" service=fetch "${terms[@]}"
	add_case "kill a caller of each form, ${how[declined]}" abandon by=kill "${terms[@]}"
	add_test "simple API: each form times out, ${how[declined]}" "${fetching[@]}" abandon \
		by=timeout "$TIMEOUT" client=simple service=simple "${terms[@]}"
	add_test "simple API: kill a caller of each form, ${how[declined]}" "${fetching[@]}" \
		abandon by=kill client=simple service=simple "${terms[@]}"
done
add_case "each form is detached through an 8-entry send queue" abandon by=cancel send_queue_size=8
add_case "close with each form abandoned" abandon_and_end end=close
add_case "the server disconnects with each form abandoned" abandon_and_end end=server

if has local_inv; then
	race=(reported abandon_racing rounds=12)
	add_test "replies race with detaching" "${race[@]}" args=9001,9002 loaded=1 \
		no_remote_invalidate=1
	add_test "so do replies that invalidate a key" "${race[@]}" args=9001,9002 loaded=1
	add_test "so do Reads and Writes" "${race[@]}" args=9001 results=9002
	add_test "so do long messages" "${race[@]}" call_filler=9000 reply_filler=9000 \
		reply_bufs=1 service=fetch atomic=1
else
	add_case "without LOCAL_INV, the fence frees a call in the caller's memory" abandon_fences \
		client.reconnect=1 reconnect_ms=1
fi

add_case "abandoned calls that hold every credit make way for a new connection" \
	abandon_every_credit credits=2 client.stall_timeout_ms=2000 reconnect_ms=1 \
	client.reconnect=1

# By default a dead peer is given up after less than a minute of silence.
add_case "a minute with every handler blocked, and then the late replies" outlast service=simple \
	seconds=60

run_tests
