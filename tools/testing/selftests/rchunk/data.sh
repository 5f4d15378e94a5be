#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Payloads arrive byte for byte in both directions, and nothing beside them changes.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly SMALL=lengths=0,1,2,3,4,5,4095,4096,4097,8191,8192,8193,12288,20001

for service in pull fetch simple; do
	for client in async simple; do
		add_case "0 to 20,001 bytes: $client client, $service service" sizes $SMALL \
			offsets=0,1,4095 client=$client service=$service server.offset=4093
	done
done

# An offset may skip whole entries of a list.
for kind in vmalloc linear bvec folio sgl bvec_gaps sgl_gaps; do
	add_case "$kind memory at both ends" sizes lengths=1,4097,8192,50001,300002 \
		offsets=0,4095,9001 buffers=$kind server.buffers=$kind server.offset=5003
done
add_case "stack memory" unmappable inline_size=1K form=read,write,bounced
add_case "static memory" unmappable inline_size=1K form=read,write,bounced static=1

for kib in 1 4 64; do
	add_case "every length round a $kib KiB threshold" threshold \
		inline_size=${kib}K threshold=${kib}K offset=4001
done
add_case "every length round the default threshold, 8 KiB" threshold threshold=8K
add_case "a client's lower threshold wins" threshold threshold=2K \
	client.inline_size=2K server.inline_size=16K service=fetch
add_case "a server's lower threshold wins" threshold threshold=1K \
	server.inline_size=1K client=simple service=simple

# An MR holds 1 MiB on siw and 2 MiB on rxe. Unaligned, so much needs one more.
add_case "1 MiB, aligned and not" sizes lengths=1M offsets=0,1
add_case "2 MiB and a byte" sizes lengths=2097153 offsets=0 buffers=sgl server.buffers=bvec
add_case "4 MiB at an odd offset, simple API" sizes lengths=4M offsets=4095 \
	client=simple service=simple server.offset=1
add_test "4 MiB of scattered pages through a 32-entry send queue" \
	with_facts 'client.bounces=0 server.bounces=0' \
	costs args=4M results=4M form=read,write send_queue_size=32
add_test "a transfer with far more work requests than the send queue has entries" \
	with_facts 'server.send_wrs=>16 server.send_queue_full=>0' \
	costs args=1M results=1M form=read,write send_queue_size=8 server.buffers=sgl_gaps
readonly EIGHT=9001,9002,9003,9004,9005,9006,9007,9008
add_test "a call with more registrations than the send queue has entries" \
	with_facts 'client.registrations=>=16 client.bounces=0' \
	costs args=$EIGHT results=$EIGHT form=read,write send_queue_size=8 buffers=bvec_gaps
if_it_has gaps add_test "a list with gaps takes one SG_GAPS MR" \
	with_facts 'client.registrations=2 client.bounces=0' \
	costs args=379700 results=379700 form=read,write buffers=bvec_gaps

add_case "short, empty and long sinks of a pull" partial_pull
add_case "the least and greatest XIDs" extreme_xids args=20001 results=20001 offset=4095

run_tests
