/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Posts an event for each change to an RDMA port's state, LID, subnet manager and GIDs. Reading
 * the first three can hang in the firmware, so each port has a thread, which sleeps until asked.
 */
#ifndef PLANESTAT_SOURCES_CHANGES_RDMA_H
#define PLANESTAT_SOURCES_CHANGES_RDMA_H

#include "model/event_queue.h"

/* Counts whose moving suggests that the port has changed. Each may be PS_UNKNOWN. */
struct port_signs {
	__u64 events; /* from the module */
	__u64 netdev_changes;
	__u64 link_downs; /* the port's own counter */
};

struct rdma_watch;

/* Returns NULL if there is no thread to be had; the other calls accept that. */
struct rdma_watch *rdma_watch_start(const struct event_subject *port, struct port_signs signs);

/* The thread frees the watch, once its driver lets it go. */
void rdma_watch_stop(struct rdma_watch *watch);

/* Waits for the first reading, until @deadline_ms at most. */
void rdma_watch_wait(struct rdma_watch *watch, __u64 deadline_ms);

/* Call it about once a second. It has the port read if that is due, and does not wait. */
void rdma_watch_update(struct rdma_watch *watch, struct port_signs signs);

#endif
