#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# RFC 8166, 8167 and 8797, rule by rule, against the scripted peer in peer/.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=peer_lib.bash
. "$HERE/peer_lib.bash"

add_suite conformance
run_tests
