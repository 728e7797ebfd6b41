/* SPDX-License-Identifier: GPL-2.0-only */
/* The client of the kernel module. An open one does not keep it loaded. */
#ifndef PLANESTAT_SOURCES_MODULE_H
#define PLANESTAT_SOURCES_MODULE_H

#include "model/model.h"

struct module;

struct module_counts {
	struct ps_health health;
	struct ps_port_count ports[PS_MAX_PORTS];
	struct ps_pause pauses[PS_MAX_PORTS];
	size_t nr_ports, nr_pauses;
};

/* The module's counts of a row's RDMA port, or NULL. */
const struct ps_port_count *module_count_of(const struct module_counts *counts,
					    const struct ps_port *port);

/* Returns NULL, with the reason and its remedy in @error. */
struct module *module_open(struct error *error);
void module_close(struct module **module);

/* Once any of these has failed, the module may be gone: open it again. */
int module_set_tables(struct module *module, const struct ps_tables *tables, struct error *error);
int module_set_traffic(struct module *module, const struct summary *summary, struct error *error);
int module_read_counts(struct module *module, struct module_counts *counts, struct error *error);
int module_read_qps(struct module *module, bool misrouted, qp_list *qps, struct error *error);

/* Has the module queue its events for module_read_events(). */
int module_subscribe(struct module *module, struct error *error);

/* Adds the events that have arrived. The module counts any that were lost. */
void module_read_events(struct module *module, qp_list *events);

typedef VEC(struct ps_qp_event) qp_event_list;

/* Has the module keep every change and error of a queue pair, until @module is closed. */
int module_start_trace(struct module *module, struct error *error);

/* Adds what it has kept since the last call. */
int module_read_trace(struct module *module, qp_event_list *events, struct ps_trace_status *status,
		      struct error *error);

#endif
