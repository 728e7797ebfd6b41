/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Cuts the address space at every prefix that a route, a rule, an address or the map mentions.
 * The kernel treats all of one region alike, so one lookup in each covers every address.
 */
#ifndef PLANESTAT_MODEL_REGIONS_H
#define PLANESTAT_MODEL_REGIONS_H

#include "model/routing.h"

/* A prefix, less the longer ones in it. */
struct region {
	union ps_addr peer; /* an address that another host could have */
	__u32 length;
};

typedef VEC(struct region) region_list;

/* Adds those that have such an address, in the order of their prefixes. */
void regions_find(region_list *regions, const struct routing *routing, const struct model *model,
		  const struct node *node);

#endif
