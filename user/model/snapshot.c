// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "model/snapshot.h"

static const struct ps_traffic no_traffic = { { PS_UNKNOWN, PS_UNKNOWN },
					      { PS_UNKNOWN, PS_UNKNOWN },
					      { PS_UNKNOWN, PS_UNKNOWN } };

static void keep_planes(struct snapshot *snapshot, const struct summary *measured)
{
	const struct map *map = &snapshot->facts.map;

	for (unsigned int i = 1; i < map->nr_planes; i++) {
		struct saved_plane *plane = vec_push(&snapshot->planes);

		copy_name(plane->name, map->planes[i].name);
		plane->role = map->planes[i].role;
		plane->guessed = map->planes[i].guessed;
		plane->traffic = no_traffic;
		for (unsigned int at = 1; at < measured->tables.nr_planes; at++)
			if (!strcmp(measured->tables.planes[at].name, plane->name))
				plane->traffic = measured->planes[at];
		if (!map->text)
			vec_for_each(port, &map->planes[i].ports)
				copy_name(vec_push(&plane->inferred)->s, port->pattern);
	}
}

void snapshot_keep(struct snapshot *snapshot, const struct model *measured)
{
	const struct summary *s = &measured->s;

	copy_name(snapshot->hostname, snapshot->facts.model->s.hostname);
	snapshot->taken = s->now;
	snapshot->agent_pid = s->agent_pid;
	snapshot->restricted = s->restricted;
	snapshot->map_error = s->map_error;
	keep_planes(snapshot, s);
	for (unsigned int row = 0; row < s->tables.nr_ports; row++)
		*vec_push(&snapshot->ports) =
			(struct saved_port){ s->tables.ports[row], s->ports[row] };
	vec_for_each(reason, &measured->blind)
		*vec_push(&snapshot->blind) = *reason;
	if (s->agent_pid && memcmp(&s->tables, &snapshot->facts.model->s.tables, sizeof(s->tables)))
		error_describe(
			vec_push(&snapshot->blind),
			"traffic by the map and ports as they are now: the agent counts by older ones");
}

static const struct port *find_port(const struct snapshot *snapshot, const struct ps_port *names,
				    const char *pci)
{
	vec_for_each(saved, &snapshot->ports)
		if (!strcmp(saved->names.netdev, names->netdev) &&
		    !strcmp(saved->names.device, names->device) &&
		    saved->names.rdma_port == names->rdma_port && !strcmp(saved->port.pci, pci))
			return &saved->port;
	return NULL;
}

static void restore_port(struct port *port, const struct port *saved)
{
	if (saved) {
		port->traffic = saved->traffic;
		port->packets = saved->packets;
		port->hooked = saved->hooked;
		port->untracked = saved->untracked;
		port->mbps = saved->mbps;
		port->hardware = saved->hardware;
		return;
	}
	port->traffic = no_traffic;
	port->packets = PS_UNKNOWN_BYTES;
	port->hardware.pfc = NO_PFC;
	for (int i = 0; i < PS_COUNTERS; i++) {
		port->hardware.totals[i] = PS_UNKNOWN;
		port->hardware.rates[i] = NAN;
	}
}

struct model *snapshot_restore(struct snapshot *snapshot)
{
	struct model *model = snapshot->facts.model;
	struct summary *s = &model->s;

	s->saved = true;
	s->agent_pid = snapshot->agent_pid;
	s->restricted = snapshot->restricted;
	s->map_error = snapshot->map_error;
	for (unsigned int i = 1; i < s->tables.nr_planes; i++) {
		s->planes[i] = no_traffic;
		vec_for_each(plane, &snapshot->planes)
			if (!strcmp(plane->name, s->tables.planes[i].name))
				s->planes[i] = plane->traffic;
	}
	for (unsigned int row = 0; row < s->tables.nr_ports; row++)
		restore_port(&s->ports[row],
			     find_port(snapshot, &s->tables.ports[row], s->ports[row].pci));

	model->blind.n = 0;
	vec_for_each(reason, &snapshot->blind)
		*vec_push(&model->blind) = *reason;
	model->saved_findings.n = 0;
	vec_for_each(finding, &snapshot->findings) {
		finding->saved = true;
		*vec_push(&model->saved_findings) = *finding;
	}
	return model;
}

void snapshot_free(struct snapshot *snapshot)
{
	facts_free(&snapshot->facts);
	vec_for_each(plane, &snapshot->planes)
		vec_free(&plane->inferred);
	vec_free(&snapshot->planes);
	vec_free(&snapshot->ports);
	vec_free(&snapshot->blind);
	vec_free(&snapshot->findings);
	vec_free(&snapshot->events);
}
