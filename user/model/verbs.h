/* SPDX-License-Identifier: GPL-2.0-only */
/* Verbs calls that have failed. */
#ifndef PLANESTAT_MODEL_VERBS_H
#define PLANESTAT_MODEL_VERBS_H

#include <planestat/uapi.h>
#include <planestat/verbs.h>
#include "model/owner.h"

/*
 * One process's failures of one call, on one device, with one errno. A record lasts until there has
 * been none for the window. A library's tests for a feature are left out, and so is destroying.
 */
struct verbs_failure {
	struct owner owner;
	char device[PS_DEVICE_NAME]; /* empty if it had gone */
	int error; /* an errno, positive */
	__u64 count;
	__s64 first, last; /* in seconds since the epoch */

	/* Of the latest: */
	struct ps_request asked;
	__u64 memlock_bytes; /* PS_UNKNOWN if it had no limit, or had CAP_IPC_LOCK */
	__u64 pinned_bytes; /* already, by the whole process */
};

/* "ibv_reg_mr" */
const char *verb_name(enum ps_verb verb);

/* "host", "dma-buf" or "peer"; NULL for PS_MEMORY_NONE. */
const char *memory_name(enum ps_memory memory);

/*
 * Whether a failure is only a library finding out what the device can do. That is any call that
 * could not have worked, and any "not supported" but a registration's.
 */
bool verbs_is_trial(const struct ps_request *asked, int error);

/* Whether it gave a GID or a partition key. */
static inline bool verbs_concerns_path(const struct ps_request *asked)
{
	return asked->flags & (PS_ASKED_GID | PS_ASKED_PKEY);
}

/* Whether a call failed for want of locked memory. Queues are pinned too, and not only regions. */
bool verbs_hit_memlock(const struct ps_request *asked, int error, __u64 memlock_bytes,
		       __u64 pinned_bytes);

#endif
