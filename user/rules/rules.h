/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules: pure functions from a model to findings. docs/findings.md lists them. */
#ifndef PLANESTAT_RULES_RULES_H
#define PLANESTAT_RULES_RULES_H

#include "lib/text.h"
#include "model/model.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_FAULT };
enum blame { BLAME_JOB, BLAME_NODE, BLAME_FABRIC };

/* Its pointers are into the model that it came from. */
struct finding {
	const char *code;
	enum severity severity;
	enum blame blame;
	const char *expected_plane, *actual_plane; /* or NULL */
	const struct offence *offence; /* or NULL */
	const char *netdev, *device; /* NULL or empty if there is none */
	__u32 pids[OFFENCE_PIDS];
	unsigned int nr_pids;
	char summary[160];
	char evidence[512]; /* only what was observed */
	char cause[640];
	char fix[TEXT_MAX / 2];
	bool cause_observed; /* otherwise it is inferred */
};

typedef VEC(struct finding) finding_list;

/* Adds the model's findings, the gravest first. */
void rules_evaluate(const struct model *model, finding_list *findings);

/* The exit code that they call for. Blind is never fine. */
enum exit_code rules_verdict(const struct model *model, const finding_list *findings);

const char *severity_name(enum severity severity);
const char *blame_name(enum blame blame);

/* The rules themselves. */
void rule_misroutes(const struct model *model, finding_list *findings);
void rule_pause(const struct model *model, finding_list *findings);
void rule_links(const struct model *model, finding_list *findings);
void rule_map(const struct model *model, finding_list *findings);

/* routes.c: the cause and fix where the peer is on the right plane, but the port is not. */
void explain_route(const struct model *model, struct finding *finding);

/* The first subnet of @plane, or with @addr the longest that holds it; or NULL. */
const struct ps_subnet *plane_subnet(const struct model *model, unsigned int plane,
				     const union ps_addr *addr);

#endif
