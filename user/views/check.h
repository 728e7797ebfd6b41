/* SPDX-License-Identifier: GPL-2.0-only */
/* A node's health in one line, by the convention of whoever asks. */
#ifndef PLANESTAT_VIEWS_CHECK_H
#define PLANESTAT_VIEWS_CHECK_H

#include "views/views.h"

struct check_style;

/* NULL, with @error, for a name that is not one. */
const struct check_style *check_style(const char *name, struct error *error);

/* @model is NULL if the agent did not answer, and @why_not then says why. Returns the exit code. */
int view_check(struct output *out, const struct check_style *style, const struct model *model,
	       const char *why_not);

#endif
