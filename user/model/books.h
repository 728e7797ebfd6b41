/* SPDX-License-Identifier: GPL-2.0-only */
/* What a collector remembers of who did what, from one update to the next. */
#ifndef PLANESTAT_MODEL_BOOKS_H
#define PLANESTAT_MODEL_BOOKS_H

#include "model/jobs.h"
#include "model/ledger.h"
#include "model/roster.h"

struct books {
	struct roster roster;
	struct ledger ledger;
	struct jobs jobs;
};

#endif
