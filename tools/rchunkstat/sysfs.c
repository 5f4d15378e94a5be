// SPDX-License-Identifier: GPL-2.0-only
/* Reading sysfs, where anything can vanish at any moment. */

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sysfs.h"
#include "util.h"

/* A file that goes while it is open gives ENODEV. */
static void check_gone(const char *path)
{
	if (errno != ENOENT && errno != ENODEV)
		err(STATUS_TROUBLE, "%s", path);
}

/* 0 if there is no such file. */
ino_t sysfs_inode(const char *dir, const char *name)
{
	char *path = format("%s/%s", dir, name);
	struct stat status;

	if (stat(path, &status)) {
		check_gone(path);
		status.st_ino = 0;
	}
	free(path);
	return status.st_ino;
}

/* The entries of one d_type, or of any for DT_UNKNOWN. 2 comes before 10, and NULL last. */
char **sysfs_names(const char *dir, unsigned char type)
{
	struct dirent **entries = NULL;
	int nr_entries = scandir(dir, &entries, NULL, versionsort);
	char **names = grow(NULL, 0, sizeof(*names));
	size_t count = 0;

	if (nr_entries < 0)
		check_gone(dir);
	for (int i = 0; i < nr_entries; i++) {
		const struct dirent *entry = entries[i];

		if (entry->d_name[0] != '.' && (type == DT_UNKNOWN || entry->d_type == type)) {
			names[count++] = format("%s", entry->d_name);
			names = grow(names, count, sizeof(*names));
		}
		free(entries[i]);
	}
	free(entries);
	names[count] = NULL;
	return names;
}

void sysfs_names_free(char **names)
{
	for (char **name = names; *name; name++)
		free(*name);
	free(names);
}

/* Read a file's first line. On failure @text is empty, and errno says why. */
bool sysfs_read(const char *dir, const char *name, char text[SYSFS_VALUE_MAX])
{
	char *path = format("%s/%s", dir, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, text, SYSFS_VALUE_MAX - 1);
	int error = errno;

	if (fd >= 0)
		close(fd);
	free(path);
	text[len < 0 ? 0 : len] = '\0';
	text[strcspn(text, "\n")] = '\0';
	errno = error;
	return len >= 0;
}

/*
 * Add every file of one of rchunk's directories to @object. Returns false if the
 * directory was still filling, which lasts until it has @last_made, or has gone since.
 */
bool sysfs_read_object(struct object *object, const char *dir, const char *last_made)
{
	char text[SYSFS_VALUE_MAX];
	bool whole = true;
	char **names;

	object->inode = sysfs_inode(dir, ".");
	if (!object->inode || !sysfs_inode(dir, last_made))
		return false;

	names = sysfs_names(dir, DT_REG);
	for (char **name = names; whole && *name; name++) {
		whole = sysfs_read(dir, *name, text);
		if (whole)
			object_set(object, *name, text);
		else
			check_gone(dir);
	}
	sysfs_names_free(names);

	/* The listing of a directory that goes just ends early. */
	return whole && sysfs_inode(dir, ".") == object->inode;
}
