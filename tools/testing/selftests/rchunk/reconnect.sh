#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Reconnecting, and repeating the calls that allow it.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly ON=(client.reconnect=1 reconnect_ms=1 reconnect_max_ms=50)
settle=1

across_removal()
{
	consumer "$@" end=device || return
	delete_device || fail "cannot delete the device"
	add_device && resume
}

while_down()
{
	consumer while_down "${ON[@]}" "$@" || return
	expect_files "$SYSFS/connections/${fact[client]}" state=reconnecting calls_queued=2 \
		calls_in_flight=0 reconnects=0
	resume
}

add_case "only repeatable calls are sent again" repeat "${ON[@]}" credits=4 end=server \
	args=9001 results=9001 form=read,write
add_case "the same inline, with atomic callbacks" repeat "${ON[@]}" credits=4 end=server \
	atomic=1 form=inline
add_case "the same after a reset" repeat "${ON[@]}" credits=4 end=reset results=9001 form=write
add_case "a smaller threshold turns inline calls into chunks" repeat "${ON[@]}" credits=4 \
	end=unlisten new_inline_size=1K args=3001 results=3001 form=read,write
add_case "a larger threshold turns long messages inline" repeat "${ON[@]}" credits=4 \
	end=unlisten server.inline_size=1K new_inline_size=8K call_filler=3000 reply_filler=3000 \
	form=inline
if_it_has own_device add_test "service resumes when the device returns" across_removal repeat \
	"${ON[@]}" credits=4 args=9001 results=9001 form=read,write
add_test "with no service, calls wait, expire, are cancelled and are closed" while_down args=9001
add_case "the wait doubles up to its limit" back_off client.reconnect=1 reconnect_ms=8 \
	reconnect_max_ms=200 client=simple
add_case "a call that keeps breaking the connection fails alone" poisoned "${ON[@]}" credits=4
add_case "also when a probe opens each window" poisoned "${ON[@]}" client.credits=4 \
	client.probe_ms=3600000
add_case "max_transmissions is its limit" poisoned "${ON[@]}" \
	credits=4 max_transmissions=2 results=9001
add_case "an abandoned call is not repeated" abandoned_neighbour "${ON[@]}" results=9001
add_case "$(scaled 100) disconnects under 128 calls" storm "${ON[@]}" "rounds=$(scaled 100)" \
	max_transmissions=1000

run_tests
