// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include "sources/lanes.h"

void lanes_open(struct lanes *l, int directory, int totals)
{
	l->directory = directory;
	l->totals = totals;
	l->cpus = MAX(libbpf_num_possible_cpus(), 1);
	l->per_cpu = must(calloc(l->cpus, sizeof(*l->per_cpu)));
	for (__u32 i = 0; i < PS_MAX_LANES; i++)
		bpf_map_lookup_elem(directory, &i, &l->lanes[i]);
}

void lanes_close(struct lanes *l)
{
	free(l->per_cpu);
}

static void save(const struct lanes *l, __u32 lane)
{
	bpf_map_update_elem(l->directory, &lane, &l->lanes[lane], BPF_ANY);
}

/* The plane of @lane among those that @row needs a lane for, or -1. */
static int plane_of(const struct ps_tables *t, unsigned int row, const struct ps_lane *lane)
{
	__u16 needed = ps_all_served(t, row);

	/* Untagged traffic, or a spare VLAN's, may be in no plane. */
	for (int i = 0; i < t->nr_vlans; i++)
		needed |= t->vlans[i].port == row && !t->vlans[i].planes;
	needed |= !t->ports[row].planes;

	for (int plane = 0; plane < t->nr_planes; plane++)
		if ((needed & PS_PLANE_BIT(plane)) && !strcmp(lane->plane, t->planes[plane].name))
			return plane;
	return -1;
}

/*
 * The lane that already has this name; or else one whose plane has left the
 * port, so that the port's total carries on; or else a free one.
 */
static int choose(const struct lanes *l, const struct ps_tables *t, unsigned int row, int plane)
{
	int left = -1, unused = -1;

	for (int i = PS_MAX_LANES - 1; i >= 0; i--) {
		int has;

		if (!l->lanes[i].ifindex)
			unused = i;
		if (l->lanes[i].ifindex != t->ports[row].ifindex)
			continue;
		has = plane_of(t, row, &l->lanes[i]);
		if (has == plane)
			return i;
		if (has < 0)
			left = i;
	}
	return left >= 0 ? left : unused;
}

static int assign(struct lanes *l, struct ps_config *config, unsigned int row, int plane)
{
	const struct ps_tables *t = &config->tables;
	struct ps_lane wanted = { .ifindex = t->ports[row].ifindex };
	int lane;

	copy_name(wanted.plane, t->planes[plane].name);
	if (plane_of(t, row, &wanted) != plane)
		return 0;
	lane = choose(l, t, row, plane);
	if (lane < 0)
		return -ENOSPC;

	if (!l->lanes[lane].ifindex) {
		memset(l->per_cpu, 0, l->cpus * sizeof(*l->per_cpu));
		bpf_map_update_elem(l->totals, &lane, l->per_cpu, BPF_ANY);
	}
	memcpy(wanted.base, l->lanes[lane].base, sizeof(wanted.base));
	wanted.late_flows = l->lanes[lane].late_flows;
	wanted.late_bytes = l->lanes[lane].late_bytes;
	if (memcmp(&wanted, &l->lanes[lane], sizeof(wanted))) {
		l->lanes[lane] = wanted;
		save(l, lane);
	}
	config->lanes[row][plane] = lane;
	return 0;
}

int lanes_assign(struct lanes *l, struct ps_config *config)
{
	int err = 0;

	/* The programs count nothing in a lane that is out of range. */
	memset(config->lanes, 0xff, sizeof(config->lanes));
	for (unsigned int row = 0; row < config->tables.nr_ports; row++)
		for (int plane = 0;
		     config->tables.ports[row].ifindex && plane < config->tables.nr_planes; plane++)
			err = assign(l, config, row, plane) ?: err;
	return err;
}

__u32 lanes_release(struct lanes *l, const struct ps_tables *t)
{
	__u32 gone = 0;

	for (__u32 i = 0; i < PS_MAX_LANES; i++) {
		__u32 ifindex = l->lanes[i].ifindex;

		if (!ifindex || (gone ? ifindex != gone : ps_find_netdev(t, ifindex) >= 0))
			continue;
		gone = ifindex;
		l->lanes[i] = (struct ps_lane){ 0 };
		save(l, i);
	}
	return gone;
}

static void add_count(struct ps_count *sum, struct ps_count part)
{
	sum->packets += part.packets;
	sum->bytes += part.bytes;
}

/* Sums a lane over the CPUs, with its base among the plain IP traffic. */
static struct ps_totals read_lane(struct lanes *l, __u32 lane)
{
	struct ps_totals sum = { 0 };

