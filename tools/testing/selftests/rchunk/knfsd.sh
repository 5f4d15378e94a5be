#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The consumer is an NFSv3 client of Linux's own server, over Linux's own rpcrdma.ko.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly NFSD=/proc/fs/nfsd DOMAIN=rchunk_selftest PORT=20049 ENTRIES=200 SIZE=1148577

stop_rpcbind()
{
	kill "$1" && wait "$1"
}

# nfsd will not serve version 3 without it.
start_rpcbind()
{
	! rpcbind_answers || return 0
	rpcbind -f &>/dev/null &
	at_exit stop_rpcbind $!
	await rpcbind_answers
}

# Fill nfsd's caches as mountd would, and so leave the machine's exports alone.
export_to_self()
{
	local caches=/proc/net/rpc expiry=$((EPOCHSECONDS + 3600)) fsid=01010101
	local any_port=0x2 no_subtree_check=0x400 has_fsid=0x2000
	local flags=$((any_port | no_subtree_check | has_fsid))

	echo "nfsd $ADDR $expiry $DOMAIN" >$caches/auth.unix.ip/channel &&
		echo "$DOMAIN $export $expiry $flags 0 0 $((16#$fsid))" >$caches/nfsd.export/channel &&
		printf '%s\n' "$DOMAIN 1 \\x$fsid $expiry $export" >$caches/nfsd.fh/channel
}

make_files()
{
	local i copies=()

	mkdir "$export/listed" || return
	for ((i = 0; i < ENTRIES; i++)); do
		: >"$export/listed/$i"
	done
	for ((i = 0; i <= SIZE / 65537; i++)); do
		copies+=("$CONTROL/pattern")
	done
	cat "${copies[@]}" >"$export/pattern" && truncate -s $SIZE "$export/pattern"
}

set_up_program()
{
	type -P rpc.nfsd rpcbind rpcinfo >/dev/null ||
		skip_all "needs nfs-utils and rpcbind"
	modprobe -a nfsd rpcrdma || skip_all "needs nfsd and rpcrdma"
	[[ -e $NFSD/threads ]] || { mount -t nfsd nfsd $NFSD && at_exit umount $NFSD; }
	[[ $(<$NFSD/threads) == 0 ]] || skip_all "this machine's NFS server is in use"

	export=$(mktemp -d) && at_exit rmdir "$export" &&
		mount -t tmpfs tmpfs "$export" && at_exit umount --lazy "$export" && make_files &&
		echo 1048576 >$NFSD/max_block_size &&
		start_rpcbind && rpc.nfsd --host "$ADDR" --no-nfs-version 4 --rdma=$PORT 2 &&
		at_exit rpc.nfsd 0 && export_to_self || return

	# knfsd frees its end of a connection in the background.
	settle=1
	take_baseline
}

# nfs CASE FILE [OPTION...]: the server itself tells the file's handle.
nfs()
{
	local handle

	{ echo "$DOMAIN $export/$2 64" >&0 && handle=$(cat); } <>$NFSD/filehandle || return
	consumer "$1" port=$PORT "handle=${handle#\\x}" "${@:3}"
}

# test_write AT LEN OPTION...: the file must hold those bytes, and only those.
test_write()
{
	: >"$export/written"
	nfs nfs_write written "at=$1" "len=$2" "${@:3}" || return
	expect "the file's size" "$(stat -c %s "$export/written")" $(($1 + $2))
	cmp -n "$1" "$export/written" /dev/zero &&
		cmp -i "$1" -n "$2" "$export/written" "$export/pattern"
}

# test_read 'FACT=WANTED...' OPTION...
test_read()
{
	local wanted

	read -ra wanted <<<"$1"
	nfs nfs_read pattern "${@:2}" && expect_facts "${wanted[@]}"
}

add_case NULL nfs_null port=$PORT

add_test "WRITE 101 bytes inline" test_write 0 101 form=inline
# Linux's server uses a Read's pages before it unmaps them, so through a bounce buffer it stores
# the wrong bytes. It invalidates only a call's sole key, and there unaligned pages take several.
if has bouncing_dma; then
	unaligned=(offset=4093 buffers=linear)
else
	unaligned=(offset=4093)
	add_test "WRITE 5,001 bytes" test_write 3 5001 form=read "${unaligned[@]}"
	add_test "WRITE 50,002 bytes in many segments" test_write 4096 50002 form=read \
		buffers=sgl_gaps
	add_test "WRITE 1 MiB" test_write 0 1048576 form=read
	add_test "WRITE 1 MiB less a byte, unaligned" test_write 70001 1048575 form=read offset=7
fi

add_test "READ 101 bytes inline" test_read eof=0 len=101 at=1 form=inline
add_test "READ 5,001 bytes" test_read remote_invalidate=1 len=5001 at=3 form=write \
	"${unaligned[@]}"
add_test "READ 5,003 bytes with local invalidation" test_read remote_invalidate=0 len=5003 \
	form=write no_remote_invalidate=1
add_test "READ 50,002 bytes in many segments" test_read eof=0 len=50002 form=write buffers=bvec_gaps
add_test "READ 1 MiB" test_read remote_invalidate=1 len=1M at=4096 form=write
add_test "READ that is cut short" test_read eof=1 len=1M at=1M got=100001 form=write offset=1
add_test "READ at the end of the file" test_read eof=1 len=64K at=$SIZE got=0 form=write

add_test "READDIRPLUS too big to go inline" nfs nfs_readdirplus listed len=64K \
	entries=$ENTRIES form=long_reply

run_tests
