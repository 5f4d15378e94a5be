# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# For programs whose tests are the scripted peer's. Source it after lib.sh. One
# process runs them all, since loading the verbs libraries is slow under emulation.

readonly PEER=$HERE/rchunk_peer

# Show the peer's diagnostics, up to the line that it leaves in "verdict".
hear_peer()
{
	while read -r -u "$from_peer" verdict; do
		[[ ! $verdict =~ ^(ready|passed|passed,\ lingering|failed)$ ]] || return 0
		echo "# $verdict"
	done
	fail "the peer has exited"
}

# The peer ends when its input does.
stop_peer()
{
	exec {to_peer}>&-
	wait "$peer_pid"
}

start_peer()
{
	[[ -x $PEER ]] || skip_all "the scripted peer is not built"
	[[ -e /dev/infiniband/rdma_cm ]] || modprobe rdma_ucm || skip_all "needs rdma_ucm"

	coproc { exec "$PEER" "$suite" "$PROVIDER" "$ADDR" 2>&1; }
	peer_pid=$! from_peer=${COPROC[0]} to_peer=${COPROC[1]}
	at_exit stop_peer
	hear_peer && take_baseline
}

set_up_program()
{
	start_peer
}

# The case "scripted" offers the peer its puppet while it is paused.
run_peer_test()
{
	tell_consumer scripted && echo "$1" >&"$to_peer" && hear_peer && resume || return
	[[ $verdict != *lingering ]] || await at_baseline
	[[ $verdict == passed* ]]
}

# add_suite SUITE
add_suite()
{
	local name

	suite=$1
	[[ -x $PEER ]] || return 0
	while read -r name; do
		add_test "$name" run_peer_test "$name"
	done < <("$PEER" "$suite" "$PROVIDER")
}
