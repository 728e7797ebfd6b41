/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads all that an audit judges, once. */
#ifndef PLANESTAT_SOURCES_FACTS_H
#define PLANESTAT_SOURCES_FACTS_H

#include "model/facts.h"
#include "sources/collector.h"

/*
 * Fills in empty @facts, which the caller frees even on failure. They borrow @counted, a model of
 * the same node and map, unless that is NULL. Only with @probe is anything sent to another host.
 */
int facts_collect(struct facts *facts, struct model *counted,
		  const struct collector_options *options, bool probe, struct error *error);

/* Reads the routing afresh. The questions that it asks the kernel depend on the model. */
void facts_read_routing(struct facts *facts);

#endif
