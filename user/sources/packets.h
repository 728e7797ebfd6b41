/* SPDX-License-Identifier: GPL-2.0-only */
/* The packet hooks: loads them, gives them the tables, and keeps them on every port. */
#ifndef PLANESTAT_SOURCES_PACKETS_H
#define PLANESTAT_SOURCES_PACKETS_H

#include "model/books.h"
#include "sources/netlink.h"

struct packets;

/*
 * Adopts whatever a crashed agent left. Hooks nothing until it is configured.
 * It keeps @books. @owners says whether to start the socket hooks, and is told how that went.
 */
struct packets *packets_start(struct netlink *route, struct books *books,
			      struct layer_state *owners, struct error *error);

/* Leaves the hooks running; packets_remove() takes them away. */
void packets_close(struct packets **packets);

/* Removes every hook and pin of any agent's. */
int packets_remove(struct netlink *route, struct error *error);

/* Switches the programs to new tables, and the hooks to their ports. */
void packets_configure(struct packets *packets, const struct summary *summary, __u64 ms);

#define PACKETS_FDS 2

/* Each is -1, or is readable when a look should not wait for the next update. */
void packets_fds(const struct packets *packets, int fds[PACKETS_FDS]);

/* Enters in the books what the flows have done, as thoroughly as @want needs. */
void packets_look(struct packets *packets, const struct model *model, struct moment now,
		  unsigned int want);

/* From time to time, puts back a displaced hook. */
void packets_mend(struct packets *packets, struct moment now);

/* Gives a row and its @shares their counts. Returns false if it has no hooks. */
bool packets_count(struct packets *packets, struct summary *summary, unsigned int row,
		   struct ps_traffic *shares);

/* Once the rows are counted: adds to @model what the hooks cannot see. */
void packets_report(struct packets *packets, struct model *model, __u64 ms);

void packets_list_flows(struct packets *packets, struct model *model);

#endif
