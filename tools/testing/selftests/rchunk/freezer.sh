#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A process that waits in rchunk can be frozen, as it is before a machine suspends.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# Version 1 of the cgroup freezer uses the same mechanism as suspending. Version 2 does not.
set_up_program()
{
	local root

	root=$(mktemp -d) && at_exit rmdir "$root" || return
	mount -t cgroup -o freezer freezer "$root" ||
		skip_all "needs version 1 of the cgroup freezer"
	at_exit umount "$root"
	group=$root/rchunk_selftest
	mkdir "$group" && at_exit rmdir "$group"
}

is_frozen()
{
	local state

	read -r state <"$group/freezer.state" && [[ $state == FROZEN ]]
}

freeze_and_thaw()
{
	echo "$1" >"$group/tasks" && echo FROZEN >"$group/freezer.state" && await is_frozen ||
		failed=1
	echo THAWED >"$group/freezer.state"
}

# frozen CASE [OPTION...]: the shell's report of a killed waiter is left out.
frozen()
{
	local waiter

	consumer "$@" || return
	echo >$CONTROL/errand &
	waiter=$!
	{
		resume && freeze_and_thaw $waiter && resume
		wait $waiter || true
	} 2>/dev/null
}

add_test "a synchronous call" frozen frozen_call results=9001
add_test "a call of the simple API" frozen frozen_call client=simple service=simple
add_test "a killed caller in its grace" frozen frozen_call client=simple results=9001 kill=1 \
	grace_ms=3600000
add_test "waiting for the peer to quiesce" frozen frozen_quiesce
add_test "connecting" frozen frozen_connect connect_timeout_ms=600000

run_tests
