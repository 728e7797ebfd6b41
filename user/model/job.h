/* SPDX-License-Identifier: GPL-2.0-only */
/* What one Slurm job has moved. */
#ifndef PLANESTAT_MODEL_JOB_H
#define PLANESTAT_MODEL_JOB_H

#include <planestat/traffic.h>
#include "lib/base.h"

/* Its IP bytes on one plane, or its RDMA bytes on one port. Each agent starts a share of its own. */
struct job_share {
	__u32 job, uid;
	char plane[PS_PLANE_NAME]; /* empty for a port in no plane */
	char device[PS_DEVICE_NAME]; /* empty for IP */
	__u32 port;
	__s64 first_ms, last_ms; /* since the epoch */
	struct ps_bytes bytes; /* IP's; or the port's, while the job was alone on it */
	struct ps_bytes shared; /* the port's, while others had it too */
	struct ps_bytes counted; /* by its queue pairs' own counters, or unknown */
};

#endif
