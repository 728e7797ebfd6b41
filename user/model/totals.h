/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adds ports up into planes. It remembers each port by its identity, so that no
 * total falls when a netdev is made again, or a port goes away.
 */
#ifndef PLANESTAT_MODEL_TOTALS_H
#define PLANESTAT_MODEL_TOTALS_H

#include "model/meters.h"

struct port_memory {
	char identity[PORT_IDENTITY];
	struct meters meters;
	struct ps_bytes rdma; /* the most that it has shown */
	__u16 served;
	struct ps_traffic last[PS_MAX_PLANES], carried[PS_MAX_PLANES];
	bool present;
};

struct totals {
	VEC(struct port_memory *) ports;
	struct port_memory *rows[PS_MAX_PORTS];
	struct ps_plane planes[PS_MAX_PLANES]; /* that the shares are numbered by */
	struct ps_traffic forgotten[PS_MAX_PLANES];
	__u64 known_misroutes[PS_MAX_PLANES];
};

/* Points each row at its port's memory. */
void totals_configure(struct totals *totals, const struct summary *summary, bool new_map);

/* A count of the node is a begin, an add for each row with its share in each plane, and an end. */
void totals_begin(struct totals *totals, struct summary *summary);
void totals_add(struct totals *totals, struct summary *summary, unsigned int row,
		const struct ps_traffic *shares);
void totals_end(struct totals *totals, struct summary *summary);

/* Adds to a row and its @shares the bytes that only its hardware has counted. */
void totals_count_hardware(struct port_memory *memory, struct summary *summary, unsigned int row,
			   struct ps_traffic *shares);

void totals_free(struct totals *totals);

#endif
