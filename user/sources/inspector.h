/* SPDX-License-Identifier: GPL-2.0-only */
/* Looks into the surroundings of processes that offend, or may be about to. */
#ifndef PLANESTAT_SOURCES_INSPECTOR_H
#define PLANESTAT_SOURCES_INSPECTOR_H

#include "model/model.h"

struct inspector;

struct inspector *inspector_new(void);
void inspector_free(struct inspector *inspector);

/* Never waits. It is called again and again for the same process. */
void inspector_request(struct inspector *inspector, const struct model *model, __u32 pid);

/* Once the model has its offences and failures: adds their habitats. A @reader may be kept waiting briefly. */
void inspector_report(struct inspector *inspector, struct model *model, bool reader);

/* What is known of a process so far, or NULL. It lasts until the next call of any of these. */
const struct habitat *inspector_find(struct inspector *inspector, __u32 pid);

#endif
