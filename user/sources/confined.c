// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include "lib/text.h"
#include "sources/confined.h"

#define READ_BYTES 4096

/* A path that is cut would name another file, so it becomes one that is too long to open. */
#define FORMAT_PATH(path, format)                             \
	char path[PATH_MAX + 2];                              \
	do {                                                  \
		va_list args_;                                \
                                                              \
		va_start(args_, format);                      \
		vsnprintf(path, sizeof(path), format, args_); \
		va_end(args_);                                \
	} while (0)

static int open_path(const struct confined *in, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd;

	if (in->root < 0)
		return -EBADF;
	if (strlen(path) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (in->own)
		fd = openat(in->root, path + strspn(path, "/"), flags | O_CLOEXEC);
	else
		fd = (int)syscall(SYS_openat2, in->root, path, &how, sizeof(how));
	return fd < 0 ? -errno : fd;
}

static int find(const struct confined *in, const char *path, struct stat *info)
{
	int fd = open_path(in, path, O_PATH);

	*info = (struct stat){ 0 };
	if (fd < 0 || !fstat(fd, info))
		return fd;
	close(fd);
	return -EIO;
}

int confined_find(const struct confined *in, struct stat *info, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return find(in, path, info);
}

/* The kernel's files look regular, but reading one may block, consume it or reach a driver. */
static bool is_kernels(int fd)
{
	struct statfs fs;

	return fstatfs(fd, &fs) || fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
	       fs.f_type == DEBUGFS_MAGIC || fs.f_type == TRACEFS_MAGIC;
}

static int open_regular(const struct confined *in, const char *path)
{
	struct stat info;
	CLEANUP(closep) int found = find(in, path, &info);
	struct word again = { "" };
	int fd;

	if (found < 0)
		return found;
	if (!S_ISREG(info.st_mode) || (!in->attributes && is_kernels(found)))
		return -ENOTSUP;
	if (in->own)
		return open_path(in, path, O_RDONLY | O_NONBLOCK);

	/* By the descriptor, since the name may by now be a device's. O_NONBLOCK waits for no lease. */
	append(again.s, "/proc/thread-self/fd/%d", found);
	fd = open(again.s, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int read_all(const struct confined *in, const char *path, struct contents *contents,
		    size_t limit)
{
	CLEANUP(closep) int fd = open_regular(in, path);
	size_t room = 0, size = 0;
	ssize_t length = 1;
	char *text = NULL;

	*contents = (struct contents){ 0 };
	if (fd < 0)
		return fd;
	while (length > 0 && size <= limit) {
		text = vec_grow(text, &room, size + READ_BYTES + 1, 1);
		length = read(fd, text + size, MIN(room - 1, limit + 1) - size);
		size += MAX(length, 0);
	}
	if (length) {
		int err = length < 0 ? -errno : -EFBIG;

		free(text);
		return err;
	}
	text[size] = '\0';
	*contents = (struct contents){ text, size };
	return 0;
}

int confined_read(const struct confined *in, struct contents *contents, size_t limit,
		  const char *format, ...)
{
	FORMAT_PATH(path, format);
	return read_all(in, path, contents, limit);
}

DIR *confined_list(const struct confined *in, const char *format, ...)
{
	FORMAT_PATH(path, format);
	int fd = open_path(in, path, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (fd < 0)
		errno = -fd;
	else if (!dir)
		close(fd);
	return dir;
}
