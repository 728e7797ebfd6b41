/* SPDX-License-Identifier: GPL-2.0-only */
/* A supply of models: the agent's if one is running, or else a collector's of our own. */
#ifndef PLANESTAT_USER_COMMANDS_FEED_H
#define PLANESTAT_USER_COMMANDS_FEED_H

#include "commands/commands.h"

struct feed {
	const struct options *options;
	struct collector *collector; /* with no agent */
	struct model *fetched;
};

/* The node as it is now, or NULL. The model is the feed's, and lasts until the next call. */
struct model *feed_next(struct feed *feed, unsigned int want, struct error *error);
void feed_close(struct feed *feed);

#endif
