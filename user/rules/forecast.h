/* SPDX-License-Identifier: GPL-2.0-only */
/* What a job started in a habitat would choose, and what is wrong with that. docs/preflight.md is the guide. */
#ifndef PLANESTAT_RULES_FORECAST_H
#define PLANESTAT_RULES_FORECAST_H

#include "model/facts.h"
#include "rules/advice.h"

/* One thing that a library would take. */
struct choice {
	const char *library, *role; /* literals */
	char name[PS_DEVICE_NAME + 8];
	union ps_addr addr; /* or all zeroes */
	__u16 planes;
	char why[320];
};

/* Its pointers are into the facts and the habitat. */
struct forecast {
	struct model *model;
	const struct habitat *h;
	const union ps_addr *peers;
	size_t nr_peers;

	VEC(struct choice) choices; /* in each library's own order */
	finding_list findings;
	struct settings right; /* for this node */
};

/* Fills in the rest of a @forecast that has its first four members. What it cannot tell goes into the model's blind. */
void forecast_make(struct forecast *forecast, const struct facts *facts);
void forecast_free(struct forecast *forecast);

/* The rest is shared by the forecast*.c files. */

void forecast_list_choices(struct forecast *forecast);
void forecast_transports(struct forecast *forecast);
void forecast_addresses(struct forecast *forecast);

/* Starts a finding, which forecast_raise() may then add. */
#define FORECAST_ADVICE(name, forecast)                         \
	struct finding name##_finding = { .blame = BLAME_JOB }; \
	struct advice name = { (forecast)->model, (forecast)->h, &name##_finding }

void forecast_raise(struct forecast *forecast, struct advice *advice, const char *code,
		    enum severity severity, const char *summary, ...) PRINTF(5, 6);

/* Whether the job is known to have ranks on other nodes. */
bool forecast_has_peers(const struct forecast *forecast);

#endif
