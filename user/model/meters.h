/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a port's readings into totals that never fall or jump, and into rates. */
#ifndef PLANESTAT_MODEL_METERS_H
#define PLANESTAT_MODEL_METERS_H

#include "model/reading.h"

#define METER_MARKS 6
#define REMEMBERED_FLAPS 16

struct meter {
	struct ps_meter value;
	__u64 ms; /* of its last reading */
	enum source source;
	bool saturated;
	struct {
		__u64 total, ms;
	} marks[METER_MARKS]; /* the latest first */
};

/* All zeroes is a port that has never been read. */
struct meters {
	struct meter meters[PS_COUNTERS];
	struct moment flaps[REMEMBERED_FLAPS]; /* the latest first */
	__u64 downs[2]; /* by the RDMA port and by the netdev, since the first reading */
	int pfc;
	bool global_pause;
	__u32 mbps;
	__u64 settings_ms;
};

/* A reading may be given again and again; only what is newer counts. */
void meters_feed(struct meters *meters, const struct reading *reading, struct moment now);

void meters_read(const struct meters *meters, struct hardware *hardware,
		 const struct thresholds *thresholds, __u64 ms);

#endif
