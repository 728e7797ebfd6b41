/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds a node's misrouted queue pairs, through the module. Ports where no job belongs are also
 * polled over RDMA netlink, which finds those that the module is too late or not there to see.
 */
#ifndef PLANESTAT_SOURCES_QUEUES_H
#define PLANESTAT_SOURCES_QUEUES_H

#include "model/books.h"
#include "sources/inspector.h"
#include "sources/module_link.h"

struct queues;

/* It keeps all three. */
struct queues *queues_new(struct module_link *link, struct books *books,
			  struct inspector *inspector);
void queues_free(struct queues *queues);

/* Follows a new set of ports. */
void queues_configure(struct queues *queues, const struct summary *summary);

/* Waits for each polled port's first list. */
void queues_wait(struct queues *queues, __u64 deadline_ms);

/* Polls the module, and charges the misrouted queue pairs. */
void queues_poll(struct queues *queues, const struct model *model, struct moment now);

/* Adds a row's misrouted queue pairs to it and its @shares, and says whose its RDMA bytes are. */
void queues_count(struct queues *queues, struct model *model, unsigned int row,
		  struct ps_traffic *shares, struct moment now);

/* Adds the ports' users, and what cannot be seen. */
void queues_report(struct queues *queues, struct model *model);

/* Adds the module's queue pairs, and their processes, to @model. */
void queues_list(struct queues *queues, struct model *model, __u64 ms);

#endif
