/* SPDX-License-Identifier: GPL-2.0-only */
/* Changes to an RDMA port's GID table, which the kernel caches: reading it asks no firmware. */
#ifndef PLANESTAT_SOURCES_CHANGES_GIDS_H
#define PLANESTAT_SOURCES_CHANGES_GIDS_H

#include "model/event_queue.h"
#include "model/gid.h"

struct known_gid {
	struct gid entry;
	bool gone; /* it is remembered, in case it comes back elsewhere */
};

struct known_gids {
	VEC(struct known_gid) list;
	bool read; /* the first reading is not news */
};

/* Reads the table, and posts what has changed. Returns whether anything has. */
bool gids_follow(struct known_gids *known, const struct event_subject *port);

#endif
