/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PLANESTAT_VIEWS_DIFF_H
#define PLANESTAT_VIEWS_DIFF_H

#include "rules/drift.h"
#include "views/output.h"

/* A file that was left out of a comparison. Its strings are the fleet's. */
struct unread_file {
	const char *file, *reason;
};

typedef VEC(struct unread_file) unread_list;

/* Returns the command's exit code. */
int view_diff(struct output *out, struct comparison *comparison, const unread_list *unread);

#endif
