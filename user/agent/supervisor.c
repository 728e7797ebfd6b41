// SPDX-License-Identifier: GPL-2.0-only
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include "agent/supervisor.h"
#include "lib/base.h"

static void send_to(const char *path, const char *state)
{
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strnlen(path, sizeof(address.sun_path));

	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	sendto(fd, state, strlen(state), MSG_DONTWAIT | MSG_NOSIGNAL, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + length);
}

void supervisor_tell(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");

	if (path)
		send_to(path, state);
}
