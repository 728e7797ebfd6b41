/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The RDMA side of a node: bytes from the ports' counters, and queue pairs from
 * the module. Ports where no job belongs are also polled over RDMA netlink,
 * which finds the queue pairs that the module is too late or not there to see.
 */
#ifndef PLANESTAT_SOURCES_QUEUES_H
#define PLANESTAT_SOURCES_QUEUES_H

#include "model/ledger.h"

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

/* Waits a short while for each port's first sample. */
void queues_wait(struct queues *queues);

/* Charges the misrouted queue pairs. Picks up the module when it appears. */
void queues_poll(struct queues *queues, const struct model *model, struct ledger *ledger,
		 struct moment now);

/* Adds the RDMA counts to a model that has its IP counts, and charges their growth. */
void queues_count(struct queues *queues, struct model *model, struct ledger *ledger, __u64 ms);

/* Gives the module the finished counts, for debugfs. */
void queues_publish(struct queues *queues, const struct summary *summary);

/* Adds the module's queue pairs to @model. */
void queues_list(struct queues *queues, struct model *model);

#endif
