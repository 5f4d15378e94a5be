#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A short soak: each kind of fault once, and more until 30 seconds have passed.

exec "$(dirname "$0")/../soak/run" --no-build --seed 8166 --kernel "${RCHUNK_KERNEL:-stock}" \
	--seconds 30
