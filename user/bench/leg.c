// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <linux/mempolicy.h>
#include "bench/leg.h"
#include "bench/statistics.h"
#include "lib/thread.h"
#include "sources/files.h"

#define MOST_NUMA_NODES 1024
#define WARM_TRIPS 32

/* Long enough to know a tick to a part in ten thousand. */
#define CALIBRATION_NS 500000

/* Keeps this thread, and the memory that it touches, on a NUMA node as far as it is allowed to be. */
static void settle_on(__u64 node)
{
	unsigned long nodes[MOST_NUMA_NODES / LONG_BIT] = { 0 };
	cpu_set_t allowed, near;
	char list[4096];

	if (node >= MOST_NUMA_NODES || sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	nodes[node / LONG_BIT] = 1UL << node % LONG_BIT;
	syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes, MOST_NUMA_NODES + 1);

	CPU_ZERO(&near);
	files_read(list, sizeof(list), "/sys/devices/system/node/node%llu/cpulist", node);
	for (char *at = list; *at >= '0' && *at <= '9'; at += *at == ',') {
		unsigned long cpu = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : cpu;

		for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, &near);
	}
	CPU_AND(&near, &near, &allowed);
	if (CPU_COUNT(&near))
		sched_setaffinity(0, sizeof(near), &near);
}

static void *work(void *context)
{
	struct leg *leg = context;

	settle_on(leg->end.numa);
	pthread_mutex_lock(&leg->lock);
	while (!leg->ending) {
		if (!leg->step) {
			pthread_cond_wait(&leg->changed, &leg->lock);
			continue;
		}
		pthread_mutex_unlock(&leg->lock);
		if (!leg->trouble.kind || leg->step == leg_close)
			leg->step(leg);
		pthread_mutex_lock(&leg->lock);
		leg->step = NULL;
		pthread_cond_broadcast(&leg->changed);
	}
	pthread_mutex_unlock(&leg->lock);
	return NULL;
}

int leg_start(struct leg *leg)
{
	pthread_mutex_init(&leg->lock, NULL);
	pthread_cond_init(&leg->changed, NULL);
	return thread_start(&leg->thread, work, leg);
}

void leg_take(struct leg *leg, int (*step)(struct leg *leg))
{
	pthread_mutex_lock(&leg->lock);
	leg->step = step;
	leg->resting = false;
	pthread_mutex_unlock(&leg->lock);
	pthread_cond_broadcast(&leg->changed);
}

void leg_rest(struct leg *leg)
{
	pthread_mutex_lock(&leg->lock);
	leg->resting = true;
	pthread_mutex_unlock(&leg->lock);
	pthread_cond_broadcast(&leg->changed);
}

static enum leg_state state_of(const struct leg *leg)
{
	return !leg->step ? LEG_IDLE : leg->resting ? LEG_RESTING : LEG_WORKING;
}

enum leg_state leg_wait(struct leg *leg, enum leg_state wanted, __u64 deadline_ms)
{
	enum leg_state state;

	pthread_mutex_lock(&leg->lock);
	while (state_of(leg) < wanted && now_ms() < deadline_ms)
		thread_wait(&leg->changed, &leg->lock, deadline_ms);
	state = state_of(leg);
	pthread_mutex_unlock(&leg->lock);
	return state;
}

void leg_free(struct leg *leg)
{
	pthread_join(leg->thread, NULL);
	free(leg->samples);
	free(leg);
}

int leg_fail(struct leg *leg, enum trouble_kind kind, const char *format, ...)
{
	va_list args;

	if (leg->trouble.kind)
		return -EIO;
	leg->trouble.kind = kind;
	va_start(args, format);
	vsnprintf(leg->trouble.evidence, sizeof(leg->trouble.evidence), format, args);
	va_end(args);
	return -EIO;
}

__u64 leg_begin(struct leg *leg)
{
	__u64 ns = now_ns();

	leg->progress.latest_ns = ns;
	leg->progress.started_ns = ns;
	return ns + leg->trial.ms * NS_PER_MS;
}

void leg_advance(struct leg *leg, __u64 bytes, __u64 ns)
{
	__u64 gap = ns - atomic_load_explicit(&leg->progress.latest_ns, memory_order_relaxed);

	if (gap > atomic_load_explicit(&leg->progress.longest_gap_ns, memory_order_relaxed))
		atomic_store_explicit(&leg->progress.longest_gap_ns, gap, memory_order_relaxed);
	atomic_store_explicit(&leg->progress.latest_ns, ns, memory_order_relaxed);
	atomic_store_explicit(&leg->progress.bytes, bytes, memory_order_relaxed);
}

/* The two clocks at one moment: the tightest of a few tries, as a thread may be preempted in one. */
static __u64 read_clocks(__u64 *ticks)
{
	__u64 ns = 0, tightest = ~0ULL;

	for (int i = 0; i < 4; i++) {
		__u64 before = now_ticks(), between = now_ns(), span = now_ticks() - before;

		if (span >= tightest)
			continue;
		tightest = span;
		ns = between;
		*ticks = before + span / 2;
	}
	return ns;
}

double leg_warm_up(struct leg *leg, int (*post)(void *state), int (*await)(void *state))
{
	__u64 first_ticks = 0, last_ticks = 0, first_ns = read_clocks(&first_ticks), last_ns;

	for (__u64 i = 0; i < MIN(WARM_TRIPS, leg->trial.count) && now_ns() < first_ns + WARM_NS;
	     i++)
		if (post(leg->state) || await(leg->state))
			return 0;
	do
		last_ns = read_clocks(&last_ticks);
	while (last_ns < first_ns + CALIBRATION_NS);
	return (double)(last_ns - first_ns) / (double)(last_ticks - first_ticks);
}

int leg_open(struct leg *leg)
{
	return leg->transport->open(leg);
}

int leg_connect(struct leg *leg)
{
	return leg->transport->connect(leg);
}

int leg_probe(struct leg *leg)
{
	return leg->transport->probe ? leg->transport->probe(leg) : 0;
}

int leg_arm(struct leg *leg)
{
	size_t room = MIN(leg->trial.count, MOST_ROUND_TRIPS) * sizeof(*leg->samples);

	leg->measure = (struct measure){ 0 };
	leg->progress.bytes = 0;
	leg->progress.started_ns = 0;
	leg->progress.latest_ns = 0;
	leg->progress.longest_gap_ns = 0;
	if (leg->trial.kind == TRIAL_PING_PONG && leg->trial.leads) {
		/* Touched now, so that no page fault is timed. */
		leg->samples = must(realloc(leg->samples, room));
		memset(leg->samples, 0xff, room);
	}
	return leg->transport->arm ? leg->transport->arm(leg) : 0;
}

int leg_run(struct leg *leg)
{
	struct measure *measure = &leg->measure;
	int err;

	if (!leg->trial.leads)
		leg_rest(leg);
	if (leg->trial.kind == TRIAL_PING_PONG) {
		err = leg->transport->ping_pong(leg);
		if (leg->trial.leads)
			statistics_summarise(measure, leg->samples, measure->messages);
		return err;
	}
	err = leg->transport->stream(leg);
	measure->bytes = leg->progress.bytes;
	measure->messages = measure->bytes / leg->trial.size;
	measure->ns = leg->progress.latest_ns - leg->progress.started_ns;
	return err;
}

int leg_verify(struct leg *leg)
{
	return leg->transport->verify ? leg->transport->verify(leg) : 0;
}

int leg_close(struct leg *leg)
{
	if (leg->state)
		leg->transport->close(leg);
	leg->ending = true;
	return 0;
}
