// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include "lib/outfile.h"

/* Beside the file, as rename() needs, and hidden, so that no glob takes it for the file. */
static int open_draft(struct outfile *file, mode_t mode)
{
	const char *name = basename(file->path);
	int fd;

	if (asprintf(&file->draft, "%.*s.planestat-XXXXXX", (int)(name - file->path), file->path) <
	    0)
		must(NULL);
	fd = mkostemp(file->draft, O_CLOEXEC);
	if (fd >= 0) {
		fchmod(fd, mode);
		return fd;
	}
	free(file->draft);
	file->draft = NULL;
	return -1;
}

int outfile_open(struct outfile *file, const char *path, struct error *error)
{
	CLEANUP(closep) int fd = -1;
	struct stat old;
	mode_t mask;

	if (!path || !strcmp(path, "-"))
		return 0;
	mask = umask(0);
	umask(mask);
	/* Past a limit on file size, fail the write and not the process, which has a draft to remove. */
	signal(SIGXFSZ, SIG_IGN);

	file->path = realpath(path, NULL) ?: must(strdup(path));
	if (stat(path, &old))
		fd = open_draft(file, 0666 & ~mask);
	else if (!S_ISREG(old.st_mode))
		fd = open(path, O_WRONLY | O_CLOEXEC);
	else if (!access(path, W_OK))
		fd = open_draft(file, old.st_mode & 0777);
	if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
		return fail_errno(error, -errno, "cannot write %s", path);
	return 0;
}

int outfile_commit(struct outfile *file, struct error *error)
{
	if (fflush(stdout) || ferror(stdout) ||
	    (file->draft && (fsync(STDOUT_FILENO) || rename(file->draft, file->path))))
		return fail_errno(error, errno ? -errno : -EIO, "cannot write %s",
				  file->path ?: "the output");
	free(file->draft);
	file->draft = NULL;
	return 0;
}

void outfile_close(struct outfile *file)
{
	if (file->draft)
		unlink(file->draft);
	free(file->draft);
	free(file->path);
}
