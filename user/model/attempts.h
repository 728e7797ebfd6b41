/* SPDX-License-Identifier: GPL-2.0-only */
/* From where each of the map's endpoints is tried. The prober and its rule share the answer. */
#ifndef PLANESTAT_MODEL_ATTEMPTS_H
#define PLANESTAT_MODEL_ATTEMPTS_H

#include "model/facts.h"

struct attempt {
	struct probe_result probe; /* with no outcome yet */
	__u32 ifindex; /* to bind to, or 0 */
};

typedef VEC(struct attempt) attempt_list;

/* Whether this host was asked to probe, and has none of the map's ports. */
bool facts_are_of_jump_host(const struct facts *facts);

/*
 * Adds the attempts for an @endpoint of @plane, or of PS_NO_PLANE. Returns why there are none,
 * or NULL. One that must answer is tried once; one that must not, from every port.
 */
const char *attempts_plan(attempt_list *attempts, const struct facts *facts, unsigned int plane,
			  const struct endpoint *endpoint);

/* What came of an attempt, or NULL if it was never made. */
const struct probe_result *attempt_result(const struct routing *routing,
					  const struct attempt *attempt);

#endif
