/* SPDX-License-Identifier: GPL-2.0-only */
/* All that an audit judges and a snapshot saves. */
#ifndef PLANESTAT_MODEL_FACTS_H
#define PLANESTAT_MODEL_FACTS_H

#include "model/inventory.h"
#include "model/model.h"
#include "model/routing.h"

struct facts {
	struct model *model;
	struct node node;
	struct routing routing;
	struct inventory inventory;
};

#endif
