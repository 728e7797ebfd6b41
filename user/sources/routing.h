/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads how the calling thread's network namespace routes. It needs no privileges, and sends no packet. */
#ifndef PLANESTAT_SOURCES_ROUTING_H
#define PLANESTAT_SOURCES_ROUTING_H

#include "model/routing.h"
#include "sources/netlink.h"

/* Any servers that @routing already has are looked up too. A failure is left in @routing->unread. */
void routing_read(struct routing *routing, const struct model *model, const struct node *node);

/* routing_lookups.c: asks the questions, once the tables have been read. */
int routing_ask(struct netlink *route, struct routing *routing, const struct model *model,
		const struct node *node);

#endif
