// SPDX-License-Identifier: GPL-2.0-only
/* What stands between a reader and the counters: firmware that is slow, broken or stuck. */
#include "fakehca.h"

const char *const fh_path_names[FH_PATHS] = {
	[FH_PMA] = "pma",
	[FH_HW_STATS] = "hw_stats",
	[FH_ETHTOOL] = "ethtool",
	[FH_PAUSE] = "pause",
	[FH_PFC] = "pfc",
	[FH_QUERY_PORT] = "query_port",
	[FH_PMA_ERRORS] = "pma_errors",
};

static int fault_of(const struct fh_port *port, enum fh_path path)
{
	return READ_ONCE(port->hca->leaving) ? 0 : READ_ONCE(port->faults[path]);
}

void fh_fault_set(struct fh_port *port, enum fh_path path, int fault)
{
	WRITE_ONCE(port->faults[path], fault);
	wake_up_all(&port->hca->faults_changed);
}

void fh_faults_end(struct fh_hca *hca)
{
	WRITE_ONCE(hca->leaving, true);
	wake_up_all(&hca->faults_changed);
}

void fh_count_query(struct fh_hca *hca, enum fh_path path)
{
	if (READ_ONCE(hca->creator) != current)
		atomic_inc(&hca->queries[path]);
}

/* A hang yields to SIGKILL, unlike firmware's, so that a failed test can still end its readers. */
int fh_suffer(struct fh_port *port, enum fh_path path)
{
	struct fh_hca *hca = port->hca;
	int fault;

	might_sleep();
	if (wait_event_killable(hca->faults_changed, (fault = fault_of(port, path)) != FH_HANG))
		return -EINTR;
	if (fault > 0)
		wait_event_hrtimeout(hca->faults_changed, fault_of(port, path) != fault,
				     ns_to_ktime((u64)fault * NSEC_PER_USEC));
	return fault == FH_FAIL ? -EIO : 0;
}

/* Counts first, so that a test can see that a reader has arrived at a hang. */
int fh_query(struct fh_port *port, enum fh_path path)
{
	fh_count_query(port->hca, path);
	return fh_suffer(port, path);
}
