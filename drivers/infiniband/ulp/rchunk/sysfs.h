/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_SYSFS_H
#define _RCHUNK_SYSFS_H

#include <linux/kobject.h>

enum rchunk_sysfs_class {
	RCHUNK_SYSFS_CONNECTIONS,
	RCHUNK_SYSFS_FAILURES,
	RCHUNK_SYSFS_LISTENERS,
	RCHUNK_SYSFS_POOLS,
	RCHUNK_SYSFS_CLASSES
};

/* A read-only file. @arg lets one function serve a table of them. */
struct rchunk_attr {
	struct attribute attr;
	ssize_t (*show)(void *owner, unsigned long arg, char *page);
	unsigned long arg;
};

#define RCHUNK_ATTR(_name, _show, _arg) \
	{ .attr = { .name = _name, .mode = 0444 }, .show = _show, .arg = _arg }

u32 rchunk_sysfs_next_id(enum rchunk_sysfs_class class);
struct kobject *rchunk_sysfs_class(enum rchunk_sysfs_class class);
__printf(4, 5)
struct kobject *rchunk_sysfs_add(struct kobject *parent, const struct rchunk_attr *attrs,
				 void *owner, const char *fmt, ...);
void rchunk_sysfs_remove(struct kobject *kobj);

int rchunk_sysfs_init(void);
void rchunk_sysfs_exit(void);

#endif /* _RCHUNK_SYSFS_H */
