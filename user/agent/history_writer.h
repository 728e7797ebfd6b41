/* SPDX-License-Identifier: GPL-2.0-only */
/* The thread that moves events from the queue to the history file. A process has one. */
#ifndef PLANESTAT_AGENT_HISTORY_WRITER_H
#define PLANESTAT_AGENT_HISTORY_WRITER_H

#include "lib/log.h"

/* Each records itself as an event. Stopping waits for the disk, but only briefly. */
void history_writer_start(gid_t group);
void history_writer_stop(void);

/* For any process: whether the last agent's writes were failing, and @why. */
bool history_writer_is_failing(struct error *why);

#endif
