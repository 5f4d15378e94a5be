#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Time limits and probes when every packet is lost, and probes to Linux's own NFS.

# shellcheck source=tools/testing/vm/lib/host.sh
. "$(dirname "$0")/../vm/lib/host.sh"

readonly GUEST=tools/testing/pair/lost/guest

exec "$VM/run" --no-build --cpus 1 --memory 1024 --timeout 1200 \
	--peer "$GUEST peer" -- "$GUEST" main