	memcpy(sum.cells[PS_CELL_IP], l->lanes[lane].base, sizeof(l->lanes[lane].base));
	if (bpf_map_lookup_elem(l->totals, &lane, l->per_cpu))
		return sum;
	for (int cpu = 0; cpu < l->cpus; cpu++) {
		sum.misrouted_flows += l->per_cpu[cpu].misrouted_flows;
		for (int cell = 0; cell < PS_CELLS; cell++)
			for (int dir = 0; dir < PS_DIRECTIONS; dir++)
				add_count(&sum.cells[cell][dir], l->per_cpu[cpu].cells[cell][dir]);
	}
	return sum;
}

static struct ps_count all_cells(const struct ps_totals *totals, enum ps_direction dir)
{
	struct ps_count sum = { 0 };

	for (int cell = 0; cell < PS_CELL_UNTRACKED; cell++)
		add_count(&sum, totals->cells[cell][dir]);
	return sum;
}

__u64 lanes_catch_up(struct lanes *l, const struct ps_config *config, unsigned int row,
		     const struct ps_count netdev[PS_DIRECTIONS])
{
	__u32 home = config->lanes[row][ps_home_plane(&config->tables, row)];
	struct ps_count counted[PS_DIRECTIONS] = { 0 };
	__u64 missed = 0;

	if (home >= PS_MAX_LANES)
		return 0;
	for (__u32 i = 0; i < PS_MAX_LANES; i++) {
		struct ps_totals totals;

		if (l->lanes[i].ifindex != config->tables.ports[row].ifindex)
			continue;
		totals = read_lane(l, i);
		for (int dir = 0; dir < PS_DIRECTIONS; dir++)
			add_count(&counted[dir], all_cells(&totals, dir));
	}

	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		struct ps_count gap = {
			netdev[dir].packets - MIN(netdev[dir].packets, counted[dir].packets),
			netdev[dir].bytes - MIN(netdev[dir].bytes, counted[dir].bytes)
		};

		add_count(&l->lanes[home].base[dir], gap);
		missed += gap.bytes;
	}
	save(l, home);
	return missed;
}

void lanes_add_late(struct lanes *l, unsigned int lane, __u64 bytes)
{
	if (lane >= PS_MAX_LANES)
		return;
	l->lanes[lane].late_flows++;
	l->lanes[lane].late_bytes += bytes;
	save(l, lane);
}

static struct ps_bytes cell_bytes(const struct ps_totals *totals, enum ps_cell cell)
{
	return (struct ps_bytes){ totals->cells[cell][PS_TX].bytes,
				  totals->cells[cell][PS_RX].bytes };
}

static void add_totals(struct ps_traffic *traffic, const struct ps_totals *totals,
		       const struct ps_lane *lane)
{
	struct ps_bytes misrouted = cell_bytes(totals, PS_CELL_MISROUTED);

	ps_add_bytes(&traffic->ip, cell_bytes(totals, PS_CELL_IP));
	ps_add_bytes(&traffic->ip, misrouted);
	ps_add_bytes(&traffic->rdma, cell_bytes(totals, PS_CELL_RDMA));
	ps_add_misrouted(&traffic->misrouted,
			 (struct ps_misrouted){ totals->misrouted_flows + lane->late_flows,
						misrouted.tx + misrouted.rx + lane->late_bytes });
}

void lanes_count(struct lanes *l, struct summary *summary, unsigned int row,
		 struct ps_traffic *shares)
{
	const struct ps_tables *t = &summary->tables;
	struct port *port = &summary->ports[row];

	port->packets = (struct ps_bytes){ 0 };
	port->untracked = (struct ps_count){ 0 };
	for (__u32 i = 0; i < PS_MAX_LANES; i++) {
		struct ps_totals totals;
		int plane;

		if (l->lanes[i].ifindex != t->ports[row].ifindex)
			continue;
		totals = read_lane(l, i);
		plane = plane_of(t, row, &l->lanes[i]);
		add_totals(&port->traffic, &totals, &l->lanes[i]);
		add_totals(&shares[plane < 0 ? ps_home_plane(t, row) : plane], &totals,
			   &l->lanes[i]);
		port->packets.tx += all_cells(&totals, PS_TX).packets;
		port->packets.rx += all_cells(&totals, PS_RX).packets;
		for (int dir = 0; dir < PS_DIRECTIONS; dir++)
			add_count(&port->untracked, totals.cells[PS_CELL_UNTRACKED][dir]);
	}
}
