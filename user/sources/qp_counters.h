/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sets of counters that an administrator has had the device keep for queue pairs:
 *
 *	rdma statistic qp set link mlx5_0/1 auto pid on optional-counters on
 *
 * planestat only reads them, and never changes that mode.
 */
#ifndef PLANESTAT_SOURCES_QP_COUNTERS_H
#define PLANESTAT_SOURCES_QP_COUNTERS_H

#include <planestat/traffic.h>
#include "lib/log.h"

/* A set starts from 0, and goes with its last queue pair. Its id may then be used again. */
struct qp_counter {
	__u32 id;
	/*
	 * The thread that made its queue pairs, for process_identify(). 0 if that has ended, or if
	 * the sets are not kept by pid, since one may then mix processes.
	 */
	__u32 pid;
	struct ps_bytes bytes;
};

typedef VEC(struct qp_counter) qp_counter_list;

/*
 * Adds the port's sets that count bytes; there are usually none. Each set costs firmware queries,
 * which may hang. Returns 0 or a negative errno.
 */
int qp_counters_read(const char *device, __u32 port, qp_counter_list *list, struct error *error);

#endif
