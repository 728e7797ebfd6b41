/* SPDX-License-Identifier: GPL-2.0-only */
/* What one read of a port gave. */
#ifndef PLANESTAT_MODEL_READING_H
#define PLANESTAT_MODEL_READING_H

#include "model/model.h"

/* Of two that have the same counter, the later here is preferred. */
enum source {
	SOURCE_NONE,
	SOURCE_KERNEL, /* the netdev's own counts */
	SOURCE_DEVICE, /* the RDMA driver's statistics */
	SOURCE_ETHTOOL,
	SOURCE_SYSFS, /* the standard counters, a query each */
	SOURCE_MODULE,
};

struct reading {
	enum source source;
	__u64 ms; /* when it was taken, or 0 */
	__u64 raw[PS_COUNTERS]; /* PS_UNKNOWN for those that it does not have */
	bool narrow; /* the data counters have 32 bits */
	/* From SOURCE_ETHTOOL alone: */
	int pfc;
	bool global_pause;
	__u32 mbps;
};

static inline void reading_init(struct reading *reading, enum source source, __u64 ms)
{
	*reading = (struct reading){ .source = source, .ms = ms, .pfc = NO_PFC };
	memset(reading->raw, 0xff, sizeof(reading->raw));
}

#endif
