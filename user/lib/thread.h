/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads that do whatever may hang, so that the main one never waits. */
#ifndef PLANESTAT_LIB_THREAD_H
#define PLANESTAT_LIB_THREAD_H

#include <pthread.h>
#include "lib/base.h"

/* The thread takes no signals, and with a NULL @thread is detached. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* Returns false, and lets the thread go, if it has not ended within @seconds. */
bool thread_join(pthread_t thread, int seconds);

/* Waits for @changed until @deadline_ms of now_ms(). Returns false once that has passed. */
bool thread_wait(pthread_cond_t *changed, pthread_mutex_t *lock, __u64 deadline_ms);

#endif
