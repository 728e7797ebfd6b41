// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include "sources/files.h"

static const char *root;

/* Formats the caller's last arguments into @path, under the root. */
#define FORMAT_PATH(path, format)                                           \
	do {                                                                \
		int used_ = snprintf(path, PATH_MAX / 2, "%s", root ?: ""); \
		va_list args_;                                              \
                                                                            \
		used_ = MIN(used_, PATH_MAX / 2 - 1);                       \
		va_start(args_, format);                                    \
		vsnprintf((path) + used_, PATH_MAX - used_, format, args_); \
		va_end(args_);                                              \
	} while (0)

void files_set_root(const char *directory)
{
	root = directory;
}

bool files_are_live(void)
{
	return !root;
}

static int read_line(const char *path, char *value, size_t size)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, value, size - 1);

	value[MAX(length, 0)] = '\0';
	value[strcspn(value, "\r\n")] = '\0';
	return length < 0 ? -errno : 0;
}

int files_read(char *value, size_t size, const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return read_line(path, value, size);
}

int files_read_number(__u64 *value, const char *format, ...)
{
	char path[PATH_MAX], text[64];
	int err;

	FORMAT_PATH(path, format);
	err = read_line(path, text, sizeof(text));
	if (err)
		return err;
	/* Some drivers' counters read "N/A (no PMA)". */
	if (!isdigit((unsigned char)*text))
		return -ENODATA;
	*value = strtoull(text, NULL, strncmp(text, "0x", 2) ? 10 : 16);
	return 0;
}

int files_resolve(char *resolved, const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return realpath(path, resolved) ? 0 : -errno;
}

bool files_exist(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return !access(path, F_OK);
}

FILE *files_open(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return fopen(path, "re");
}

DIR *files_list(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return opendir(path);
}

const struct dirent *files_next(DIR *dir)
{
	const struct dirent *entry;

	do
		entry = dir ? readdir(dir) : NULL;
	while (entry && entry->d_name[0] == '.');
	return entry;
}
