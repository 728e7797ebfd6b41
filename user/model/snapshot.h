/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A node at one moment, as it is stored: the facts that an audit judges, and what was measured.
 * The model's tables are not stored, but compiled again from the map and the node. So they agree
 * with both, whatever has been done to the file, and another map can take the first one's place.
 */
#ifndef PLANESTAT_MODEL_SNAPSHOT_H
#define PLANESTAT_MODEL_SNAPSHOT_H

#include "model/event.h"
#include "model/facts.h"

struct saved_plane {
	char name[PS_PLANE_NAME];
	enum ps_role role;
	bool guessed;
	VEC(struct word) inferred; /* its ports, since another release may infer others */
	struct ps_traffic traffic;
};

/* The names find its row; of @port, only what is measured counts. */
struct saved_port {
	struct ps_port names;
	struct port port;
};

/* All zeroes is empty. */
struct snapshot {
	struct facts facts;
	char hostname[sizeof(((struct summary *)0)->hostname)];
	__s64 taken; /* in seconds since the epoch */
	__u32 agent_pid;
	bool restricted;
	struct error map_error;
	VEC(struct saved_plane) planes;
	VEC(struct saved_port) ports;
	VEC(struct error) blind;
	VEC(struct finding_record) findings;
	VEC(struct history_event) events; /* the latest, in order */
	__s64 events_since_ms; /* none from before then was looked for */
	struct error no_events; /* why the history could not be read */
	bool more_events; /* came before those */
};

/* Keeps what @measured knows beyond the facts, which are already there; but not its findings. */
void snapshot_keep(struct snapshot *snapshot, const struct model *measured);

/* Puts all that, findings included, into the facts' model, and returns it. */
struct model *snapshot_restore(struct snapshot *snapshot);

void snapshot_free(struct snapshot *snapshot);

#endif
