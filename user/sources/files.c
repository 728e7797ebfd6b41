// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include "sources/files.h"

/* A quarter of the usual limit on descriptors. */
#define MOST_KEPT 256

static const char *root;
static unsigned int nr_kept;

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

static int parse_number(const char *text, __u64 *value)
{
	/* Some drivers' counters read "N/A (no PMA)". */
	if (!isdigit((unsigned char)*text))
		return -ENODATA;
	*value = strtoull(text, NULL, strncmp(text, "0x", 2) ? 10 : 16);
	return 0;
}

int files_read_number(__u64 *value, const char *format, ...)
{
	char path[PATH_MAX], text[64];

	FORMAT_PATH(path, format);
	return read_line(path, text, sizeof(text)) ?: parse_number(text, value);
}

void files_drop(struct kept_file *file)
{
	if (!file->open)
		return;
	close(file->fd);
	file->open = false;
	__atomic_sub_fetch(&nr_kept, 1, __ATOMIC_RELAXED);
}

/* A tree's file may have been replaced. One in sysfs fails to read once its device has gone. */
static bool is_replaced(int fd)
{
	struct stat info;

	return root && (fstat(fd, &info) || !info.st_nlink);
}

int files_reread_number(struct kept_file *file, __u64 *value, const char *format, ...)
{
	char path[PATH_MAX], text[64] = "";
	bool crowded = false;
	int err;

	if (file->open && is_replaced(file->fd))
		files_drop(file);
	if (!file->open) {
		FORMAT_PATH(path, format);
		file->fd = open(path, O_RDONLY | O_CLOEXEC);
		if (file->fd < 0)
			return -errno;
		file->open = true;
		crowded = __atomic_add_fetch(&nr_kept, 1, __ATOMIC_RELAXED) > MOST_KEPT;
	}
	err = pread(file->fd, text, sizeof(text) - 1, 0) < 0 ? -errno : parse_number(text, value);
	if (err || crowded)
		files_drop(file);
	return err;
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
