/* SPDX-License-Identifier: GPL-2.0-only */
/* A link's downs and ups as events, for netdevs and RDMA ports alike. */
#ifndef PLANESTAT_SOURCES_CHANGES_OUTAGE_H
#define PLANESTAT_SOURCES_CHANGES_OUTAGE_H

#include "model/event_queue.h"

/* All zeroes to begin with. */
struct outages {
	__u64 down_ms; /* when it was seen to go down, or 0 */
	int day;
	unsigned int today;
};

/* @how follows the word "down", and may be empty. */
void outage_begin(struct outages *outages, const struct event_subject *subject, const char *how);
void outage_end(struct outages *outages, const struct event_subject *subject);

/* For those that only a counter shows. */
void outages_missed(struct outages *outages, const struct event_subject *subject,
		    unsigned int count);

#endif
