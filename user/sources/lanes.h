/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The BPF totals. Each plane that a netdev serves has a lane of counts, which
 * stays with that netdev through reloads of the map and restarts of the agent.
 */
#ifndef PLANESTAT_SOURCES_LANES_H
#define PLANESTAT_SOURCES_LANES_H

#include "model/model.h"

struct lanes {
	int directory, totals; /* map descriptors, borrowed */
	struct ps_lane lanes[PS_MAX_LANES]; /* a copy of the directory */
	struct ps_totals *per_cpu;
	int cpus;
};

void lanes_open(struct lanes *lanes, int directory, int totals);
void lanes_close(struct lanes *lanes);

/* Fills in @config->lanes for its tables. Returns -ENOSPC if they run out. */
int lanes_assign(struct lanes *lanes, struct ps_config *config);

/* Frees the lanes of one netdev that @t lacks, and returns it; or returns 0. */
__u32 lanes_release(struct lanes *lanes, const struct ps_tables *t);

/* Credits a port with what its netdev has counted and its hooks have not. Returns those bytes. */
__u64 lanes_catch_up(struct lanes *lanes, const struct ps_config *config, unsigned int row,
		     const struct ps_count netdev[PS_DIRECTIONS]);

/* Counts as misrouted a flow, and @bytes of it, that the hooks have counted as well routed. */
void lanes_add_late(struct lanes *lanes, unsigned int lane, __u64 bytes);

/* Gives a port its counts, and adds them to its share in each plane. */
void lanes_count(struct lanes *lanes, struct summary *summary, unsigned int row,
		 struct ps_traffic *shares);

#endif
