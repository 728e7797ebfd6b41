/* SPDX-License-Identifier: GPL-2.0-only */
/* The socket hooks, and the owners that they have recorded. */
#ifndef PLANESTAT_SOURCES_OWNERS_H
#define PLANESTAT_SOURCES_OWNERS_H

#include "model/model.h"

/* Attaches and pins the hooks. Returns their map's descriptor, or a negative errno. */
int owners_start(struct error *error);

/* Detaches the hooks that a crashed agent left. */
void owners_remove(void);

/* Returns whether @map, which may be -1, knows the owner of @tuple. */
bool owners_find(int map, const struct ps_tuple *tuple, struct owner *owner);

#endif
