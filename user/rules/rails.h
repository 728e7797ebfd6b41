/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether each port's traffic keeps to that port. These need no map, and no inventory. */
#ifndef PLANESTAT_RULES_RAILS_H
#define PLANESTAT_RULES_RAILS_H

#include "rules/audit.h"

/* Adds the findings of the next two, for facts whose routing has been read. */
void rule_rails(const struct facts *facts, finding_list *findings);

/* prefixes.c: ports that share a prefix, and addresses whose packets leave by another port. */
void audit_prefixes(struct audit *audit);

/* Whether each RoCE rail has a route to the others. */
void audit_cross_rail(struct audit *audit);

/* Whether @lookup went astray because two planes' ports have one prefix. */
bool prefixes_explain(const struct facts *facts, const struct lookup *lookup);

/* Writes the fix for every address of @model that has the prefix of @address. */
void rails_shared_fix(struct finding *f, const struct model *model, const struct address *address);

#endif
