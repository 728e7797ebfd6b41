/* SPDX-License-Identifier: GPL-2.0-only */
/* Logs each change in what the agent finds and can see, once, and posts it to the history. */
#ifndef PLANESTAT_AGENT_JOURNAL_H
#define PLANESTAT_AGENT_JOURNAL_H

#include "model/event.h"
#include "model/jobs.h"

struct journal_entry {
	char key[192]; /* the same for as long as it is the same thing */
	struct event_subject subject;
	__u64 since_ms;
	bool finding; /* or else something that cannot be seen */
	bool seen, logged;
};

struct journal {
	VEC(struct journal_entry) entries;
	unsigned int logged; /* how many of them */
};

/* A job's findings go into @jobs as well. */
void journal_update(struct journal *open, const struct model *model, struct jobs *jobs);

#endif
