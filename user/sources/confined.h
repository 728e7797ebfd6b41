/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Files that another user controls. A path never leaves its root, by a link or otherwise, and
 * nothing is opened but a directory or a regular file. A file system can still hang, so the agent
 * makes these calls only in a thread that it can abandon.
 */
#ifndef PLANESTAT_SOURCES_CONFINED_H
#define PLANESTAT_SOURCES_CONFINED_H

#include <dirent.h>
#include <sys/stat.h>
#include "lib/base.h"

struct confined {
	int root; /* a directory, or negative if it could not be had */
	bool own; /* the caller's own files, or the kernel's: links are followed as usual */
	bool attributes; /* of /proc or /sys, which is otherwise never read */
};

/* Each takes a path from the root, formatted as by printf(). */

/* Returns an O_PATH descriptor, which reaches no driver, or a negative errno. */
int confined_find(const struct confined *in, struct stat *info, const char *format, ...)
	PRINTF(3, 4);

/* A file's bytes, with a zero after them. */
struct contents {
	char *text;
	size_t size;
};

static inline void contents_free(struct contents *contents)
{
	free(contents->text);
}

/* -EFBIG if it has more than @limit bytes, and -ENOTSUP if it is not a regular file. */
int confined_read(const struct confined *in, struct contents *contents, size_t limit,
		  const char *format, ...) PRINTF(4, 5);

/* NULL with errno set. */
DIR *confined_list(const struct confined *in, const char *format, ...) PRINTF(2, 3);

/* Whether @err shows that a file is not there, and not only that it could not be seen. */
static inline bool is_absence(int err)
{
	return err == -ENOENT || err == -ENOTDIR;
}

#endif
