#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Runs the object store over rxe and siw, and shows what rchunk did for each call.
# It changes the machine's network and tracing: `make demo` runs it in a guest.
set -euo pipefail

address=192.0.2.1
tracing=/sys/kernel/tracing
sizes=(100 5001 1048576)

# Joins the trace of each PUT and GET to the client's verdict on the pair.
show_calls() {
	dmesg | sed -n 's/.*store_client: //p' >/tmp/verdicts
	awk -v expected="${#sizes[@]}" '
	function field(name,   i) {
		for (i = 1; i <= NF; i++)
			if (index($i, name "=") == 1)
				return substr($i, length(name) + 2)
	}
	FILENAME == "/tmp/verdicts" { verdict[verdicts++] = $0; size[verdicts - 1] = $1; next }
	/rchunk_segment:/ {
		segments = segments sprintf("        %-5s segment: key %s  iova %s  %s bytes\n",
					    field("kind"), field("key"), field("iova"), field("len"))
	}
	/rchunk_call_done:/ {
		object = int(calls / 2)
		printf "  %s %7d bytes  xid %s  %s\n%s", calls % 2 ? "GET" : "PUT", size[object],
		       field("xid"), field("form"), segments
		segments = ""
		if (calls++ % 2)
			printf "  => %s\n\n", verdict[object]
	}
	END { exit !(verdicts == expected && calls == 2 * expected) }
	' /tmp/verdicts "$tracing/trace"
}

show_pool() {
	local dir file

	for dir in /sys/kernel/rchunk/connections/*; do
		[[ $(<"$dir/calls") != 0 ]] || continue
		echo "  The client's MR pool, in $dir/pool:"
		for file in "$dir"/pool/*; do
			printf '    %-21s %s\n' "${file##*/}" "$(<"$file")"
		done
	done
}

demo() {
	local provider=$1

	printf '\n== %s ==\n\n' "$provider"
	rdma link add demo type "$provider" netdev demo0
	dmesg --clear
	: >"$tracing/trace"

	modprobe store_server address=$address
	modprobe store_client address=$address sizes="$(IFS=, && echo "${sizes[*]}")"
	show_calls
	show_pool

	rmmod store_client store_server
	rdma link delete demo
}

modprobe -a dummy rdma_rxe siw rchunk
ip link add demo0 mtu 9000 up type dummy
ip address add $address/24 dev demo0
echo rchunk:rchunk_segment rchunk:rchunk_call_done >"$tracing/set_event"

demo rxe
demo siw

rmmod rchunk
printf '\nEvery object came back intact over both providers.\n'
