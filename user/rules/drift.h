/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules that compare a fleet's nodes. docs/snapshots.md lists their findings. */
#ifndef PLANESTAT_RULES_DRIFT_H
#define PLANESTAT_RULES_DRIFT_H

#include "model/fleet.h"
#include "rules/rules.h"

typedef VEC(const char *) name_list;

/* A finding about some nodes. Its strings are the fleet's. */
struct drift {
	struct finding finding;
	name_list nodes, ports;
	const char *aspect, *value, *usual; /* NULL where they do not apply, or with no majority */
};

/* A setting that could not be compared. */
struct gap {
	name_list nodes; /* that do not know it where others do */
	bool everywhere; /* on some port, no node knows it */
};

/* What became of a member: the last of these that applies. */
enum standing { STANDING_AGREES, STANDING_UNSURE, STANDING_ODD };

struct comparison {
	struct fleet *fleet;
	VEC(struct drift) drifts; /* the gravest first */
	struct gap gaps[ASPECTS];
	enum standing *standings; /* by member */
};

/* Compares a settled fleet, and sorts its traits. */
void comparison_run(struct comparison *comparison, struct fleet *fleet);
void comparison_free(struct comparison *comparison);

/* Members that are still in the fleet and have @standing. */
size_t comparison_count(const struct comparison *comparison, enum standing standing);

/* As people say it: "MTU". */
const char *aspect_name(enum aspect aspect);

/* Sorts @names, drops repeats, and appends them as clush would: "gpu[001-004,017],login1". */
void names_append(char *buffer, size_t size, name_list *names);

/* The rest is for the rules. */
struct drift *drift_add(struct comparison *comparison, const char *code, enum severity severity);

/* Adds a member to a finding, and with it the member's port in @slot, unless that is NO_SLOT. */
void drift_involve(struct comparison *comparison, struct drift *drift, __u32 member,
		   unsigned int slot);

/* The finding's nodes, or its ports, in a few words. */
struct word drift_names(name_list *names);

void drift_settings(struct comparison *comparison);
void drift_cabling(struct comparison *comparison);

#endif
