/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A supply of models: the file's with --snapshot, or the agent's if one is running, or else a
 * collector's of our own. What it gives is the feed's.
 */
#ifndef PLANESTAT_USER_COMMANDS_FEED_H
#define PLANESTAT_USER_COMMANDS_FEED_H

#include "commands/commands.h"
#include "model/snapshot.h"

struct feed {
	const struct options *options;
	struct collector *collector; /* with no agent */
	struct model *fetched;
	struct snapshot snapshot;
};

/* The node as it is now, or NULL. The model lasts until the next call. */
struct model *feed_next(struct feed *feed, unsigned int want, struct error *error);

/* What an audit judges, or NULL. It needs no agent, and reads no counter. Call it once. */
struct facts *feed_facts(struct feed *feed, struct error *error);

/*
 * All that can be saved, or NULL. Of a live node, it has the latest @most_events of those in the
 * last @span_ms, and with no agent it takes seconds, to measure pause. Call it once.
 */
struct snapshot *feed_snapshot(struct feed *feed, __u64 span_ms, size_t most_events,
			       struct error *error);

void feed_close(struct feed *feed);

#endif
