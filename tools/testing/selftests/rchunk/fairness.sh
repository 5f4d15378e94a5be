#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# One call's, one peer's or one consumer's trouble is its own.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly ON=(client.reconnect=1 reconnect_ms=1)
settle=1

# Filling a workqueue takes hundreds of connections, which is too slow with sanitizers, and
# more than a 32-bit kernel has vmalloc space for.
[[ ${RCHUNK_KERNEL:-stock} == stock ]] && SLEEPERS=() || SLEEPERS=(conns=16)

add_case "a slow first call does not hold up a quick one" overtake
add_case "nor do 127" overtake slow=127
if_it_has srq add_case "nor do they on a shared queue" overtake slow=40 shared_receives=256
add_case "nor at the simple service" overtake slow=31 service=simple
add_case "nor when a credit is kept for probes" overtake slow=20 client.probe_ms=3600000
add_case "a slow repeated call does not hold up a quick one" overtake "${ON[@]}"
if_it_has srq add_case "nor do 40 on a shared queue" overtake "${ON[@]}" slow=40 \
	shared_receives=256
add_case "a slow call does not keep out one with NOWAIT" overtake_nowait

add_case "max_conns counts a closed connection until its request is put" orphan max_conns=1
add_case "and until its handler returns" orphan max_conns=1 service=simple
add_case "18 clients' handlers wait for buffers that after-reply functions return" crowd \
	service=simple clients=18 inline_size=1K results=1500
add_case "one consumer's sleeping callbacks delay no other's" sleepers "${SLEEPERS[@]}"

run_tests
