/* SPDX-License-Identifier: GPL-2.0-only */
/* One thing that happened on the node. docs/events.md lists the kinds. */
#ifndef PLANESTAT_MODEL_EVENT_H
#define PLANESTAT_MODEL_EVENT_H

#include <planestat/traffic.h>
#include "lib/text.h"

/* What it happened to. Each part is empty, or 0, if it does not apply. */
struct event_subject {
	char netdev[PS_NETDEV_NAME], device[PS_DEVICE_NAME];
	__u32 port;
};

struct history_event {
	__s64 time_ms; /* since the epoch */
	__u64 duration_ms; /* of what it ends, or PS_UNKNOWN */
	char kind[24];
	struct event_subject subject;
	char text[640];
};

/* Milliseconds since the epoch. */
__s64 event_clock_ms(void);

/* An event of this moment, with no text yet. @subject may be NULL. */
struct history_event event_now(const char *kind, const struct event_subject *subject);

/* "mlx5_0:1" for an RDMA port, and otherwise the netdev. */
struct word event_subject_name(const struct event_subject *subject);

/* "300 ms", "8 s", "12 min" */
struct word event_duration_text(__u64 ms);

#endif
