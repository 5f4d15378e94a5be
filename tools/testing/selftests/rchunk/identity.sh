#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# No copy of a call runs late, and a consumer can wait until the peer has finished.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly ON=(client.reconnect=1 reconnect_ms=1 reconnect_max_ms=50)
readonly SIMPLE=(client=simple service=simple)
settle=1

held_in_sysfs()
{
	consumer copy_running "${ON[@]}" end=reset pause=1 || return
	expect_files "$SYSFS/connections/${fact[server]}" identified=1 repeats_held=1 \
		requests_unstarted=0
	resume
}

add_test "a repeat waits for a first copy that is running" held_in_sysfs
add_case "the same through the simple API" copy_running "${ON[@]}" "${SIMPLE[@]}" end=server
add_case "the same with atomic callbacks and a shared queue" copy_running "${ON[@]}" end=server \
	atomic=1 shared_receives=64
add_case "a repeat that waits is itself repeated" copy_running "${ON[@]}" end=reset losses=3
add_case "so is one through the simple API" copy_running "${ON[@]}" "${SIMPLE[@]}" end=reset \
	losses=3
add_case "a full listener lets a client in beside its own old connection" copy_running "${ON[@]}" \
	end=reset max_conns=1
add_case "a repeat waits for a copy that another listener took" copy_running "${ON[@]}" end=unlisten
add_case "a first copy behind a sleeping callback never starts" copy_queued "${ON[@]}" end=reset
add_case "nor does one behind a handler" copy_queued "${ON[@]}" "${SIMPLE[@]}" max_handlers=1 \
	end=reset
add_case "a service drops a copy whose connection has gone" copy_dropped "${ON[@]}" end=reset
add_case "a handle that replaces another carries on from it" successor
add_case "also at the simple service" successor service=simple

add_case "quiesce does not wait for calls that go on" quiesce_nothing
add_case "it waits for replies to calls given up before it" quiesce_given_up
add_case "it waits for a lost connection's requests" quiesce_lost "${ON[@]}"
add_case "and for handlers of three connections ago" quiesce_lost "${ON[@]}" service=simple losses=3
add_case "a reset does not end its wait for a call that was given up" quiesce_lost "${ON[@]}" \
	cancel=1
add_case "unless the service has put that request" quiesce_unanswered "${ON[@]}"
add_case "a fatal signal ends its wait, and so does closing" quiesce_interrupted
add_case "after a loss at a foreign peer it says that nobody can tell" quiesce_stranger "${ON[@]}"

run_tests
