/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a node's ports, and the planes that a map gives each. */
#ifndef PLANESTAT_MODEL_PORTS_H
#define PLANESTAT_MODEL_PORTS_H

#include "model/model.h"

/* Fills in the ports, VLANs, addresses and missing ports of an empty model. */
void ports_resolve(struct model *model, const struct map *map, const struct node *node);

/* The planes that any netdev serves, by the ports under it. @link may be NULL. */
__u16 ports_link_planes(const struct model *model, const struct node *node,
			const struct link *link);

#endif
