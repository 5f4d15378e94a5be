# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # common.bash sets "sum"
#
# The server's file system, and what tests ask of it.

readonly NFSD=/proc/fs/nfsd

# nfsd lowers the block size to the most that it can do.
export_files()
{
	modprobe nfsd && mount -t nfsd nfsd $NFSD && echo 4194304 >$NFSD/max_block_size &&
		echo 10 >$NFSD/nfsv4gracetime &&
		mkdir /export && mount -t tmpfs -o size=80% tmpfs /export &&
		echo '/export *(rw,no_root_squash,no_subtree_check,fsid=0)' >/etc/exports &&
		exportfs -a && start_daemons && rpc.mountd </dev/null >/dev/null
}

grace_is_over()
{
	[[ $(<$NFSD/v4_end_grace) == Y ]]
}

# An nfsd with no way to track its clients, as in Debian's 7.3 here, refuses to end it early.
end_grace()
{
	{ echo Y 2>/dev/null >$NFSD/v4_end_grace || await grace_is_over; } &&
		echo Y >/proc/fs/lockd/nlm_end_grace
}

# lock_status FILE WANTED
lock_status()
{
	local status=0

	workload lock <>"$1" || status=$?
	((status == $2))
}

is_delegated()
{
	grep -q "DELEG .*:$(stat -c %i "$1") " /proc/locks
}

note_calls()
{
	total calls
	noted=$sum
}

expect_more_calls()
{
	expect_totals "calls=>$noted"
}
