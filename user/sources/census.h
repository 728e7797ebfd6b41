/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps the roster's GPUs and verbs devices up to date, and finds what is older than the hooks. */
#ifndef PLANESTAT_SOURCES_CENSUS_H
#define PLANESTAT_SOURCES_CENSUS_H

#include "lib/errand.h"
#include "model/model.h"
#include "model/roster.h"

/* All zeroes but for @owners is a census that will start with every process. */
struct census {
	int owners; /* the map's descriptor, borrowed */
	struct errand *errand;
	__u64 started_ms, checked_ms, whole_ms;
	bool whole; /* every process has been scanned, and no notice lost since */
};

/* Starts a scan if one is needed, and waits up to @wait_ms. Returns whether it took one in. */
bool census_poll(struct census *census, struct roster *roster, __u64 wait_ms, __u64 ms);
void census_close(struct census *census);

/* Follows a change in the names of the RDMA devices. */
void census_rename(struct roster *roster);

/* Notes that a process has opened a device, as from ps_device_node(). @fd may be -1. */
void census_note_device(struct process *process, int node, int fd, __u64 ms);

#endif
