/* SPDX-License-Identifier: GPL-2.0-only */
/* What happened earlier, oldest first. */
#ifndef PLANESTAT_VIEWS_EVENTS_H
#define PLANESTAT_VIEWS_EVENTS_H

#include "model/event.h"
#include "views/output.h"

/* One row of a list. */
void show_event(struct output *out, const struct history_event *event);

/* After the list. Each reason is NULL if it does not apply. */
void show_history_limits(struct output *out, bool agent_running, const char *not_recorded,
			 const char *not_read);

#endif
