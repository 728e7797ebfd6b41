/* SPDX-License-Identifier: GPL-2.0-only */
/* The audit's rules: pure functions from the facts to checks. docs/audit.md lists them. */
#ifndef PLANESTAT_RULES_AUDIT_H
#define PLANESTAT_RULES_AUDIT_H

#include "model/facts.h"
#include "rules/rules.h"

enum audit_group {
	GROUP_OWNERSHIP,
	GROUP_ROUTING,
	GROUP_LINKS,
	GROUP_TOPOLOGY,
	GROUP_OOB,
	GROUP_REACHABILITY,
	GROUP_NEIGHBOURS,
	AUDIT_GROUPS
};

enum outcome { CHECK_PASSED, CHECK_FAILED, CHECK_WAIVED, CHECK_NOT_MADE, OUTCOMES };

struct check {
	enum audit_group group;
	const char *name; /* of its kind, such as "egress"; a literal */
	char subject[80]; /* what it is about: a port, a subnet, or "" for the node */
	enum outcome outcome;
	bool blind; /* not made, since something that should have answered did not */
	char detail[256]; /* what was seen, or why nothing was */
};

/* Its pointers are into its facts. */
struct audit {
	const struct facts *facts;
	enum audit_group group; /* of the checks that are added next */
	VEC(struct check) checks;
	finding_list findings; /* the gravest first, with the waivers applied */
};

/* Makes every check, into a zeroed @audit. */
void audit_run(struct audit *audit, const struct facts *facts);
void audit_free(struct audit *audit);

/* With nothing wrong, it is EXIT_UNKNOWN if a check is blind, or if none passed. */
enum exit_code audit_verdict(const struct audit *audit);

/* The checks with @outcome, in one group or in AUDIT_GROUPS for all. */
unsigned int audit_count(const struct audit *audit, enum audit_group group, enum outcome outcome);

/* The finding that a check raised, or NULL. */
const struct finding *audit_finding(const struct audit *audit, const struct check *check);

const char *audit_group_name(enum audit_group group);
const char *outcome_name(enum outcome outcome);

/* Each of these adds one check. */
void audit_pass(struct audit *audit, const char *name, const char *subject, const char *format, ...)
	PRINTF(4, 5);

/* It cannot be made from here. The check lasts until the next is added; the caller may call it blind. */
struct check *audit_skip(struct audit *audit, const char *name, const char *subject,
			 const char *format, ...) PRINTF(4, 5);

/*
 * Returns a finding that blames the node, for the caller to fill in before it adds another. Its
 * summary becomes the check's detail. With SEVERITY_INFO the check still passes.
 */
struct finding *audit_fail(struct audit *audit, const char *name, const char *subject,
			   const char *code, enum severity severity);

/* Points a finding at one of the model's rows: its netdev, device and plane. */
void audit_point_at(const struct audit *audit, struct finding *finding, unsigned int row);

/* The rules, each in the file of its name unless one is given. */
void audit_ownership(struct audit *audit);
void audit_egress(struct audit *audit);
void audit_default_routes(struct audit *audit); /* gateway.c */
void audit_forwarding(struct audit *audit);
void audit_bridges(struct audit *audit); /* forwarding.c */
void audit_servers(struct audit *audit); /* management.c */
void audit_listeners(struct audit *audit); /* management.c */
void audit_reachability(struct audit *audit);

#endif
