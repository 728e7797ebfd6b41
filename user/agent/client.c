// SPDX-License-Identifier: GPL-2.0-only
#include <sys/socket.h>
#include <sys/un.h>
#include "agent/client.h"
#include "agent/wire.h"

#define TIMEOUT_SECONDS 10

/* Under node-problem-detector's and NHC's 5 s, so that the answer is ours and not a timeout. */
#define LAST_TIMEOUT_SECONDS 4

static int receive_all(void *bytes, size_t size, void *fd)
{
	while (size) {
		ssize_t length = recv(*(int *)fd, bytes, size, 0);

		if (length <= 0)
			return length ? -errno : -ECONNRESET;
		bytes = (char *)bytes + length;
		size -= length;
	}
	return 0;
}

static int connect_to_agent(int fd, int seconds)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = AGENT_SOCKET };
	struct timeval timeout = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return 0;
	/* A socket that refuses is one that a crash left. */
	return errno == ENOENT || errno == ECONNREFUSED ? -ESRCH : -errno;
}

bool agent_is_running(void)
{
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int err = connect_to_agent(fd, 0);

	return !err || err == -EAGAIN;
}

int client_fetch(unsigned int want, struct model **model, struct error *error)
{
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct wire_hello hello = wire_hello(want);
	int seconds = want & WANT_LAST ? LAST_TIMEOUT_SECONDS : TIMEOUT_SECONDS;
	int err = fd < 0 ? -errno : connect_to_agent(fd, seconds);

	if (!err && send(fd, &hello, sizeof(hello), MSG_NOSIGNAL) < 0)
		err = -errno;
	err = err ?: receive_all(&hello, sizeof(hello), &fd);
	if (!err && !wire_compatible(&hello))
		return fail(error, -EPROTO, "the agent is another build (%.24s); restart it",
			    hello.version);

	if (!err) {
		*model = model_new();
		err = wire_receive(*model, receive_all, &fd);
	}
	if (err == -EAGAIN)
		return fail(error, err, "the agent did not answer within %d seconds", seconds);
	if (err == -ECONNRESET || err == -EPIPE)
		return fail(
			error, err,
			"the agent hung up: it is stopping, or you have too many requests open");
	return err ? fail_errno(error, err, "cannot ask the agent at " AGENT_SOCKET) : 0;
}
