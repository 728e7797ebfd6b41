/* SPDX-License-Identifier: GPL-2.0-only */
/* Which rail of the compute plane an address is on. */
#ifndef PLANESTAT_MODEL_RAILS_H
#define PLANESTAT_MODEL_RAILS_H

#include "model/model.h"

/* The row of the compute port that has @address; or -1, as for a VLAN's. */
int rail_of_address(const struct model *model, const struct address *address);

/* Whether another rail's address has a prefix that holds this one too. */
bool rail_shares_prefix(const struct model *model, const struct address *address);

/* The row of the one rail that has @peer on its link, or -1. */
int rail_of_peer(const struct model *model, const union ps_addr *peer);

/* Whether the map keeps the rails apart, and a queue pair that is otherwise well placed joins two. */
bool rails_are_crossed(const struct model *model, const struct ps_qp *qp,
		       struct ps_verdict verdict);

/* Whether it keeps any apart. */
bool rails_are_kept_apart(const struct model *model);

#endif
