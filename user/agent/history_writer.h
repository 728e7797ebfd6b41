/* SPDX-License-Identifier: GPL-2.0-only */
/* The thread that moves events from the queue to the history file. A process has one. */
#ifndef PLANESTAT_AGENT_HISTORY_WRITER_H
#define PLANESTAT_AGENT_HISTORY_WRITER_H

#include "model/jobs.h"

/* Each records itself as an event. Stopping waits for the disk, but only briefly. */
void history_writer_start(gid_t group);
void history_writer_stop(void);

/* Has what is due of @jobs written; or with @all, whatever has changed. */
void history_writer_keep(struct jobs *jobs, bool all);

/* For any process: whether the last agent's writes were failing, and @why. */
bool history_writer_is_failing(struct error *why);

#endif
