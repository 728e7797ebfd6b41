/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A leg is one end of the traffic between two ports. It has a thread of its own, near its port,
 * which takes one step at a time. The leg is that thread's during a step and the station's between
 * them; only the atomic members are shared.
 */
#ifndef PLANESTAT_BENCH_LEG_H
#define PLANESTAT_BENCH_LEG_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include "bench/protocol.h"
#include "model/inventory.h"

#define NS_PER_MS 1000000ULL

/* With no progress for this long, a path is dead. */
#define STALL_MS 5000

/* The longest warm-up. */
#define WARM_NS (20 * NS_PER_MS)

struct leg;

/* What differs between RDMA and TCP. Each step reports a failure with leg_fail(). */
struct leg_transport {
	int (*open)(struct leg *leg);
	int (*connect)(struct leg *leg);
	int (*probe)(struct leg *leg);
	int (*arm)(struct leg *leg);
	int (*stream)(struct leg *leg);
	int (*ping_pong)(struct leg *leg);
	int (*verify)(struct leg *leg);
	void (*close)(struct leg *leg);
};

extern const struct leg_transport rdma_transport, tcp_transport;

struct leg {
	/* The station's to set: */
	struct leg_spec spec;
	const struct leg_transport *transport;
	const struct inventory *inventory;
	char pci[PCI_NAME];
	char bound[PS_NETDEV_NAME]; /* the netdev that has its address */
	__u16 pkey_index;
	__u32 mtu;
	struct leg_address own, peer;
	struct trial trial;
	atomic_bool enough; /* post no more */
	atomic_bool stop; /* and no longer serve the other end, which has done so */

	struct bench_end end;
	struct trouble trouble;
	struct measure measure;
	int unpinned; /* the errno with which memory could not be pinned, or 0 */
	void *state; /* the transport's */

	/* Of the trial under way: */
	struct {
		_Atomic __u64 bytes, started_ns, latest_ns, longest_gap_ns;
	} progress;
	__u32 *samples; /* each round trip, in nanoseconds */

	pthread_t thread;
	pthread_cond_t changed;
	pthread_mutex_t lock; /* guards the next two */
	int (*step)(struct leg *leg); /* under way, or NULL */
	bool resting; /* it has done its own part of the step, and only serves the other end */
	bool ending;
};

/* Starts the thread of a leg that has been filled in. */
int leg_start(struct leg *leg);

/* The steps. None but the last is taken once the leg is in trouble. */
int leg_open(struct leg *leg);
int leg_connect(struct leg *leg);
int leg_probe(struct leg *leg);
int leg_arm(struct leg *leg);
int leg_run(struct leg *leg);
int leg_verify(struct leg *leg);
int leg_close(struct leg *leg); /* it ends the thread */

/* Has the thread take a step, when it is not in one. */
void leg_take(struct leg *leg, int (*step)(struct leg *leg));

enum leg_state { LEG_WORKING, LEG_RESTING, LEG_IDLE };

/* Waits until the leg has come as far as @wanted, but not past the deadline. Returns how far it has. */
enum leg_state leg_wait(struct leg *leg, enum leg_state wanted, __u64 deadline_ms);

/* Frees a leg whose last step has ended. */
void leg_free(struct leg *leg);

/* For transports: */

/* Records the first failure, and returns -EIO. */
int leg_fail(struct leg *leg, enum trouble_kind kind, const char *format, ...) PRINTF(3, 4);

static inline __u64 now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline __u64 ms_until(__u64 deadline_ms)
{
	__u64 ms = now_ms();

	return deadline_ms > ms ? deadline_ms - ms : 0;
}

static inline bool leg_has_enough(const struct leg *leg)
{
	return atomic_load_explicit(&leg->enough, memory_order_relaxed);
}

static inline bool leg_is_stopping(const struct leg *leg)
{
	return atomic_load_explicit(&leg->stop, memory_order_relaxed);
}

/* Says that all that is left of this step is to serve the other end. */
void leg_rest(struct leg *leg);

/* Starts the clock, once the leg is warm. Returns when the trial must end. */
__u64 leg_begin(struct leg *leg);

/* Notes that @bytes in all have arrived by @ns. */
void leg_advance(struct leg *leg, __u64 bytes, __u64 ns);

/* Far cheaper than the clock, against which each trial measures its rate. */
static inline __u64 now_ticks(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#else
	return now_ns();
#endif
}

/* Warms up with @post and @await. Returns the length of a tick in nanoseconds, or 0 on failure. */
double leg_warm_up(struct leg *leg, int (*post)(void *state), int (*await)(void *state));

/*
 * Times each of a trial's round trips. @post sends a message and @await waits for its answer. Unless
 * there is a pause between them, the time is read while the next is on its way, so it adds nothing.
 */
static inline __attribute__((always_inline)) int leg_time_round_trips(struct leg *leg,
								      int (*post)(void *state),
								      int (*await)(void *state),
								      unsigned int pause_us)
{
	__u32 *sample = leg->samples, *end = sample + MIN(leg->trial.count, MOST_ROUND_TRIPS);
	double tick_ns = leg_warm_up(leg, post, await);
	__s64 left_ns = leg->trial.ms * NS_PER_MS;
	void *state = leg->state;
	__u64 last = now_ticks();
	int err = tick_ns ? post(state) : -EIO;

	while (!err && !(err = await(state))) {
		bool more = sample + 1 < end && left_ns > 0 && !leg_has_enough(leg);
		__u64 ticks;
		__s64 ns;

		err = more && !pause_us ? post(state) : 0;
		ticks = now_ticks();
		ns = (double)(__s64)(ticks - last) * tick_ns;
		*sample++ = MIN((__u64)ns, UINT32_MAX);
		left_ns -= ns;
		last = ticks;
		if (!more)
			break;
		if (pause_us) {
			usleep(pause_us);
			last = now_ticks();
			err = post(state);
		}
	}
	leg->measure.messages = sample - leg->samples;
	return err;
}

#endif
