// SPDX-License-Identifier: GPL-2.0-only
#include "lib/errand.h"
#include "lib/thread.h"

struct errand {
	void (*run)(void *context), (*release)(void *context);
	void *context;
	pthread_mutex_t lock; /* guards the two flags; whoever sets the second frees it all */
	pthread_cond_t changed;
	bool done, dropped;
};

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
	if (!thread_start(NULL, run_errand, errand))
		return errand;
	release(context);
	free(errand);
	return NULL;
}

void *errand_wait(struct errand *errand, __u64 ms)
{
	__u64 deadline_ms = now_ms() + ms;
	bool done;

	if (!errand)
		return NULL;
	pthread_mutex_lock(&errand->lock);
	while (!errand->done && thread_wait(&errand->changed, &errand->lock, deadline_ms))
		;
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
