// SPDX-License-Identifier: GPL-2.0-only
/*
 * The transport for a plane without RDMA, and for timing management. A leg has one connection where
 * it would have had a queue pair, bound to its port, and each has a thread, as one cannot fill a
 * fast link. Only the passive end listens, and only for the other's key.
 */
#include <endian.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <linux/sockios.h>
#include "bench/channel.h"
#include "bench/leg.h"
#include "lib/addr.h"
#include "lib/thread.h"

#define GLANCE_MS 20
#define TALLY_US 5000
#define WARM_MS 100
#define MOST_UNSENT (256 << 10)

/* Management is timed, not loaded. */
#define PING_PAUSE_US 5000

struct stream {
	struct leg *leg;
	int fd;
	pthread_t thread;
	_Atomic __u64 written;
	_Atomic int error;
};

struct tcp {
	struct leg *leg;
	int listening;
	char *bytes; /* zeroes to send */
	unsigned int n;
	struct stream streams[MOST_QPS];
};

static int bound_socket(struct leg *leg)
{
	union socket_address own = socket_address(&leg->own.ip, 0);
	int fd = socket(own.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ MOST_UNSENT }, sizeof(int));
	/* Between two addresses of one node, packets come by the loopback device. */
	if (!leg->spec.loopback)
		setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, leg->bound, strlen(leg->bound));
	if (!bind(fd, &own.any, sizeof(own)))
		return fd;
	leg_fail(leg, TROUBLE_SET_UP, "binding to %s failed: %s", addr_text(&leg->own.ip).s,
		 strerror(errno));
	closep(&fd);
	return -EIO;
}

static int open_leg(struct leg *leg)
{
	struct tcp *t = must(calloc(1, sizeof(*t)));

	*t = (struct tcp){ leg, -1, must(calloc(1, leg->spec.size)) };
	leg->state = t;
	leg->end.memory = MEMORY_HOST;
	if (!leg->spec.passive)
		return 0;
	t->listening = bound_socket(leg);
	if (t->listening < 0 || listen(t->listening, MOST_QPS))
		return leg_fail(leg, TROUBLE_SET_UP, "listening failed: %s", strerror(errno));
	leg->own.port = socket_port(t->listening);
	return 0;
}

