# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # the scripts that source this read the variables
#
# Driving rchunk_bench.ko. Starting a process is slow under emulation, so builtins do
# most of the work.

set -eu

readonly CONTROL=/sys/kernel/debug/rchunk_bench
readonly MODULE=${RCHUNK_BENCH_MODULE:-${BASH_SOURCE[0]%/*}/module/rchunk_bench.ko}

# driver/cells.py has the same names.
declare -rA CONTENDERS=(
	[verbs]='contender=verbs more=1'
	[verbs-atomic]='contender=verbs more=1 atomic=1'
	[rchunk]='contender=rchunk'
	[rchunk-atomic]='contender=rchunk atomic=1'
	[rchunk-more]='contender=rchunk more=1'
	[sunrpc]='contender=sunrpc'
	[sunrpc-tuned]='contender=sunrpc threads=1 fitted=1'
	[nfs-stock]='contender=file path=/mnt/file'
	[nfs-rchunk]='contender=file path=/mnt/file'
	[nfs-mixed]='contender=file path=/mnt/file'
)

die()
{
	echo "bench: $*" >&2
	exit 1
}

load_module()
{
	[[ -e $CONTROL ]] || { modprobe -a rchunk sunrpc && insmod "$MODULE"; }
}

# tell COMMAND [OPTION...]: the lines that it printed are left in "output".
tell()
{
	echo "$*" >$CONTROL || die "failed: $*"
	mapfile -t output <$CONTROL
}

await()
{
	local tries

	for ((tries = 0; tries < 600; tries++)); do
		! "$@" || return 0
		sleep 0.1
	done
	die "gave up waiting for: $*"
}

is_unused()
{
	local users=0

	[[ ! -e /sys/module/$1 ]] || read -r users <"/sys/module/$1/refcnt"
	((users == 0))
}

# add_device PROVIDER LINK
add_device()
{
	modprobe "${1/rxe/rdma_rxe}"
	rdma link add bench0 type "$1" netdev "$2"
}
