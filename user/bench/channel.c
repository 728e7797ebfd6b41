// SPDX-License-Identifier: GPL-2.0-only
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include "bench/channel.h"
#include "lib/addr.h"

/* A signal wakes only one thread, so the others look this often. */
#define GLANCE_MS 100
#define SEND_MS 20000
#define CONNECT_MS 5000

/* An opening message is small, and comes at once. */
#define MOST_OPENING_BYTES 1024
#define OPENING_MS 10000
#define MOST_CALLERS 256

volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = number;
}

void interruptions_catch(void)
{
	struct sigaction action = { .sa_handler = interrupt,
				    .sa_flags = SA_RESETHAND | SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup it stays ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

__u16 socket_port(int fd)
{
	union socket_address own = { .in6 = { 0 } };

	getsockname(fd, &own.any, &(socklen_t){ sizeof(own) });
	return ntohs(own.in.sin_port);
}

union ps_addr socket_peer(int fd)
{
	union socket_address peer = { .in6 = { 0 } };

	getpeername(fd, &peer.any, &(socklen_t){ sizeof(peer) });
	return peer.any.sa_family == AF_INET ? addr_from(AF_INET, &peer.in.sin_addr) :
					       addr_from(AF_INET6, &peer.in6.sin6_addr);
}

static int poll_until(struct pollfd *fds, size_t n, __u64 deadline_ms, bool interruptible)
{
	for (;;) {
		__u64 now = now_ms(), left = MAX(deadline_ms, now) - now;

		if (interruptible && interrupted)
			return -EINTR;
		if (poll(fds, n, MIN(left, GLANCE_MS)) > 0)
			return 0;
		if (!left)
			return -ETIMEDOUT;
	}
}

int socket_wait(int fd, short events, __u64 deadline_ms, bool interruptible)
{
	return poll_until(&(struct pollfd){ fd, events }, 1, deadline_ms, interruptible);
}

int socket_connect(int fd, const union socket_address *to, __u64 deadline_ms)
{
	int err = connect(fd, &to->any, sizeof(*to)) ? errno : 0;

	if (err != EINPROGRESS)
		return -err;
	err = socket_wait(fd, POLLOUT, deadline_ms, true);
	if (err)
		return err;
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &(socklen_t){ sizeof(err) });
	return -err;
}

static int prompt(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

static int dial_each(const struct addrinfo *first)
{
	int err = -EADDRNOTAVAIL;

	for (const struct addrinfo *at = first; at && err != -EINTR; at = at->ai_next) {
		int fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), why;
		union socket_address to = { .in6 = { 0 } };

		memcpy(&to, at->ai_addr, MIN(at->ai_addrlen, sizeof(to)));
		why = fd < 0 ? -errno : socket_connect(fd, &to, now_ms() + CONNECT_MS);
		if (!why)
			return prompt(fd);
		closep(&fd);
		/* A refusal says the most: the node is there. */
		err = err == -ECONNREFUSED && why != -EINTR ? err : why;
	}
	return err;
}

int channel_dial(const char *host, __u16 port, __u64 ms, struct error *error)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *first;
	__u64 deadline_ms = now_ms() + ms;
	struct word service = { "" };
	int fd;

	append(service.s, "%u", port);
	fd = getaddrinfo(host, service.s, &hints, &first);
	if (fd)
		return fail(error, -ENOENT, "cannot find the address of \"%s\": %s", host,
			    gai_strerror(fd));
	for (unsigned int pause_ms = 10;
	     (fd = dial_each(first)) == -ECONNREFUSED && !interrupted && now_ms() < deadline_ms;
	     pause_ms = MIN(2 * pause_ms, 250))
		usleep(pause_ms * 1000);
	freeaddrinfo(first);
	return fd < 0 ? fail_errno(error, fd, "cannot connect to %s, port %u", host, port) : fd;
}

static int describe(int err, __u64 ms, struct error *error)
{
	if (err == -EINTR)
		return fail(error, err, "interrupted");
	if (err == -ETIMEDOUT)
		return fail(error, err, "it has been silent for %llu s", ms / 1000);
	if (err == -ECONNRESET || err == -EPIPE)
		return fail(error, -ECONNRESET, "it hung up");
	return err ? fail_errno(error, err, "its connection failed") : 0;
}

