// SPDX-License-Identifier: GPL-2.0-only
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include "lib/addr.h"
#include "model/attempts.h"
#include "sources/reach.h"

/* Long enough for the SYN to be sent again, a second after a lost one. */
#define TIMEOUT_MS 2000

static void settle(struct probe_result *probe, enum probe_outcome outcome, int err)
{
	probe->outcome = outcome;
	copy_name(probe->error, err ? strerror(err) : "");
}

static void settle_connect(struct probe_result *probe, int err)
{
	switch (err) {
	case 0:
		settle(probe, PROBE_CONNECTED, 0);
		break;
	case ECONNREFUSED:
	case ECONNRESET:
		settle(probe, PROBE_REFUSED, err);
		break;
	case ENETUNREACH:
	case EHOSTUNREACH:
	case EACCES: /* prohibited, by a route or a router */
	case EINVAL: /* a black hole */
		settle(probe, PROBE_UNREACHABLE, err);
		break;
	default:
		settle(probe, PROBE_NOT_SENT, err);
	}
}

/* Returns a socket that is connecting, or -1 once @probe is settled. */
static int start(struct probe_result *probe, __u32 ifindex)
{
	union socket_address to = socket_address(&probe->to, probe->port);
	union socket_address from = socket_address(&probe->from, 0);
	int fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 ||
	    (ifindex && (setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex, sizeof(ifindex)) ||
			 bind(fd, &from.any, sizeof(from))))) {
		settle(probe, PROBE_NOT_SENT, errno);
	} else if (connect(fd, &to.any, sizeof(to)) && errno != EINPROGRESS) {
		settle_connect(probe, errno);
	} else {
		settle(probe, PROBE_TIMED_OUT, ETIMEDOUT);
		return fd;
	}
	closep(&fd);
	return -1;
}

static void wait_for(struct probe_result *probes, struct pollfd *sockets, size_t n)
{
	__u64 deadline_ms = now_ms() + TIMEOUT_MS;
	size_t open = 0;

	for (size_t i = 0; i < n; i++)
		open += sockets[i].fd >= 0;
	for (__u64 ms = now_ms(); open && ms < deadline_ms; ms = now_ms()) {
		if (poll(sockets, n, deadline_ms - ms) <= 0)
			continue;
		for (size_t i = 0; i < n; i++) {
			socklen_t size = sizeof(int);
			int err = 0;

			if (!sockets[i].revents)
				continue;
			getsockopt(sockets[i].fd, SOL_SOCKET, SO_ERROR, &err, &size);
			settle_connect(&probes[i], err);
			close(sockets[i].fd);
			sockets[i].fd = -1;
			open--;
		}
	}
	for (size_t i = 0; i < n; i++)
		closep(&sockets[i].fd);
}

void reach_endpoints(struct facts *facts)
{
	struct routing *routing = &facts->routing;
	VEC(struct pollfd) sockets = { 0 };
	attempt_list attempts = { 0 };
	struct rlimit files;

	/* The most endpoints, from each of sixteen rails, would pass the usual soft limit. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });

	routing->probed = true;
	for (unsigned int plane = 0; plane < facts->map.nr_planes; plane++)
		vec_for_each(endpoint, &facts->map.planes[plane].design.endpoints)
			attempts_plan(&attempts, facts, plane, endpoint);
	vec_for_each(attempt, &attempts) {
		struct probe_result *probe;

		if (attempt_result(routing, attempt))
			continue;
		probe = vec_push(&routing->probes);
		*probe = attempt->probe;
		*vec_push(&sockets) = (struct pollfd){ start(probe, attempt->ifindex), POLLOUT };
	}
	wait_for(routing->probes.at, sockets.at, sockets.n);
	vec_free(&sockets);
	vec_free(&attempts);
}
