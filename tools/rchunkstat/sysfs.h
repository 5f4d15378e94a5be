/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RCHUNKSTAT_SYSFS_H
#define RCHUNKSTAT_SYSFS_H

#include "object.h"

#define SYSFS_VALUE_MAX	256

ino_t sysfs_inode(const char *dir, const char *name);
char **sysfs_names(const char *dir, unsigned char type);
void sysfs_names_free(char **names);
bool sysfs_read(const char *dir, const char *name, char text[SYSFS_VALUE_MAX]);
bool sysfs_read_object(struct object *object, const char *dir, const char *last_made);

#endif /* RCHUNKSTAT_SYSFS_H */
