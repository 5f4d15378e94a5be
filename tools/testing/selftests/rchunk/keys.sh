#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A key grants what its region's role needs, to one connection, until it is invalidated.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# flags ROLE MRS_UNASKED LOCAL_WRITE REMOTE_WRITE REMOTE_READ
flags()
{
	with_facts "mrs_unasked=$2 local_write=$3 remote_write=$4 remote_read=$5" \
		key_access role="$1"
}

has iwarp && iwarp=1 || iwarp=0

add_test "the flags of a remote source" flags remote_source 1 0 0 1
add_test "the flags of a remote sink" flags remote_sink 1 1 1 0
add_test "the flags of a Read's sink" flags read_sink "$iwarp" 1 "$iwarp" 0
add_test "the flags of a local source" flags local_source 0 0 0 0
add_test "the flags of a local sink" flags local_sink 0 1 0 0

add_case "a peer cannot write a source" key_wrong_role role=remote_source op=write
add_case "a peer cannot read a sink" key_wrong_role role=remote_sink op=read
add_case "a peer cannot read a Read's sink" key_wrong_role role=read_sink op=read

# On iWARP the Read Response is itself a remote write.
((iwarp)) || add_case "a peer cannot write a Read's sink" key_wrong_role role=read_sink op=write

for op in read write; do
	add_case "a peer cannot $op a local source" key_wrong_role role=local_source op=$op
	add_case "a peer cannot $op a local sink" key_wrong_role role=local_sink op=$op
	add_case "no $op past the end" key_wrong_address op=$op past=6000
	if_it_has local_inv add_case "no $op after LOCAL_INV" key_stale how=locally op=$op
	add_case "no $op after Send With Invalidate" key_stale how=remotely op=$op
	add_case "no $op after a revoke" key_stale how=revoked op=$op
	add_case "no $op with an MR's previous key" key_stale how=reused op=$op
	add_case "no $op from another connection" key_foreign op=$op
done

run_tests
