/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_MR_RECLAIM_H
#define _RCHUNK_MR_RECLAIM_H

int rchunk_shrinker_init(void);
void rchunk_shrinker_exit(void);

/* What the shrinker does, for the unit tests. */
unsigned long rchunk_shrink(unsigned long count);

#endif /* _RCHUNK_MR_RECLAIM_H */
