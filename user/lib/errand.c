// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include "lib/errand.h"

#define STACK_BYTES (512 << 10)

struct errand {
	void (*run)(void *context), (*release)(void *context);
	void *context;
	pthread_mutex_t lock; /* guards the two flags; whoever sets the second frees it all */
	pthread_cond_t changed;
	bool done, dropped;
};

int thread_start(void *(*run)(void *context), void *context)
{
	pthread_attr_t attr;
	pthread_t thread;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	pthread_attr_setsigmask_np(&attr, &all);
	err = pthread_create(&thread, &attr, run, context);
	pthread_attr_destroy(&attr);
	return -err;
}

void thread_wait(pthread_cond_t *changed, pthread_mutex_t *lock, const bool *flag,
		 __u64 deadline_ms)
{
	struct timespec deadline = { .tv_sec = (time_t)(deadline_ms / 1000),
				     .tv_nsec = (long)(deadline_ms % 1000) * 1000000 };

	while (!*flag && !pthread_cond_clockwait(changed, lock, CLOCK_MONOTONIC, &deadline))
		;
}

static void leave(struct errand *errand, bool *flag)
{
	bool last;

	pthread_mutex_lock(&errand->lock);
	*flag = true;
	last = errand->done && errand->dropped;
	pthread_cond_signal(&errand->changed);
	pthread_mutex_unlock(&errand->lock);
	if (!last)
		return;
	errand->release(errand->context);
	free(errand);
}

static void *run_errand(void *context)
{
	struct errand *errand = context;

	errand->run(errand->context);
	leave(errand, &errand->done);
	return NULL;
}

struct errand *errand_start(void (*run)(void *context), void (*release)(void *context),
			    void *context)
{
	struct errand *errand = must(malloc(sizeof(*errand)));

	*errand = (struct errand){ run, release, context, PTHREAD_MUTEX_INITIALIZER,
				   PTHREAD_COND_INITIALIZER };
	if (!thread_start(run_errand, errand))
		return errand;
	release(context);
	free(errand);
	return NULL;
}

void *errand_wait(struct errand *errand, __u64 ms)
{
	bool done;

	if (!errand)
		return NULL;
	pthread_mutex_lock(&errand->lock);
	thread_wait(&errand->changed, &errand->lock, &errand->done, now_ms() + ms);
	done = errand->done;
	pthread_mutex_unlock(&errand->lock);
	return done ? errand->context : NULL;
}

void errand_drop(struct errand **errand)
{
	if (*errand)
		leave(*errand, &(*errand)->dropped);
	*errand = NULL;
}
