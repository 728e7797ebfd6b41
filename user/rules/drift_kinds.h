/* SPDX-License-Identifier: GPL-2.0-only */
/* What a difference in each setting means. */
#ifndef PLANESTAT_RULES_DRIFT_KINDS_H
#define PLANESTAT_RULES_DRIFT_KINDS_H

#include "model/fleet.h"

/* Several settings may share one. */
struct drift_kind {
	const char *code;
	enum severity severity;
	const char *cause, *fix;
};

struct aspect_rule {
	const char *name;
	const struct drift_kind *kind; /* NULL if it cannot differ */
	const char
		*absent; /* the value of a node that has no such trait; or NULL to pass it over */
	bool unnamed; /* its values say what it is */
	bool needs_majority; /* each node may rightly have its own */
	bool per_port; /* each port has its own, and a finding lists them */
};

extern const struct aspect_rule aspect_rules[ASPECTS];

#endif
