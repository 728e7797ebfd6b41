/* SPDX-License-Identifier: GPL-2.0-only */
/* Who is using one RDMA port, and so whose its bytes are. */
#ifndef PLANESTAT_SOURCES_TENANCY_H
#define PLANESTAT_SOURCES_TENANCY_H

#include "lib/errand.h"
#include "model/books.h"
#include "sources/qp_counters.h"

#define USERS_PER_PORT 16

/* All zeroes is a port that has had no users. */
struct tenancy {
	struct port_user users[USERS_PER_PORT];
	__u64 connected_ms; /* when it last had a connected queue pair that could be seen */
	__u64 kernel_ms; /* when one of those was a storage client of the kernel's */
	struct ps_bytes unexplained; /* what it has carried with none, since: */
	__u64 unexplained_ms;

	struct errand *errand; /* reading the next of these: */
	qp_counter_list sets;
	__u64 next_read_ms;
};

/* One port's part of an update. */
struct port_update {
	const struct model *model;
	struct books *books;
	unsigned int row;
	struct ps_bytes added; /* to its RDMA bytes since the last; may be unknown */
	bool sees_kernel; /* the kernel's queue pairs on it would be seen */
	struct moment now;
};

/* @process is NULL for a queue pair that has none. */
void tenancy_note_qp(struct tenancy *tenancy, const struct ps_qp *qp, const struct process *process,
		     struct moment now);

/* Credits the port's bytes to the jobs that have it open. */
void tenancy_share(struct tenancy *tenancy, const struct port_update *update);

/*
 * For a port where no job belongs: charges bytes that no visible queue pair accounts for, once
 * there are enough. Returns how many that has just made misrouted.
 */
struct ps_misrouted tenancy_infer(struct tenancy *tenancy, const struct port_update *update,
				  struct ps_verdict verdict);

/* Adds its recent users to @model. */
void tenancy_report(const struct tenancy *tenancy, struct model *model, unsigned int row);

void tenancy_free(struct tenancy *tenancy);

#endif
