/* SPDX-License-Identifier: GPL-2.0-only */
/* One call in a thread of its own, so that the caller can stop waiting for it. */
#ifndef PLANESTAT_LIB_ERRAND_H
#define PLANESTAT_LIB_ERRAND_H

#include "lib/base.h"

struct errand;

/* Returns NULL if no thread can be had. @release frees @context, once both sides are done with it. */
struct errand *errand_start(void (*run)(void *context), void (*release)(void *context),
			    void *context);

/* Returns the context once the call has returned, or NULL if @ms pass first. */
void *errand_wait(struct errand *errand, __u64 ms);

/* Does not wait. @errand may point to NULL. */
void errand_drop(struct errand **errand);

#endif
