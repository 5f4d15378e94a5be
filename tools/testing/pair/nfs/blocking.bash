# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Making threads wait: one of nfsd's in the middle of a call, or any kernel threads while idle.

# shellcheck source=tools/testing/pair/loss.bash
. /src/tools/testing/pair/loss.bash

readonly FREEZER=/run/freezer/frozen LOOP=/run/loop

holders=()

# find_threads NAME: set "threads" to the ids of the processes with that name.
find_threads()
{
	read -ra threads <<<"$(pgrep -d ' ' -x "$1")"
}

is_frozen()
{
	local state

	read -r state <$FREEZER/freezer.state && [[ $state == FROZEN ]]
}

# freeze NAME
freeze()
{
	local thread

	if [[ ! -e $FREEZER ]]; then
		mkdir -p "${FREEZER%/*}" && mount -t cgroup -o freezer freezer "${FREEZER%/*}" &&
			mkdir $FREEZER || return
	fi
	find_threads "$1"
	((${#threads[@]})) || fail "there is no $1" || return
	for thread in "${threads[@]}"; do
		echo "$thread" >$FREEZER/tasks || return
	done
	echo FROZEN >$FREEZER/freezer.state && await is_frozen
}

thaw()
{
	echo THAWED >$FREEZER/freezer.state
}

# are_blocked COUNT ID...: at least that many of them are in an uninterruptible sleep.
are_blocked()
{
	local id status count=0

	for id in "${@:2}"; do
		read -r status <"/proc/$id/stat"
		[[ $status != *") D "* ]] || ((++count))
	done
	((count >= $1))
}

await_blocked_nfsd()
{
	find_threads nfsd
	await are_blocked "$1" "${threads[@]}"
}

# lose_locally PERCENT
lose_locally()
{
	tc qdisc replace dev lo root handle 1: netem loss "$1%"
}

# block PATH...: hold the inode locks of these files and directories until unblock. The guests
# have no disk to pause, so each holder waits for a page of a TCP mount over a dead loopback link.
block()
{
	local path holder bypass=/sys/module/nfs/parameters/localio_enabled

	modprobe nfsv3 && mkdir -p $LOOP && echo page >page || return
	[[ ! -e $bypass ]] || echo N >$bypass
	mount -i -t nfs -o vers=3,proto=tcp,nolock,noacl,addr=127.0.0.1 127.0.0.1:/export $LOOP ||
		return
	for path; do
		read -r _ < <(exec strain hold $LOOP/page "$path") || return
		holders+=($!)
	done
	lose_locally 100 && kill -USR1 "${holders[@]}" && await are_blocked $# "${holders[@]}" ||
		return
	# A listing shares its lock, but none can start while a writer waits.
	for path; do
		[[ -d $path ]] || continue
		mkdir "$path/writer" &>/dev/null &
		holder=$!
		await are_blocked 1 $holder || return
	done
}

unblock()
{
	kill -KILL "${holders[@]}"
	holders=()
}

clear_block()
{
	((${#holders[@]} == 0)) || unblock
	lose_locally 0 && await umount -icf $LOOP 2>/dev/null
}
