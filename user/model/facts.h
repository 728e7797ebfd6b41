/* SPDX-License-Identifier: GPL-2.0-only */
/* All that an audit judges and a snapshot saves. */
#ifndef PLANESTAT_MODEL_FACTS_H
#define PLANESTAT_MODEL_FACTS_H

#include "model/inventory.h"
#include "model/model.h"
#include "model/routing.h"

/* All zeroes is empty. */
struct facts {
	struct map map; /* as written or inferred; its planes have the model's numbers */
	struct model *model;
	bool borrowed; /* somebody else frees the model */
	struct node node;
	struct routing routing;
	struct inventory inventory;
};

void facts_free(struct facts *facts);

/* The planes that a netdev serves, and its name; none and "?" if there is no such netdev. */
__u16 facts_planes(const struct facts *facts, __u32 ifindex);
const char *facts_netdev(const struct facts *facts, __u32 ifindex);

#endif
