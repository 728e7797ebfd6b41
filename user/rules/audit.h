/* SPDX-License-Identifier: GPL-2.0-only */
/* The audit's rules: pure functions from the facts to checks. */
#ifndef PLANESTAT_RULES_AUDIT_H
#define PLANESTAT_RULES_AUDIT_H

#include "model/facts.h"
#include "rules/rules.h"

enum outcome { CHECK_PASSED, CHECK_FAILED, CHECK_NOT_MADE };

struct check {
	char name[32], subject[80];
	enum outcome outcome;
	char detail[160];
};

struct audit {
	VEC(struct check) checks;
	finding_list findings;
};

#endif
