// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <time.h>
#include "sources/record.h"

#define POLL_NS (200 * NS_PER_MS)

/* The module's last round is due as the time runs out, and gets this long to arrive. */
#define LAST_ROUND_NS (200 * NS_PER_MS)
#define LAST_ROUND_POLL_NS (5 * NS_PER_MS)

__u64 record_now(const struct timeline *t)
{
	return clock_ns(CLOCK_MONOTONIC) - t->start_ns;
}

/* Returns whether one of the blocked @signals came within @ns, which is under a second. */
static bool signalled(const sigset_t *signals, __u64 ns)
{
	return sigtimedwait(signals, NULL, &(struct timespec){ .tv_nsec = (long)ns }) > 0;
}

static void follow(struct timeline *t, struct record_packets *packets,
		   struct record_hardware *hardware, const sigset_t *signals)
{
	if (isatty(STDERR_FILENO))
		log_line("recording for %g s; Ctrl-C ends it early",
			 (double)t->length_ns / NS_PER_S);

	for (__u64 now; (now = record_now(t)) < t->length_ns;) {
		if (signalled(signals, MIN(POLL_NS, t->length_ns - now))) {
			now = record_now(t);
			t->interrupted = now < t->length_ns;
			t->length_ns = MIN(now, t->length_ns);
			return;
		}
		record_hardware_poll(hardware);
		record_packets_poll(packets);
	}
	while (record_hardware_poll(hardware) && record_now(t) < t->length_ns + LAST_ROUND_NS)
		if (signalled(signals, LAST_ROUND_POLL_NS))
			return;
}

int record_run(struct timeline *t, struct error *error)
{
	struct record_hardware *hardware;
	struct record_packets *packets;
	sigset_t signals, before;
	bool counting, sampling;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, &before);

	/* This forks, and comes first so that the child has no share in the module's socket. */
	packets = record_packets_open(t, error);
	if (packets) {
		hardware = record_hardware_open(t);
		t->start_ns = clock_ns(CLOCK_MONOTONIC);
		t->start_unix_ns = clock_ns(CLOCK_REALTIME);
		counting = record_packets_start(packets);
		sampling = record_hardware_start(hardware);
		if (counting || sampling)
			follow(t, packets, hardware, &signals);
		else
			t->length_ns = 0;
		record_hardware_close(hardware);
		record_packets_close(packets);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return packets ? 0 : -EINVAL;
}
