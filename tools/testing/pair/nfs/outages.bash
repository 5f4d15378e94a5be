# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154 # the client has the variables
#
# A client that lacks its adapter or memory, or that vanishes.

# A mount in a container has this option by default, on a kernel that knows it.
container_options()
{
	! grep -qa fatal_neterrors "$(modinfo -n nfs)" || echo ,fatal_neterrors=ENETDOWN:ENETUNREACH
}

take_device()
{
	delete_device || return
	read_kernel_log >/dev/null
	return 0
}

# return_device ID: after a failure to connect, which that process must outlast.
return_device()
{
	await has_logged 'no RDMA device'
	add_device
	wait "$1" || fail "the process did not wait for the device"
}

writes_to()
{
	[[ $(readlink "/proc/$1/fd/1") == "$2" ]]
}

# The file is open before the device goes. Any other process that had it open would wait too.
test_missing_device()
{
	local writer feed

	orphaned=1
	exec {feed}> >(exec dd of="/mnt/$dir" conv=fsync status=none)
	writer=$!
	await writes_to $writer "/mnt/$dir" && take_device || return
	echo "$dir" >&"$feed"
	exec {feed}>&-
	return_device $writer
	remote "[[ \$(<$dir) == $dir ]]"
}

test_late_device()
{
	unmount && serve_with ours && select_transport ours && take_device || return
	mount -t nfs -o "retry=2,vers=4.2,proto=rdma,port=$PORT" "$SERVER:/" /mnt &
	return_device $! && mounted=late
}

count_swapped_out()
{
	sum=$(awk '$1 == "pswpout" { print $2 }' /proc/vmstat)
}

has_swapped_out()
{
	count_swapped_out
	((sum > $1))
}

# test_swap [FAULT]: on rxe a process takes all the memory that there is. siw cannot send then,
# since its socket has no share in the reserves, so there the process only asks to be swapped.
test_swap()
{
	local reserve=/proc/sys/vm/min_free_kbytes pages=1024 usual swapper _

	[[ $PROVIDER != siw ]] || pages=0
	# Filling the memory is slow, so a short run does it only once.
	[[ $FULL || ! ${1-} ]] || pages=0
	remote "fallocate -l 96M $dir && chmod 600 $dir && mkswap -q $dir" || return
	for _ in 1 2; do
		swapon "/mnt/$dir" && swapoff "/mnt/$dir" || return
	done
	usual=$(<$reserve) && echo 32768 >$reserve && count_swapped_out &&
		swapon "/mnt/$dir" || return
	timeout -s KILL 300 strain swap 2 $pages &
	swapper=$!
	[[ ! ${1-} ]] || { await has_swapped_out "$sum" && "$1"; }
	wait $swapper || fail "the process that swaps failed"
	swapoff "/mnt/$dir"
	echo "$usual" >$reserve
	[[ ! ${1-} ]] || { stat -f /mnt >/dev/null && ((++connects)); }
	expect_same_connection
}

# At the server, which says nothing until it has lost the connection.
outlast_client()
{
	local start=$SECONDS

	lose 100
	await has_no_connections
	lose 0
	expect "the seconds until the connection closed" $((SECONDS - start)) '<=60'
}

# nfsd never closes the connection of a session by itself.
test_dead_client()
{
	orphaned=1
	remote outlast_client
}
