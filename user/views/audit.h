/* SPDX-License-Identifier: GPL-2.0-only */
/* An audit: the verdict, the findings, and then what was and was not checked. */
#ifndef PLANESTAT_VIEWS_AUDIT_H
#define PLANESTAT_VIEWS_AUDIT_H

#include "rules/audit.h"
#include "views/output.h"

/* Returns the exit code. Only if @verbose are people shown each check that passed. */
int view_audit(struct output *out, const struct audit *audit, bool verbose);

#endif
