#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Deadlines, fetches and replies behind 100 and 1,000 other calls. The time for each call
# goes in the log, and is not judged. This makes it a count of guest instructions:
#
#   tools/testing/vm/run --icount -- /kselftest/rchunk/depth.sh

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

# measured CASE [OPTION...]
measured()
{
	local depth

	for depth in $(scaled 100) $(scaled 1000); do
		consumer "$@" "depth=$depth" inline_size=1K || return
		echo "# ${fact[ns]} ns for each call at depth $depth"
	done
}

add_test "deadlines fall due in a deep queue" measured deep_deadlines credits=1
add_test "replies find their calls among many" measured deep_replies credits=1024
add_test "many fetches wait for a budget" measured deep_replies credits=1024 service=fetch \
	args=1500 fetch_bytes=2K

run_tests
