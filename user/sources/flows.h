/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The agent's side of the flow table in bpf/flows.h: it takes notes of the
 * flows, and retires the idle ones. It reads through a mapping, so a look at
 * a flow costs no system call and nothing per CPU.
 */
#ifndef PLANESTAT_SOURCES_FLOWS_H
#define PLANESTAT_SOURCES_FLOWS_H

#include "sources/notes.h"

struct flow_maps {
	int flows, index, free_slots; /* borrowed */
	const volatile struct ps_state *state;
};

struct flows;

/* What the table holds already was a crashed agent's to charge, and is not charged. */
struct flows *flows_open(const struct flow_maps *maps, __u64 ms);
void flows_close(struct flows *flows);

/* Looks at the suspect flows, and at all of them if it is time to or @all is set. */
void flows_poll(struct flows *flows, struct look *look, bool all);

unsigned int flows_tracked(const struct flows *flows);

/* Adds the IP flows to @model. */
void flows_list(struct flows *flows, struct model *model);

#endif
