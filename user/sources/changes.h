/* SPDX-License-Identifier: GPL-2.0-only */
/* Watches the model's ports, and posts what happens to them. Only starting and stopping wait. */
#ifndef PLANESTAT_SOURCES_CHANGES_H
#define PLANESTAT_SOURCES_CHANGES_H

#include "model/model.h"

struct changes;

struct changes *changes_start(const struct model *model);
void changes_stop(struct changes *changes);

/* Call it about once a second. */
void changes_update(struct changes *changes, const struct model *model);

#endif