int channel_send(int fd, const struct message *message, struct error *error)
{
	__u64 deadline_ms = now_ms() + SEND_MS;
	size_t length, sent = 0;
	CLEANUP(freep) char *bytes = message_encode(message, &length);
	int err = 0;

	while (!err && sent < length) {
		ssize_t more = send(fd, bytes + sent, length - sent, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (more >= 0)
			sent += more;
		else
			err = errno == EAGAIN ? socket_wait(fd, POLLOUT, deadline_ms, false) :
						-errno;
	}
	return describe(err, SEND_MS, error);
}

static int receive_all(int fd, char *bytes, size_t length, __u64 deadline_ms, bool interruptible)
{
	while (length) {
		int err = socket_wait(fd, POLLIN, deadline_ms, interruptible);
		ssize_t more = err ? 0 : recv(fd, bytes, length, MSG_DONTWAIT);

		if (more <= 0)
			return err ?: more ? -errno : -ECONNRESET;
		bytes += more;
		length -= more;
	}
	return 0;
}

int channel_receive(int fd, struct message *message, __u64 ms, bool interruptible,
		    struct error *error)
{
	__u64 deadline_ms = now_ms() + ms;
	CLEANUP(freep) char *body = NULL;
	char header[HEADER_BYTES];
	ssize_t length;
	int err = receive_all(fd, header, sizeof(header), deadline_ms, interruptible);

	message_free(message);
	*message = (struct message){ 0 };
	if (err)
		return describe(err, ms, error);
	length = header_decode(message, header, error);
	if (length < 0)
		return length;
	body = must(malloc(length + 1));
	err = receive_all(fd, body, length, deadline_ms, interruptible);
	return describe(err, ms, error) ?: message_decode(message, body, length, error);
}

void channel_refuse(int fd, const char *why)
{
	struct message refusal = { MESSAGE_REFUSAL, true };

	copy_name(refusal.text, why);
	channel_send(fd, &refusal, NULL);
}

struct caller {
	int fd; /* or -1, once it has been dealt with */
	__u64 deadline_ms;
	size_t length;
	char bytes[MOST_OPENING_BYTES];
};

int door_open(struct door *door, __u16 port, struct error *error)
{
	const int flags = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	union socket_address any = { .in6 = { AF_INET6, htons(port) } };

	*door = (struct door){ socket(AF_INET6, flags, 0) };
	/* Clusters often boot with ipv6.disable=1. */
	if (door->fd < 0) {
		any.any.sa_family = AF_INET;
		door->fd = socket(AF_INET, flags, 0);
	}
	setsockopt(door->fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	setsockopt(door->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(door->fd, &any.any, sizeof(any)) || listen(door->fd, SOMAXCONN))
		return fail_errno(error, -errno, "cannot listen on port %u", port);
	return 0;
}

void door_close(struct door *door)
{
	vec_for_each(caller, &door->callers)
		closep(&caller->fd);
	vec_free(&door->callers);
	closep(&door->fd);
	door->fd = -1;
}

/* Returns 1 once it has sent its message, 0 while it yet may, and otherwise a negative errno. */
static int hear(struct caller *caller, enum message_type type, struct message *message)
{
	ssize_t body, more = recv(caller->fd, caller->bytes + caller->length,
				  sizeof(caller->bytes) - caller->length, 0);
	struct error why;

	if (more <= 0)
		return -ECONNRESET;
	caller->length += more;
	if (caller->length < HEADER_BYTES)
		return 0;

	message_free(message);
	*message = (struct message){ 0 };
	body = header_decode(message, caller->bytes, &why);
	if (body == -EPROTONOSUPPORT) {
		union ps_addr peer = socket_peer(caller->fd);

		/* Our header tells it the same of us. */
		channel_refuse(caller->fd, "another version");
		log_line("turned away %s: %s", addr_text(&peer).s, why.text);
	}
	if (body < 0 || message->type != type || message->is_answer ||
	    HEADER_BYTES + body > MOST_OPENING_BYTES)
		return -EPROTO;
	if (caller->length < HEADER_BYTES + (size_t)body)
		return 0;
	return message_decode(message, caller->bytes + HEADER_BYTES, body, NULL) ?: 1;
}

static void let_in(struct door *door)
{
	int fd = accept4(door->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;
	if (door->callers.n == MOST_CALLERS)
		door->callers.at->deadline_ms = 0;
	*vec_push(&door->callers) = (struct caller){ fd, now_ms() + OPENING_MS };
}

static void drop_late(struct door *door)
{
	__u64 now = now_ms();

	vec_for_each(caller, &door->callers)
		if (caller->deadline_ms <= now)
			closep(&caller->fd);
	vec_keep(caller, &door->callers, caller->deadline_ms > now);
}

int door_accept(struct door *door, enum message_type type, struct message *message,
		__u64 deadline_ms)
{
	for (drop_late(door); now_ms() < deadline_ms; drop_late(door)) {
		struct pollfd fds[MOST_CALLERS + 1] = { { door->fd, POLLIN } };
		size_t n = door->callers.n;

		for (size_t i = 0; i < n; i++)
			fds[i + 1] = (struct pollfd){ door->callers.at[i].fd, POLLIN };
		if (poll_until(fds, n + 1, MIN(deadline_ms, now_ms() + OPENING_MS), true) == -EINTR)
			return -EINTR;
		for (size_t i = 0; i < n; i++) {
			struct caller *caller = &door->callers.at[i];
			int fd = caller->fd,
			    heard = fds[i + 1].revents ? hear(caller, type, message) : 0;

			if (heard)
				caller->deadline_ms = 0;
			if (heard > 0) {
				caller->fd = -1;
				return prompt(fd);
			}
		}
		if (fds[0].revents)
			let_in(door);
	}
	return -ETIMEDOUT;
}
