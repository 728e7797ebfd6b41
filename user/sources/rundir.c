// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sys/stat.h>
#include "sources/rundir.h"

int rundir_open_lock(const char *path)
{
	/* Every user may reach the socket, whatever the umask. */
	if (!mkdir(RUN_DIRECTORY, 0755))
		chmod(RUN_DIRECTORY, 0755);
	/* Only we can open it, or any user could take the lock. */
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}
