/* SPDX-License-Identifier: GPL-2.0-only */
/* Who a process is: from /proc while it lives, or from what bpf/process.h noted of it. */
#ifndef PLANESTAT_SOURCES_PROCESS_H
#define PLANESTAT_SOURCES_PROCESS_H

#include <planestat/uapi.h>
#include "model/roster.h"

/* The process that @thread is or belongs to; NO_OWNER if it has gone. This never waits for it. */
struct owner process_identify(__u32 thread);

/* So that, from a container, /proc gives the whole path of each cgroup. Call it before any thread starts. */
void process_see_all_cgroups(void);

bool process_is_alive(__u32 pid);

/* NULL for a queue pair of the kernel's, or one whose thread has gone. */
struct process *process_of_qp(struct roster *roster, const struct ps_qp *qp, __u64 ms);

/* @cgroups is the descriptor of the map of that name. */
struct owner process_recall(int cgroups, const struct ps_owner *noted);

/* The same, but kept in @roster, so that it is worked out only once. */
struct process *process_enrol(struct roster *roster, int cgroups, const struct ps_owner *noted,
			      __u64 ms);

/* The value for the programs' may_read_kernel. */
bool process_may_read_kernel(void);

#endif
