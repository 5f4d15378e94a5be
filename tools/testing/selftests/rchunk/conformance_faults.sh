#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The rules of RFC 8166 on local failures, which only a test build can bring about.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=peer_lib.bash
. "$HERE/peer_lib.bash"

set_up_program()
{
	[[ -e /sys/module/rchunk/parameters/fault_nth ]] || skip_all "needs CONFIG_RCHUNK_DEBUG"
	start_peer
}

add_suite faults
run_tests
