/* SPDX-License-Identifier: GPL-2.0-only */
/* The agent's probes on verbs calls. */
#ifndef PLANESTAT_SOURCES_VERBS_H
#define PLANESTAT_SOURCES_VERBS_H

#include "model/model.h"

struct verbs;

/* Returns NULL, with the reason in @error, if they can never run. */
struct verbs *verbs_start(struct error *error);
void verbs_stop(struct verbs *verbs);

/* Adds the window's failures to @model, and sets the state of its LAYER_VERBS. */
void verbs_poll(struct verbs *verbs, struct model *model, struct moment now);

#endif
