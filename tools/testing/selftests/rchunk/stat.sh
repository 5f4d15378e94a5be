#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# rchunkstat, against the module.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly STAT=$HERE/rchunkstat

# The scalars of the last JSON report, by path.
declare -A json=()

set_up_program()
{
	[[ -x $STAT ]] || skip_all "rchunkstat is not built"
	[[ ! ${RCHUNK_ADDR-}${RCHUNK_LINK-} ]] || skip_all "needs a link and a device of its own"
}

# run_stat STATUS ARGUMENT...: set "output".
run_stat()
{
	local status=0

	output=$("$STAT" "${@:2}" 2>&1) || status=$?
	expect "the status of rchunkstat ${*:2}" $status "$1"
}

# expect_lines PATTERN...: each matches a whole line of the output. A space matches several.
expect_lines()
{
	local pattern line=$'(^|\n) *PATTERN(\n|$)'

	for pattern; do
		[[ $output =~ ${line/PATTERN/"${pattern// / +}"} ]] ||
			fail "no line '$pattern' in:"$'\n# '"${output//$'\n'/$'\n# '}"
	done
}

parse_json()
{
	local lines line

	lines=$(awk -f "$HERE/json.awk" <<<"$1") || fail "the report is not JSON" || return
	json=()
	mapfile -t lines <<<"$lines"
	for line in "${lines[@]#1.}"; do
		json[${line%%=*}]=${line#*=}
	done
}

# expect_json PATH=VALUE...
expect_json()
{
	local pair

	for pair; do
		expect "${pair%%=*}" "${json[${pair%%=*}]-}" "${pair#*=}"
	done
}

# expect_problems STATUS CODE...: all of them in order, but for one that the machine decides.
expect_problems()
{
	local index code codes=() rpcrdma=0 wanted=0

	run_stat "$1" --json && parse_json "$output" || return
	for ((index = 0; ; index++)); do
		code=${json[problems.$index.code]-}
		case $code in
		'') break ;;
		'"rpcrdma_loaded"') rpcrdma=1 ;;
		*) codes+=("${code//\"/}") ;;
		esac
	done
	[[ ! -e /sys/module/rpcrdma ]] || wanted=$1
	expect rpcrdma_loaded $rpcrdma "$wanted"
	expect "the list of problems" "${codes[*]}" "${*:2}"
}

# expect_directory PATH DIRECTORY: the JSON object has each file, and of the right type.
expect_directory()
{
	local file value

	for file in "$SYSFS/$2"/*; do
		[[ -f $file ]] || continue
		read -r value <"$file"
		[[ $value =~ ^-?[0-9]+$ ]] || value=\"$value\"
		expect_json "$1.${file##*/}=$value"
	done
}

# Six calls with a Read and a Write chunk each, on four credits, after one that is done.
start_calls()
{
	consumer observe args=20000 results=30000 credits=4 inline_size=4K calls=6 held=4 || return
	client=${fact[client]} server=${fact[server]} address=${fact[address]}
}

test_reports()
{
	local local_invs=1

	has local_inv || local_invs=0
	start_calls && run_stat 0 || return
	expect_lines '[0-9: -]+RDMA is in use through rchunk\.' \
		"$DEVICE 1 active linkup ethernet ($LINK|-)" \
		"[0-9]+ $address listening 1 1 0 0 -" \
		"$client $DEVICE $address connected 4096 4096 4 4 2 0 0 -" \
		"$server $DEVICE $ADDR:[0-9]+ connected 4096 4096 0 0 0 4 4 -" \
		"$client 5 0 98 29 0 0 0 0" "$server 0 1 29 [0-9]+ 0 0 0 0" \
		"${fact[pool]} $client [0-9]+ 8 8 200000 10 $local_invs 1 [0-9]+ $((1 - local_invs))"
	resume && expect_problems 0 || return
	expect_json loaded=true in_use=true interval=null ports.0.port=1 \
		"connections.0.id=$client" "pools.0.connection=$client" \
		connections.0.rates.calls= 'failures.0.operation="connect"' failures.0.age=null
	expect_directory connections.0 "connections/$client"
	expect_directory pools.0 "connections/$client/pool"
	expect_directory listeners.0 "listeners/${json[listeners.0.id]}"

	run_stat 0 --connections 0.01 2
	expect_lines 'CONN CALLS/s REPLIES/s KiB_OUT/s .*' "$client( 0.0){8}"
	[[ $output != *@(LISTENER|POOL|PHYSICAL)* ]] || fail "--connections shows other tables"
	resume
}

