# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154 # the client has the variables
#
# A mount through lost connections, calls that are given up, and a shortage of memory.

# shellcheck source=tools/testing/pair/loss.bash
. /src/tools/testing/pair/loss.bash

cut_cable()
{
	orphaned=1
	lose 100
}

mend_cable()
{
	lose 0
}

# Write and read round after round, and count them in /tmp/rounds, until /tmp/stop appears.
keep_writing()
{
	local round

	for ((round = 1; ; round++)); do
		workload make buffered "/mnt/$dir.buffered$round" &&
			workload make direct "/mnt/$dir.direct$round" &&
			workload check direct "/mnt/$dir.buffered$round" || return
		echo $round >/tmp/rounds
		[[ ! -e /tmp/stop ]] || return 0
	done
}

has_reconnected()
{
	count_connects
	((sum > $1))
}

# outlives FAULT...: the fault must cost the connection, and nothing else.
outlives()
{
	local writer before round

	orphaned=1
	rm -f /tmp/rounds /tmp/stop
	keep_writing &
	writer=$!
	await test -e /tmp/rounds && count_connects && before=$sum && "$@" &&
		await has_reconnected "$before" || failed=1
	: >/tmp/stop
	wait $writer || fail "the writer failed" || return
	for ((round = $(</tmp/rounds); round > 0; round--)); do
		remote workload check buffered "$dir.buffered$round" &&
			remote workload check buffered "$dir.direct$round" || return
	done
}

restart_server()
{
	remote stop && remote start "$server"
}

has_lost_server()
{
	[[ $(rdma resource show qp) != *"type RC state RTS"* ]]
}

cut_until_noticed()
{
	cut_cable || return
	await has_lost_server
	mend_cable
}

has_exposed_memory()
{
	total pool/mrs_in_use
	((sum > 0))
}

# A READDIR offers a Reply chunk, and its process waits for the reply. With the
# directory's attributes in the cache, it is the first call that the listing makes.
start_doomed_listing()
{
	remote workload make listing "$dir" && (cd "/mnt/$dir" && test -r .) && cut_cable || return
	workload check listing "/mnt/$dir" 2>/tmp/complaint &
	lister=$!
	await has_exposed_memory
}

# The process has gone while the cable is still cut. What its call left behind must go too.
expect_recovery()
{
	mend_cable
	await stat -f /mnt &>/dev/null && await has_no_exposed_memory
}

has_no_exposed_memory()
{
	! has_exposed_memory
}

test_killed()
{
	start_doomed_listing && kill -KILL "$lister"
	wait "$lister" 2>/dev/null
	expect "the exit status" $? 137
	expect_recovery && inwards direct
}

test_soft()
{
	start_doomed_listing
	wait "$lister"
	expect "the complaint" "$(</tmp/complaint)" "workload: listing: Input/output error"
	expect_recovery
}

available_mib()
{
	awk '$1 == "MemAvailable:" { print int($2 / 1024) }' /proc/meminfo
}

reclaimed()
{
	awk '$1 ~ /^pgsteal_(kswapd|direct)$/ { sum += $2 } END { print sum }' /proc/vmstat
}

# The file is larger than the memory that is left, so its first pages must be
# written back and reclaimed before its last can be written.
test_pressure()
{
	local room=32 size=64 before

	before=$(reclaimed)
	mkdir -p /hog && mount -t tmpfs -o size=100% tmpfs /hog &&
		fallocate -l "$(($(available_mib) - room))MiB" /hog/memory &&
		yes "$dir-0123456789" | head -c ${size}M >"/mnt/$dir" && sync "/mnt/$dir" || failed=1
	umount /hog
	expect "the number of pages reclaimed" "$(reclaimed)" ">$before"
	remote "yes $dir-0123456789 | head -c ${size}M | cmp - $dir"
}

add_faults()
{
	local pair options

	for pair in ours/ours stock/ours ours/stock; do
		for options in vers=3,timeo=200 vers=4.2,timeo=200; do
			add_on $pair $options "outlives a restart" outlives restart_server
			add_on $pair $options "outlives a cut cable" outlives cut_until_noticed
			[[ $pair != ours/* ]] || add_on $pair $options \
				"outlives the client's device" outlives replace_device
			[[ $pair != */ours ]] || add_on $pair $options \
				"outlives the server's device" outlives remote replace_device
		done
	done
	add_on ours/ours vers=3,nocto,actimeo=600 "a kill with the cable cut" test_killed
	add_on ours/ours vers=3,nocto,actimeo=600,soft,timeo=100,retrans=1 \
		"a call times out with the cable cut" test_soft
	add_on ours/ours vers=4.2 "writeback under memory pressure" test_pressure
}
