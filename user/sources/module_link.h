/* SPDX-License-Identifier: GPL-2.0-only */
/* A collector's hold on the module, which may come and go under it. */
#ifndef PLANESTAT_SOURCES_MODULE_LINK_H
#define PLANESTAT_SOURCES_MODULE_LINK_H

#include "sources/module.h"

enum module_use {
	MODULE_UNUSED,
	MODULE_READ, /* leave its tables as they are */
	MODULE_DRIVE, /* load the tables, take its events and feed debugfs */
};

/* All zeroes but for @use is one that has not yet looked for the module. */
struct module_link {
	enum module_use use;
	struct module *module; /* NULL while it is not there */
	struct error error;
	struct module_counts counts; /* as of the last poll; empty while it is not there */
	bool tables_loaded;
	__u64 unseen, unseen_ms; /* what the module has missed, and when that last grew */
};

/* Reads its counts, its @events and its @misrouted queue pairs. Picks the module up when it appears. */
void module_link_poll(struct module_link *link, const struct ps_tables *tables, qp_list *events,
		      qp_list *misrouted);

/* Adds all of its queue pairs. */
void module_link_list(struct module_link *link, qp_list *qps);

/* Gives @model the module's state, and what it has missed. */
void module_link_report(struct module_link *link, struct model *model, __u64 ms);

/* Gives debugfs an agent's figures. */
void module_link_feed(struct module_link *link, const struct summary *summary);

void module_link_close(struct module_link *link);

#endif
