#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A listener stops gracefully, and outlives changes to the network.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly OTHER_LINK=rchunk1 OTHER_DEVICE=rchunk_test1
readonly TWIN_INDEX=7166 TWIN_ADDR=198.51.100.9

drain()
{
	consumer drain "$@" || return
	expect_listener state=stopping accepted=2
	resume
}

is_waiting()
{
	(expect_listener state=waiting >/dev/null && [[ ! $failed ]])
}

# device_returns STATE OPTION...: the listener's state while the device is away.
device_returns()
{
	consumer listen_through "${@:2}" || return
	delete_device || fail "cannot delete the device"
	[[ $* != *idle=1* ]] || resume
	if [[ $1 == waiting ]]; then
		await is_waiting
	else
		expect_listener state=listening
	fi
	add_device && resume && expect_facts device=$DEVICE
}

# move_address ADDRESS/PREFIX FROM TO
move_address()
{
	ip address delete "$1" dev "$2" && ip address add "$1" dev "$3"
}

# address_moves ADDRESS/PREFIX: to a link that has another RDMA device.
address_moves()
{
	local status=0

	ip link add $OTHER_LINK mtu 9000 up type dummy &&
		rdma link add $OTHER_DEVICE type "$PROVIDER" netdev $OTHER_LINK || return
	consumer listen_through "addr=${1%/*}" && move_address "$1" "$LINK" $OTHER_LINK &&
		resume && expect_facts device=$OTHER_DEVICE || status=1
	rdma link delete $OTHER_DEVICE && ip link delete $OTHER_LINK &&
		ip address replace "$1" dev "$LINK" || status=1
	return $status
}

address_returns()
{
	consumer listen_through && move_address "$ADDR/24" "$LINK" "$LINK" &&
		resume && expect_facts device=$DEVICE
}

in_own_namespace()
{
	[[ ! /proc/$1/ns/net -ef /proc/self/ns/net ]]
}

namespace_has_gone()
{
	[[ ! -e /sys/class/net/rchunk_tie && ! -e /sys/class/infiniband/$OTHER_DEVICE ]]
}

# In Linux 6.12, both providers route in the initial namespace, so that gets a
# twin of the link. A veth pair shows when the other namespace has gone.
furnish_namespace()
{
	local twin="link add $OTHER_LINK index $TWIN_INDEX mtu 9000 up type dummy
		address add $TWIN_ADDR/24 dev $OTHER_LINK"

	ip -batch - <<<"$twin" &&
		ip link add rchunk_tie type veth peer name rchunk_tie netns "$1" &&
		nsenter -n -t "$1" ip -batch - <<<"$twin"$'\nlink set lo up' &&
		nsenter -n -t "$1" rdma link add $OTHER_DEVICE type "$PROVIDER" netdev $OTHER_LINK
}

# Its last process exits with a connection open. It goes when that closes, though
# the handles are still held.
namespace_exits()
{
	local pid status=0

	unshare -n sleep 3600 &
	pid=$!
	await in_own_namespace $pid && furnish_namespace $pid &&
		consumer hold_namespace net_pid=$pid addr=$TWIN_ADDR &&
		expect_facts device=$OTHER_DEVICE || status=1
	kill $pid
	wait $pid 2>/dev/null
	((status)) || { resume && await namespace_has_gone && resume; } || status=1
	ip link delete $OTHER_LINK
	return $status
}

add_test "a graceful stop finishes inline requests" drain args=101
add_test "and those with chunks" drain args=9001 results=200001 service=fetch atomic=1
add_test "and the simple service's handlers" drain args=9001 results=9001 service=simple
add_case "it ends when a request is put unanswered" drain_unanswered

if has own_device; then
	add_test "a listener outlives its device" device_returns waiting
	add_test "also with an idle connection and a shared queue" device_returns waiting idle=1 \
		shared_receives=16
	add_test "a wildcard listener outlives a device" device_returns listening listen=0.0.0.0
	add_test "a listener outlives its address" address_returns
	add_test "it follows an IPv4 address to another device" address_moves "$ADDR/24"
	add_test "it follows an IPv6 address to another device" address_moves "$ADDR6/64"
	add_test "a namespace loses its last process with a connection open" namespace_exits
fi

run_tests
