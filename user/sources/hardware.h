/* SPDX-License-Identifier: GPL-2.0-only */
/* Gathers each port's hardware counters: from the module where it has them, and else by samplers. */
#ifndef PLANESTAT_SOURCES_HARDWARE_H
#define PLANESTAT_SOURCES_HARDWARE_H

#include "model/totals.h"
#include "sources/module.h"
#include "sources/sampler.h"

struct port_samplers {
	char identity[PORT_IDENTITY];
	struct sampler *samplers[PROBE_QPS];
};

typedef VEC(struct port_samplers) sampler_list; /* by row */

/* Follows a new set of ports. With no @summary, stops every sampler. */
void hardware_configure(sampler_list *list, const struct summary *summary);

/* Starts and stops samplers, by what the module has in @counts. */
void hardware_schedule(sampler_list *list, const struct summary *summary,
		       const struct module_counts *counts);

void hardware_wait(sampler_list *list, __u64 deadline_ms);

/* Feeds a row's new readings to its meters, and fills in its hardware. */
void hardware_read(sampler_list *list, struct model *model, unsigned int row,
		   const struct module_counts *counts, struct meters *meters, struct moment now);

#endif
