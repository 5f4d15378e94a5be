#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The example in Documentation/example/window/ copies a large buffer while at most
# 8 MiB of it is registered.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly REPORT='([0-9]+) bytes copied and verified: registered_bytes_peak ([0-9]+)'

# copies MIB PEAK_MIB
copies()
{
	modprobe -qn rchunk_window || skip "the example is not installed" || return
	modprobe rchunk_window address="$ADDR" mib="$1" && rmmod rchunk_window || return
	[[ $(dmesg | grep rchunk_window: | tail -n 1) =~ $REPORT ]] || fail "no report" || return
	set -- "$1" "$2" "${BASH_REMATCH[@]:1}"
	expect "the length" "$3" $(($1 << 20))
	expect registered_bytes_peak "$4" $(($2 << 20))
}

# Sanitizers make the whole copy take minutes, and a 32-bit kernel cannot map it.
mib=256
[[ ${RCHUNK_KERNEL:-stock} != @(debug|i386|gcov) ]] || mib=17

add_test "$mib MiB through a window of 8 MiB" copies $mib 8
add_test "a buffer smaller than the window" copies 1 1

run_tests
