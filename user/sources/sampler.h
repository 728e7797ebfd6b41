/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread for each RDMA port, which makes every call that reaches its driver.
 * Such a call can hang for a minute, so all others read its last results.
 */
#ifndef PLANESTAT_SOURCES_SAMPLER_H
#define PLANESTAT_SOURCES_SAMPLER_H

#include "model/model.h"

struct sampler;

struct sample {
	struct ps_bytes bytes; /* unknown if unreadable or stale */
	struct error qps_error; /* empty unless the queue pairs are */
};

/*
 * Samples once a second. @qps has it list the queue pairs too; that is for
 * ports where no job belongs, as each costs a firmware query.
 */
struct sampler *sampler_start(const struct ps_port *port, bool qps);

/* Does not wait: the thread frees the sampler once its driver lets it. */
void sampler_stop(struct sampler *sampler);

bool sampler_is(const struct sampler *sampler, const struct ps_port *port, bool qps);

/* Waits for the first sample, but not past @deadline_ms. */
void sampler_wait(struct sampler *sampler, __u64 deadline_ms);

/* Adds the port's queue pairs to @qps, unless that is NULL. */
void sampler_read(struct sampler *sampler, struct sample *sample, qp_list *qps);

#endif
