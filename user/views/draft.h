/* SPDX-License-Identifier: GPL-2.0-only */
/* The draft of a plane map, as commented YAML. */
#ifndef PLANESTAT_VIEWS_DRAFT_H
#define PLANESTAT_VIEWS_DRAFT_H

#include "model/draft.h"
#include "rules/audit.h"
#include "views/output.h"

/* The caller frees it. */
char *draft_text(const struct draft *draft, const struct facts *facts);

/* @audit is of the node against the draft; what it still finds is added as comments. */
int view_draft(struct output *out, const struct draft *draft, const struct audit *audit);

#endif