# Stopping the program makes the last two calls fall between two of its reports.
test_rates()
{
	local reports pid report product

	start_calls || return
	exec {reports}< <(exec "$STAT" --json 0.5)
	pid=$!
	read -r report <&$reports && kill -STOP $pid && resume
	kill -CONT $pid
	while read -r report <&$reports && [[ $report == *'"calls":5,'* ]]; do
		:
	done
	kill $pid
	exec {reports}<&-

	parse_json "$report" || return
	expect_json connections.0.calls=7 connections.0.rates.drops_short=0.000 \
		connections.0.rates.credits=
	product="${json[connections.0.rates.calls]-0} * ${json[interval]}"
	expect "$product" "$(awk "BEGIN { printf \"%.1f\", $product }")" 2.0
	resume
}

# Each connection, listener and pool must have as many values as those of the first report.
test_churn()
{
	local reports pid sizes

	reports=$(mktemp) && at_exit rm -f "$reports" && start_calls || return
	"$STAT" --json 0.01 >"$reports" &
	pid=$!
	await test -s "$reports" && resume && resume && consumer connect rounds=4
	kill $pid
	wait $pid 2>/dev/null
	expect "the status after SIGTERM" $? 143

	sizes=$(grep ']}$' "$reports" | awk -f "$HERE/json.awk" | awk -F . '
		$2 ~ /^(connections|listeners|pools)$/ && $4 != "rates" { size[$2, $1, $3]++ }
		END {
			for (object in size) {
				split(object, part, SUBSEP)
				if (!seen[part[1], size[object]]++)
					print part[1]
			}
		}' | sort; exit "${PIPESTATUS[1]}") || fail "a report is not JSON"
	expect "the list of kinds, once for each size," "${sizes//$'\n'/ }" \
		"connections listeners pools"
}

test_odd_name()
{
	local name=$'a"b\\c\xff'

	rdma dev set $DEVICE name "$name" || return
	expect_problems 1 no_consumer && expect_json 'ports.0.device="a\"b\\c?"'
	rdma dev set "$name" name $DEVICE
}

port_is()
{
	[[ $(<"/sys/class/infiniband/$DEVICE/ports/1/state") == *$1 ]]
}

# rxe fails rdma_cm's own QP for good when its link goes down, so the device is made afresh.
test_link_down()
{
	ip link set "$LINK" down && await port_is DOWN && expect_problems 1 link_down no_consumer
	ip link set "$LINK" up && delete_device && add_device && await port_is ACTIVE
}

listener_waits()
{
	(expect_listener state=waiting >/dev/null && [[ ! $failed ]])
}

test_no_device()
{
	consumer listen_through && delete_device || return
	await listener_waits && expect_problems 1 no_device listener_down && run_stat 1 &&
		expect_lines '[0-9: -]+RDMA is not in use through rchunk\.' \
			'Listener [0-9]+ is waiting .*\(ENODEV\)\.' '.* waiting 0 . 0 0 ENODEV'
	add_device && resume
}

test_no_module()
{
	[[ ${own_rchunk-} ]] || skip "rchunk was loaded already" || return
	unload_modules || return
	expect_problems 1 no_module && expect_json loaded=false in_use=false
	load_modules
}

test_failures()
{
	consumer bad_connect port=20166 error=ECONNREFUSED rounds=2 && consumer port_in_use &&
		expect_problems 1 no_consumer connect_failed listen_failed || return
	expect_json failures.0.count=2 "failures.0.address=\"$ADDR:20166\"" 'failures.0.age=<600' \
		failures.1.count=1
	run_stat 1
	expect_lines "Connecting to $ADDR:20166 failed [0-9]+ s ago: .*\(ECONNREFUSED\)\." \
		"Listening on $ADDR:[0-9]+ failed .*\(EADDRINUSE\)\."
}

test_command_line()
{
	local words

	for words in --nonsense 0 nan 1s '1 0' '1 1.5' '1 1 1' '-j -c' --sysfs=/proc/self; do
		# shellcheck disable=SC2086 # several arguments
		run_stat 2 $words && expect_lines 'rchunkstat: .*'
	done
	run_stat 0 --help && expect_lines 'Usage: rchunkstat .*'
	run_stat 0 --version && expect_lines 'rchunkstat [0-9]+\.[0-9]+\.[0-9]+'
	"$STAT" &>/dev/full
	expect "the status on a full disk" $? 2
}

add_test "the tables and JSON agree with sysfs" test_reports
add_test "a rate times its interval is the increase" test_rates
add_test "objects come and go while it reads" test_churn
add_test "a device with an odd name" test_odd_name
add_test "it says that the link is down" test_link_down
add_test "that there is no device" test_no_device
add_test "that there is no module" test_no_module
add_test "and why connecting and listening failed" test_failures
add_test "the command line" test_command_line

run_tests
