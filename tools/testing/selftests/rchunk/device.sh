#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Show the device's traits, which decide what the other programs test, and make a first call.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

read_traits
for name in "${!trait[@]}"; do
	echo "# $name: ${trait[$name]}"
done | sort

add_test "a call goes over that device" with_facts "device=${trait[device]}" connect

run_tests