static int accept_stream(struct tcp *t, __u64 deadline_ms)
{
	int err;

	while (!(err = socket_wait(t->listening, POLLIN, deadline_ms, true)) &&
	       now_ms() < deadline_ms) {
		int fd = accept4(t->listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		__be64 key;

		if (fd >= 0 && !socket_wait(fd, POLLIN, MIN(deadline_ms, now_ms() + 1000), true) &&
		    recv(fd, &key, sizeof(key), 0) == sizeof(key) &&
		    key == htobe64(t->leg->own.key))
			return fd;
		closep(&fd);
	}
	return err ?: -ETIMEDOUT;
}

static int dial_stream(struct leg *leg, __u64 deadline_ms)
{
	union socket_address peer = socket_address(&leg->peer.ip, leg->peer.port);
	__be64 key = htobe64(leg->peer.key);
	int fd = bound_socket(leg), err = fd < 0 ? fd : socket_connect(fd, &peer, deadline_ms);

	if (!err && send(fd, &key, sizeof(key), MSG_NOSIGNAL) == sizeof(key))
		return fd;
	closep(&fd);
	return err ?: -EPIPE;
}

static int connect_leg(struct leg *leg)
{
	__u64 deadline_ms = now_ms() + STALL_MS;
	struct tcp *t = leg->state;

	while (t->n < leg->spec.qps) {
		int fd = leg->spec.passive ? accept_stream(t, deadline_ms) :
					     dial_stream(leg, deadline_ms);

		if (fd < 0)
			return leg_fail(leg, TROUBLE_SILENT, "a TCP connection with %s failed: %s",
					addr_text(&leg->peer.ip).s, strerror(-fd));
		t->streams[t->n++] = (struct stream){ leg, fd };
	}
	closep(&t->listening);
	t->listening = -1;
	return 0;
}

/* Sends until there has been enough, and discards what comes, until the leg stops. */
static void *flow(void *context)
{
	struct stream *s = context;
	const struct trial *trial = &s->leg->trial;
	const struct tcp *t = s->leg->state;

	while (!leg_is_stopping(s->leg) && !s->error) {
		struct pollfd ready = {
			s->fd, POLLIN | (trial->leads && !leg_has_enough(s->leg) ? POLLOUT : 0)
		};
		ssize_t moved = 1;

		poll(&ready, 1, GLANCE_MS);
		if (ready.revents & POLLOUT) {
			moved = send(s->fd, t->bytes, trial->size, MSG_NOSIGNAL);
			s->written += MAX(moved, 0);
		}
		if (ready.revents & ~POLLOUT)
			moved = recv(s->fd, NULL, MOST_SIZE, MSG_TRUNC);
		if (!moved || (moved < 0 && errno != EAGAIN))
			s->error = moved ? errno : ECONNRESET;
	}
	return NULL;
}

/* What the peer has acknowledged; and in @queued, what it has not. */
static __u64 delivered(struct tcp *t, __u64 *queued)
{
	__u64 bytes = 0;

	*queued = 0;
	for (struct stream *s = t->streams; s < t->streams + t->n; s++) {
		__u64 written = s->written;
		int waiting = 0;

		ioctl(s->fd, SIOCOUTQ, &waiting);
		bytes += written - MIN((__u64)waiting, written);
		*queued += waiting;
		if (s->error)
			leg_fail(t->leg, TROUBLE_SILENT, "a TCP connection broke: %s",
				 strerror(s->error));
	}
	return bytes;
}

static void lead_stream(struct tcp *t)
{
	struct leg *leg = t->leg;
	__u64 wanted = leg->trial.count * leg->trial.size, before, until, queued, ns, bytes = 0;

	usleep(MIN(WARM_MS, leg->trial.ms / 10) * 1000);
	before = delivered(t, &queued);
	until = leg_begin(leg);
	do {
		__u64 total;

		usleep(TALLY_US);
		total = delivered(t, &queued);
		ns = now_ns();
		if (total > before + bytes) {
			bytes = total - before;
			leg_advance(leg, bytes, ns);
		} else if (ns - leg->progress.latest_ns > STALL_MS * NS_PER_MS) {
			leg_fail(leg, TROUBLE_SILENT, "nothing arrived for %d s", STALL_MS / 1000);
		}
	} while (!leg->trouble.kind && !leg_has_enough(leg) &&
		 (!bytes || (bytes < wanted && ns < until)));

	/* What is still queued would load the next trial. */
	leg->enough = true;
	for (until = now_ms() + STALL_MS;
	     queued && !leg->trouble.kind && !leg_is_stopping(leg) && now_ms() < until;
	     usleep(TALLY_US))
		delivered(t, &queued);
}

static int stream(struct leg *leg)
{
	struct tcp *t = leg->state;
	unsigned int started = 0;

	while (started < t->n &&
	       !thread_start(&t->streams[started].thread, flow, &t->streams[started]))
		started++;
	if (started < t->n)
		leg_fail(leg, TROUBLE_SET_UP, "no thread could be started");
	else if (leg->trial.leads)
		lead_stream(t);
	if (leg->trouble.kind)
		leg->stop = true;
	leg_rest(leg);
	while (started)
		pthread_join(t->streams[--started].thread, NULL);
	return leg->trouble.kind ? -EIO : 0;
}

/* Moves one whole message. Returns 1 if the end that follows is told to stop. */
static int exchange(struct tcp *t, short direction)
{
	struct leg *leg = t->leg;
	__u64 deadline_ms = now_ms() + STALL_MS;
	int fd = t->streams->fd;

	for (size_t left = leg->trial.size; left;) {
		ssize_t moved = direction == POLLOUT ? send(fd, t->bytes, left, MSG_NOSIGNAL) :
						       recv(fd, NULL, left, MSG_TRUNC);

		if (moved > 0) {
			left -= moved;
			continue;
		}
		if (!moved || errno != EAGAIN)
			return leg_fail(leg, TROUBLE_SILENT, "a TCP connection broke: %s",
					strerror(moved ? errno : ECONNRESET));
		if (!leg->trial.leads && leg_is_stopping(leg))
			return 1;
		if (leg->trial.leads && now_ms() > deadline_ms)
			return leg_fail(leg, TROUBLE_SILENT, "no answer came for %d s",
					STALL_MS / 1000);
		poll(&(struct pollfd){ fd, direction }, 1, GLANCE_MS);
	}
	return 0;
}

static int ping(void *t)
{
	return exchange(t, POLLOUT);
}

static int await_pong(void *t)
{
	return exchange(t, POLLIN);
}

static int ping_pong(struct leg *leg)
{
	int err;

	if (leg->trial.leads)
		return leg_time_round_trips(leg, ping, await_pong,
					    leg->trial.paced ? PING_PAUSE_US : 0);
	while (!(err = await_pong(leg->state) ?: ping(leg->state)))
		;
	return MIN(err, 0);
}

/* Drops the last trial's stragglers. */
static int arm(struct leg *leg)
{
	struct tcp *t = leg->state;

	for (unsigned int i = 0; i < t->n; i++)
		recv(t->streams[i].fd, NULL, INT32_MAX, MSG_TRUNC);
	return 0;
}

static void close_leg(struct leg *leg)
{
	struct tcp *t = leg->state;

	/* With a reset, so that nothing goes on being sent. */
	for (struct stream *s = t->streams; s < t->streams + t->n; s++) {
		setsockopt(s->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1 },
			   sizeof(struct linger));
		close(s->fd);
	}
	closep(&t->listening);
	free(t->bytes);
	free(t);
}

const struct leg_transport tcp_transport = {
	.open = open_leg,
	.connect = connect_leg,
	.arm = arm,
	.stream = stream,
	.ping_pong = ping_pong,
	.close = close_leg,
};
