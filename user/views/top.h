/* SPDX-License-Identifier: GPL-2.0-only */
/* What planestat top shows. docs/top.md describes it. */
#ifndef PLANESTAT_VIEWS_TOP_H
#define PLANESTAT_VIEWS_TOP_H

#include "model/rates.h"
#include "views/output.h"
#include "views/top_frame.h"

/* Each fills in a frame that has only its size so far. */
void top_compose(struct frame *frame, const struct model *model, const struct rates *rates);
void top_compose_failure(struct frame *frame, const struct error *error);

/* The same, for scripts. */
void view_rates(struct output *out, const struct model *model, const struct rates *rates);

#endif
