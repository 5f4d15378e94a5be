#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# One guest calls another in each form, and tshark reads the packets between them.
# Both ends are rchunk, so only an outside decoder can show a mistake they share.

# shellcheck source=tools/testing/vm/lib/host.sh
. "$(dirname "$0")/../vm/lib/host.sh"

readonly PARTS=tools/testing/pair/capture

need tshark python3
mkdir -p "$CACHE/runs"
out=$(mktemp -d "$CACHE/runs/capture-XXXXXX")

"$VM/run" --no-build --cpus 1 --memory 1024 --out "$out" --capture "$out/link.pcap" \
	--peer "$PARTS/guest serve" -- "$PARTS/guest" call
"$TOP/$PARTS/check" "$out/link.pcap" "$out/sent" || die "the capture is in $out"
rm -r "$out"
