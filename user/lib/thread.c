// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include "lib/thread.h"

#define STACK_BYTES (512 << 10)

int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	pthread_attr_t attr;
	pthread_t detached;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	pthread_attr_setsigmask_np(&attr, &all);
	if (!thread)
		pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	err = pthread_create(thread ?: &detached, &attr, run, context);
	pthread_attr_destroy(&attr);
	return -err;
}

bool thread_join(pthread_t thread, int seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += seconds;
	if (!pthread_timedjoin_np(thread, NULL, &deadline))
		return true;
	pthread_detach(thread);
	return false;
}

bool thread_wait(pthread_cond_t *changed, pthread_mutex_t *lock, __u64 deadline_ms)
{
	struct timespec deadline = { .tv_sec = (time_t)(deadline_ms / 1000),
				     .tv_nsec = (long)(deadline_ms % 1000) * 1000000 };

	return !pthread_cond_clockwait(changed, lock, CLOCK_MONOTONIC, &deadline);
}
