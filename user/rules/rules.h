/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules: pure functions from a model to findings. docs/findings.md lists them. */
#ifndef PLANESTAT_RULES_RULES_H
#define PLANESTAT_RULES_RULES_H

#include "lib/text.h"
#include "model/model.h"

/* Its pointers are into the model that it came from. */
struct finding {
	const char *code;
	enum severity severity;
	enum blame blame;
	const char *expected_plane, *actual_plane; /* or NULL */
	const struct finding_record *saved; /* that it stands for, or NULL */
	const struct offence *offence; /* or NULL */
	const struct owner *owner; /* or NULL */
	const struct waiver *waiver; /* or NULL; it may have expired */
	const char *netdev, *device; /* NULL or empty if there is none */
	__u32 pids[OFFENCE_PIDS];
	unsigned int nr_pids;
	unsigned int check; /* in an audit, the index of the one that raised it */
	char summary[160];
	char evidence[512]; /* only what was observed */
	char cause[640];
	char fix[TEXT_MAX / 2];
	bool waived;
	bool cause_observed; /* otherwise it is inferred */
};

typedef VEC(struct finding) finding_list;

/* Adds the model's findings, the gravest first. */
void rules_evaluate(const struct model *model, finding_list *findings);

/* The exit code that they call for. Blind is never fine. */
enum exit_code severity_verdict(enum severity worst, bool blind);
enum exit_code rules_verdict(const struct model *model, const finding_list *findings);

/* Applies the map's waivers to findings made in any other way, and sorts them. */
void rules_finish(const struct model *model, finding_list *findings);

struct finding_record finding_record(const struct finding *finding);

/* The rules themselves. */
void rule_misroutes(const struct model *model, finding_list *findings);
void rule_verbs(const struct model *model, finding_list *findings);
void rule_pause(const struct model *model, finding_list *findings);
void rule_links(const struct model *model, finding_list *findings);
void rule_map(const struct model *model, finding_list *findings);

/* crossings.c: the blame, cause and fix of the two offences within the compute plane. */
void explain_crossing(const struct model *model, struct finding *finding);

/* waivers.c */
bool waiver_is_for_node(const struct model *model, const struct waiver *waiver);
void waive(const struct model *model, struct finding *finding);

/* causes.c: the blame, cause and fix of an offence. */
void explain_offence(const struct model *model, struct finding *finding);

/* routes.c: the first subnet of @plane, or with @addr the longest that holds it; or NULL. */
const struct ps_subnet *plane_subnet(const struct model *model, unsigned int plane,
				     const union ps_addr *addr);

#endif
