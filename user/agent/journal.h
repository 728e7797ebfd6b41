/* SPDX-License-Identifier: GPL-2.0-only */
/* Logs each change in what the agent finds and can see, once. */
#ifndef PLANESTAT_AGENT_JOURNAL_H
#define PLANESTAT_AGENT_JOURNAL_H

#include "model/model.h"

struct journal_entry {
	char key[192]; /* the same for as long as it is the same thing */
	bool seen;
};

typedef VEC(struct journal_entry) journal;

void journal_update(journal *open, const struct model *model);

#endif
