/* SPDX-License-Identifier: GPL-2.0-only */
/* A shrinker is allocated by the kernel, or on older kernels by its owner. */
#ifndef _RCHUNK_COMPAT_SHRINKER_H
#define _RCHUNK_COMPAT_SHRINKER_H

#include <linux/mm.h>
#include <linux/shrinker.h>
#include <linux/slab.h>

#include "shrinker_alloc.probe.h"

#ifndef HAVE_SHRINKER_ALLOC

static inline struct shrinker *shrinker_alloc(unsigned int flags, const char *name)
{
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);

	if (shrinker) {
		shrinker->flags = flags;
		shrinker->seeks = DEFAULT_SEEKS;
	}
	return shrinker;
}

static inline int rchunk_shrinker_register(struct shrinker *shrinker, const char *name)
{
	return register_shrinker(shrinker, "%s", name);
}

static inline void shrinker_free(struct shrinker *shrinker)
{
	unregister_shrinker(shrinker);
	kfree(shrinker);
}

#else

static inline int rchunk_shrinker_register(struct shrinker *shrinker, const char *name)
{
	shrinker_register(shrinker);
	return 0;
}

#endif

#endif /* _RCHUNK_COMPAT_SHRINKER_H */
