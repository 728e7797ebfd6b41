/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a node's hardware once. It changes nothing, and needs neither the module nor the agent. */
#ifndef PLANESTAT_SOURCES_INVENTORY_H
#define PLANESTAT_SOURCES_INVENTORY_H

#include "model/inventory.h"

/*
 * Fills an empty @inventory for the ports of @model. It cannot fail or hang: what was denied, or
 * did not answer in time, is left unknown with the reason.
 */
void inventory_read(struct inventory *inventory, const struct model *model);

#endif
