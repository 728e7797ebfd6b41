/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording, for people, scripts and trace viewers. */
#ifndef PLANESTAT_VIEWS_TIMELINE_H
#define PLANESTAT_VIEWS_TIMELINE_H

#include "model/timeline.h"
#include "views/output.h"

struct series_name {
	char port[PS_DEVICE_NAME + 16]; /* a netdev, or an RDMA device:port */
	const char *counter;
};

struct series_name series_name(const struct timeline *timeline, const struct series *series);

void view_timeline(struct output *out, const struct timeline *timeline);

/* timeline_trace.c: Chrome's trace format. The caller checks @file for errors. */
void view_timeline_trace(FILE *file, const struct timeline *timeline);

#endif
