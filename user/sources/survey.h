/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds a node's devices, and notices when they change. Listing netdevs waits for RTNL and a
 * port's state is a firmware query, so it is done in a thread, which the caller may stop waiting for.
 */
#ifndef PLANESTAT_SOURCES_SURVEY_H
#define PLANESTAT_SOURCES_SURVEY_H

#include "lib/errand.h"
#include "sources/links.h"

/* All zeroes is a survey that has not started. */
struct survey {
	struct node node; /* as last found */
	struct netlink *watch;
	struct errand *errand;
	__u64 rdma_fingerprint, nics_fingerprint;
	__u64 started_ms, thorough_ms;
	bool stale, thorough;
	struct error error; /* empty unless @node may be out of date */
};

/* Surveys the node for the first time. */
int survey_open(struct survey *survey, struct error *error);
void survey_close(struct survey *survey);

/* Has the next survey read the RDMA ports' states again. */
void survey_doubt(struct survey *survey);

/* Returns whether there is a new @survey->node. Changes are batched for a second, unless it is @urgent. */
bool survey_follow(struct survey *survey, bool urgent);

/* Whether RTNL can be had. While a driver hangs under it, a caller that needs it would hang too. */
bool rtnl_is_free(void);

#endif
