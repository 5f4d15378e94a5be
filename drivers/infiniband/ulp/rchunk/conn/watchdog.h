/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_WATCHDOG_H
#define _RCHUNK_CONN_WATCHDOG_H

struct rchunk_link;

void rchunk_watchdog_init(struct rchunk_link *link);
void rchunk_watchdog_start(struct rchunk_link *link);
void rchunk_watchdog_arm(struct rchunk_link *link);
void rchunk_watchdog_flush_soon(struct rchunk_link *link);
void rchunk_watchdog_stop(struct rchunk_link *link);

#endif /* _RCHUNK_CONN_WATCHDOG_H */
