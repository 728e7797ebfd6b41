/* SPDX-License-Identifier: GPL-2.0-only */
/* Whose a flow, a queue pair or a finding is. */
#ifndef PLANESTAT_MODEL_OWNER_H
#define PLANESTAT_MODEL_OWNER_H

#include <planestat/tables.h>
#include "lib/text.h"

#define NO_UID ((__u32)-1)

/* A process, a part of the kernel, or, with neither, not known. */
struct owner {
	__u32 pid;
	__u32 uid; /* or NO_UID */
	__u32 job; /* Slurm's, or 0 */
	char comm[PS_COMM];
	__u8 container[32], pod[16]; /* their ids, or all zeroes */
	bool kernel;
};

#define NO_OWNER ((struct owner){ .uid = NO_UID })

/* Fills in the job, container and pod that a cgroup's path names, where they are not yet known. */
void owner_place(struct owner *owner, const char *cgroup);

/* Each is empty if there is none. */
struct word owner_container(const struct owner *owner);
struct word owner_pod(const struct owner *owner);

/* The storage system that a part of the kernel is a client of, as "Lustre"; or NULL. */
const char *owner_client(const struct owner *owner);

/* For an owner that stands for processes of several. */
void owner_leave_groups(struct owner *owner);

/* For qsort() and bsearch(). */
int owners_by_pid(const void *a, const void *b);

/* Whether two are parts of one job, pod or container, or else are one process. */
bool owners_work_together(const struct owner *a, const struct owner *b);

/* "job 88177", "pod 1f0c…" or "container 9d3b…": the largest whole that it is part of, or empty. */
struct word owner_group(const struct owner *owner);

#endif
