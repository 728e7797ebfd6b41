/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What processes have open, from /proc: for those older than the socket hooks, and for what they
 * have inherited. A scan can take long, so it is made in a thread.
 */
#ifndef PLANESTAT_SOURCES_DESCRIPTORS_H
#define PLANESTAT_SOURCES_DESCRIPTORS_H

#include <planestat/maps.h>
#include "model/owner.h"

struct open_device {
	__u32 pid;
	int fd, node; /* as from ps_device_node() */
};

struct open_socket {
	__u32 pid, netns;
	__u64 inode;
};

struct scan {
	VEC(__u32) pids; /* to look at; or none, for every process and its sockets */
	VEC(struct owner) owners; /* of those that were looked at, by pid */
	VEC(struct open_device) devices; /* by pid */
	VEC(struct open_socket) sockets;
};

void descriptors_scan(struct scan *scan);
void scan_free(struct scan *scan);

/* What one descriptor is, as from ps_device_node(). This never waits for the process or the file. */
int descriptor_node(__u32 pid, int fd);

#endif
