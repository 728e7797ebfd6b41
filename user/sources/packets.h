/* SPDX-License-Identifier: GPL-2.0-only */
/* The packet hooks: loads them, gives them the tables, and keeps them on every port. */
#ifndef PLANESTAT_SOURCES_PACKETS_H
#define PLANESTAT_SOURCES_PACKETS_H

#include "model/books.h"
#include "sources/netlink.h"
#include "sources/owners.h"

struct packets;

/* Adopts whatever a crashed agent left. Hooks nothing until it is configured. It keeps @books. */
struct packets *packets_start(struct netlink *route, struct books *books, struct error *error);

/* Leaves the hooks running; packets_remove() takes them away. */
void packets_close(struct packets **packets);

/* Removes every hook and pin of any agent's. */
int packets_remove(struct netlink *route, struct error *error);

/* Switches the programs to new tables, and the hooks to their ports. */
void packets_configure(struct packets *packets, const struct summary *summary, __u64 ms);

/* Readable when a look should not wait for the next update. */
int packets_fd(const struct packets *packets);

/* Enters in the books what the flows have done, as thoroughly as @want needs. @owners may be NULL. */
void packets_look(struct packets *packets, struct owners *owners, const struct model *model,
		  struct moment now, unsigned int want);

/* From time to time, puts back a displaced hook. */
void packets_mend(struct packets *packets, struct moment now);

/* Gives a row and its @shares their counts. Returns false if it has no hooks. */
bool packets_count(struct packets *packets, struct summary *summary, unsigned int row,
		   struct ps_traffic *shares);

/* Once the rows are counted: adds to @model what the hooks cannot see. */
void packets_report(struct packets *packets, struct model *model, __u64 ms);

void packets_list_flows(struct packets *packets, struct model *model);

#endif
