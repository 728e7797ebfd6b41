/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread that repeats one probe of one port. Everything else reads its last result. */
#ifndef PLANESTAT_SOURCES_SAMPLER_H
#define PLANESTAT_SOURCES_SAMPLER_H

#include "sources/probe.h"

struct sampler;

/*
 * Leaves *@sampler running @kind on @target, starting it again only if the target differs; or
 * with no @target, stops it. Stopping does not wait: the thread frees itself once its driver lets it.
 */
void sampler_ensure(struct sampler **sampler, enum probe_kind kind,
		    const struct probe_target *target);

/* Waits for the first result, but not past @deadline_ms. Each of these takes a NULL @sampler. */
void sampler_wait(struct sampler *sampler, __u64 deadline_ms);

/* Returns whether there has been a reading. */
bool sampler_read(struct sampler *sampler, struct reading *reading);

/* Whether its driver has held it for so long that its values are stale. */
bool sampler_is_stuck(struct sampler *sampler, __u64 ms);

/* Adds a PROBE_QPS sampler's queue pairs, or says in @error why it has none. */
int sampler_read_qps(struct sampler *sampler, qp_list *qps, struct error *error);

#endif
