/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A node's queue pairs, from the module, whose client this owns. Ports where no job belongs are also polled over RDMA netlink,
 * which finds the queue pairs that the module is too late or not there to see.
 */
#ifndef PLANESTAT_SOURCES_QUEUES_H
#define PLANESTAT_SOURCES_QUEUES_H

#include "model/ledger.h"
#include "sources/module.h"

struct queues;

enum module_use {
	MODULE_UNUSED,
	MODULE_READ, /* leave its tables as they are */
	MODULE_DRIVE, /* load the tables, take its events and feed debugfs */
};

struct queues *queues_new(enum module_use use);
void queues_free(struct queues *queues);

/* Follows a new set of ports. */
void queues_configure(struct queues *queues, const struct summary *summary);

/* Waits for each polled port's first list. */
void queues_wait(struct queues *queues, __u64 deadline_ms);

/* Charges the misrouted queue pairs. Picks up the module when it appears. */
void queues_poll(struct queues *queues, const struct model *model, struct ledger *ledger,
		 struct moment now);

/* What the module had at that poll; empty if it is not there. */
const struct module_counts *queues_module_counts(const struct queues *queues);

/* Adds a row's misrouted queue pairs to it and its @shares, and charges its RDMA bytes to them. */
void queues_count(struct queues *queues, struct summary *summary, unsigned int row,
		  struct ps_traffic *shares, struct ledger *ledger, __u64 ms);

/* Once the rows are counted: adds the ports' users and what cannot be seen, and feeds debugfs. */
void queues_report(struct queues *queues, struct model *model, struct moment now);

/* Adds the module's queue pairs to @model. */
void queues_list(struct queues *queues, struct model *model);

#endif
