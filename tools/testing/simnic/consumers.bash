# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Linux's own consumers share none of simnic's beliefs. A rule that they break is a wrong rule.

readonly NVMET=/sys/kernel/config/nvmet NQN=simnic.test PORT=20049

set_up_program()
{
	head -c 3M /dev/urandom >/tmp/data
}

# round_trip THROUGH STORE SMALLEST: each size of block arrives in the store, and comes back.
round_trip()
{
	local block size

	for block in "$3:32K" 8K:256K 60K:600K 1M:3M; do
		size=${block#*:} block=${block%:*}
		dd if=/dev/zero of="$2" bs=3M count=1 conv=notrunc status=none &&
			dd if=/tmp/data of="$1" bs="$block" count="$size" iflag=count_bytes \
				oflag=direct conv=notrunc status=none &&
			cmp -n "$size" /tmp/data "$2" &&
			dd if="$1" bs="$block" count="$size" iflag=direct,count_bytes status=none |
			cmp -n "$size" /tmp/data - || fail "blocks of $block went wrong" || return
	done
	# Writeback and readahead keep many requests in flight.
	dd if=/dev/zero of="$2" bs=3M count=1 conv=notrunc status=none &&
		dd if=/tmp/data of="$1" bs=3M conv=notrunc,fsync oflag=nocache status=none &&
		cmp /tmp/data "$2" && cmp /tmp/data "$1"
}

start_nfsd()
{
	[[ ! -e /export ]] || return 0
	mkdir /export && mount -t tmpfs tmpfs /export && modprobe -a nfsd nfsv3 rpcrdma &&
		mount -t nfsd nfsd /proc/fs/nfsd && echo 1048576 >/proc/fs/nfsd/max_block_size &&
		echo '/export *(rw,no_root_squash,no_subtree_check,fsid=0)' >/etc/exports &&
		exportfs -a && rpcbind && await rpcbind_answers && rpc.mountd
} </dev/null >/dev/null

# test_nfs NETID HOST
test_nfs()
{
	start_nfsd && rpc.nfsd --no-nfs-version 4 --rdma=$PORT 4 &&
		touch /export/file /export/entry-with-a-long-name-{1..200} || return
	if mount -t nfs -o "vers=3,nolock,proto=$1,port=$PORT,retry=0" "$2:/export" /mnt; then
		round_trip /mnt/file /export/file 512 && diff <(ls /mnt) <(ls /export) ||
			failed=1
		umount /mnt
	else
		failed=1
	fi
	rpc.nfsd 0
}

start_nvme_target()
{
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/1

	[[ ! -e $port ]] || return 0
	truncate -s 3M /tmp/disk && modprobe -a nvmet-rdma nvme-rdma &&
		mkdir -p $subsystem/namespaces/1 $port && echo 1 >$subsystem/attr_allow_any_host &&
		echo /tmp/disk >$subsystem/namespaces/1/device_path &&
		echo 1 >$subsystem/namespaces/1/buffered_io && echo 1 >$subsystem/namespaces/1/enable &&
		echo rdma >$port/addr_trtype && echo ipv4 >$port/addr_adrfam &&
		echo "$ADDR" >$port/addr_traddr && echo 4420 >$port/addr_trsvcid
}

test_nvme()
{
	start_nvme_target && ln -s $NVMET/subsystems/$NQN $NVMET/ports/1/subsystems || return
	if echo "transport=rdma,traddr=$ADDR,trsvcid=4420,nqn=$NQN" >/dev/nvme-fabrics; then
		await test -b /dev/nvme0n1 && round_trip /dev/nvme0n1 /tmp/disk 4K || failed=1
		echo 1 >/sys/class/nvme/nvme0/delete_controller
	else
		failed=1
	fi
	rm $NVMET/ports/1/subsystems/$NQN
}

# Both keep a device's queues and PDs in pools, which go only with the device.
afresh()
{
	"$@" || failed=1
	delete_device && add_device
}

# Linux's clients need a LOCAL_INV, which hns lacks. Its servers lose data under swiotlb: svcrdma
# uses a Read's pages before it unmaps them, and nvmet-rdma fills a Write's after it maps them.
add_consumers()
{
	local name profiles=(mlx5)

	[[ $DMA != swiotlb ]] || return 0
	[[ $DMA != direct ]] || profiles+=(bnxt_re irdma hfi1)
	for name in "${profiles[@]}"; do
		add_test "rpcrdma, as $name" as_profile "$name" afresh test_nfs rdma "$ADDR"
		add_test "nvme-rdma, as $name" as_profile "$name" afresh test_nvme
	done
	[[ $DMA != direct ]] || add_test "rpcrdma over IPv6" afresh test_nfs rdma6 "[$ADDR6]"
}
