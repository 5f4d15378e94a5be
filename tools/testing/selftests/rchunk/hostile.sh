#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A peer that lies, floods, stalls or goes past a limit harms only its own connection.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=peer_lib.bash
. "$HERE/peer_lib.bash"

add_suite hostile
run_tests
