/* SPDX-License-Identifier: GPL-2.0-only */
/* Small files of /sys and /proc, on the live system or under --root. */
#ifndef PLANESTAT_SOURCES_FILES_H
#define PLANESTAT_SOURCES_FILES_H

#include <dirent.h>
#include "lib/base.h"

/* Set once, before any thread starts. NULL is the live system. */
void files_set_root(const char *root);
bool files_are_live(void);

/* Each of these takes an absolute path, formatted as by printf(). */

/* Reads at most a line; @value is empty on failure. */
int files_read(char *value, size_t size, const char *format, ...) PRINTF(3, 4);

/* A decimal or 0x number, perhaps with a unit after it. */
int files_read_number(__u64 *value, const char *format, ...) PRINTF(2, 3);

/* A counter's file, which stays open between reads, as finding it costs more than reading it. */
struct kept_file {
	int fd;
	bool open;
};

int files_reread_number(struct kept_file *file, __u64 *value, const char *format, ...) PRINTF(3, 4);
void files_drop(struct kept_file *file);

/* Follows every link; @path has room for PATH_MAX. */
int files_resolve(char *path, const char *format, ...) PRINTF(2, 3);

bool files_exist(const char *format, ...) PRINTF(1, 2);
FILE *files_open(const char *format, ...) PRINTF(1, 2);
DIR *files_list(const char *format, ...) PRINTF(1, 2);

/* The next entry that is not hidden, or NULL. @dir may be NULL. */
const struct dirent *files_next(DIR *dir);

static inline void closedirp(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

#endif
