#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Cancelling calls, and deadlines.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly NEVER=3600000

add_case "cancel a queued call" give_up_queued credits=1 args=9001
add_case "a queued call times out" give_up_queued credits=1 timeout_ms=20 atomic=1
add_case "an inline call times out" give_up_inline timeout_ms=20
add_case "cancel an inline call" give_up_inline atomic=1
add_case "a cancelled call with chunks takes a reply within its grace" give_up_in_grace \
	args=9001 results=9001 grace_ms=$NEVER
add_case "a fatal signal cancels a synchronous call" killed client=simple
add_case "cancels race with inline calls" give_up_racing credits=3 rounds=24
add_case "cancels race with calls that have chunks" give_up_racing credits=3 rounds=12 \
	results=9001 max_mrs=2

if has lends_pages; then
	add_case "an unanswered first call is followed by an empty Write" nudged
fi

run_tests
