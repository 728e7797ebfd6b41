/* SPDX-License-Identifier: GPL-2.0-only */
/* Who a process is: from /proc while it lives, or from what bpf/process.h noted of it. */
#ifndef PLANESTAT_SOURCES_PROCESS_H
#define PLANESTAT_SOURCES_PROCESS_H

#include <planestat/maps.h>
#include "model/owner.h"

/* The process that @thread is or belongs to; NO_OWNER if it has gone. This never waits for it. */
struct owner process_identify(__u32 thread);

/* When it started, as in struct ps_owner; 0 if it has ended. */
__u32 process_started(__u32 pid);

/* @cgroups is the descriptor of the map of that name. */
struct owner process_recall(int cgroups, const struct ps_owner *noted);

/* The value for the programs' may_read_kernel. */
bool process_may_read_kernel(void);

#endif
