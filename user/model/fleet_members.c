// SPDX-License-Identifier: GPL-2.0-only
/* One node, cut down to what a fleet keeps of it. */
#include <planestat/judge.h>
#include "model/fleet.h"

#define STORM_CODE "pause-storm-"

static bool is_bond_member(const struct summary *s, unsigned int row)
{
	return s->ports[row].bond[0] && s->tables.ports[row].netdev[0];
}

static __u16 compute_planes(const struct ps_tables *t, unsigned int row)
{
	return ps_all_served(t, row) & t->by_role[PS_ROLE_COMPUTE];
}

/* Virtual functions come and go with pods, and a device on no bus matters only in a plane. */
static bool is_compared(const struct facts *facts, unsigned int row)
{
	const struct summary *s = &facts->model->s;

	if (!s->ports[row].pci[0])
		return ps_all_served(&s->tables, row);
	return !inventory_port(&facts->inventory, facts->model, row)->physfn[0];
}

static const char *label_of(struct fleet *fleet, const struct model *model, unsigned int row)
{
	const struct ps_tables *t = &model->s.tables;
	__u16 plane = ps_first_plane(compute_planes(t, row));
	unsigned int before = 0, rails = 0;

	if (!plane || is_bond_member(&model->s, row) || model->s.ports[row].parent)
		return fleet_string(fleet, t->ports[row].netdev[0] ? t->ports[row].netdev :
					   t->ports[row].device[0] ? t->ports[row].device :
								     model->s.ports[row].pci);
	for (unsigned int other = 0; other < t->nr_ports; other++) {
		bool rail = (compute_planes(t, other) & PS_PLANE_BIT(plane)) &&
			    !is_bond_member(&model->s, other) && !model->s.ports[other].parent;

		rails += rail;
		before += rail && other < row;
	}
	if (__builtin_popcount(t->by_role[PS_ROLE_COMPUTE]) == 1)
		return fleet_format(fleet, "rail%u", before);
	return rails == 1 ? fleet_string(fleet, t->planes[plane].name) :
			    fleet_format(fleet, "%s rail%u", t->planes[plane].name, before);
}

/* An RDMA device above a bond or VLAN is known by that, and not by its own name. */
static const char *identity_of(struct fleet *fleet, const struct summary *s, unsigned int row)
{
	const struct port *port = &s->ports[row];

	if (port->bond[0] && !is_bond_member(s, row))
		return fleet_format(fleet, "%s/%u/over %s", port->pci,
				    s->tables.ports[row].rdma_port, port->bond);
	return fleet_string(fleet, port->identity);
}

static struct fleet_port port_of(struct fleet *fleet, const struct facts *facts, unsigned int row)
{
	const struct model *model = facts->model;
	const struct ps_tables *t = &model->s.tables;
	const struct neighbour *neighbour =
		&inventory_port(&facts->inventory, model, row)->neighbour;
	const struct pci_device *pci = inventory_pci(&facts->inventory, model->s.ports[row].pci);
	const char *leaf = neighbour->id[0] ? neighbour->id : neighbour->name;
	__u16 served = ps_all_served(t, row);

	return (struct fleet_port){
		.identity = identity_of(fleet, &model->s, row),
		.model = pci && pci->device != PS_UNKNOWN ?
				 fleet_format(fleet, "%llx:%llx", pci->vendor, pci->device) :
				 NULL,
		.label = label_of(fleet, model, row),
		.netdev = fleet_string(fleet, t->ports[row].netdev),
		.device = fleet_string(fleet, t->ports[row].device),
		.plane = fleet_string(fleet, t->planes[ps_rdma_plane(t, served)].name),
		.leaf = *leaf ? fleet_string(fleet, leaf) : NULL,
		.leaf_name = fleet_string(fleet, neighbour->name[0] ? neighbour->name : leaf),
		.slot = row, /* until the ports are sorted */
		.up = model->s.ports[row].up,
		.used = served,
		.rail = compute_planes(t, row),
	};
}

static int by_identity(const void *a, const void *b)
{
	return strcmp(((const struct fleet_port *)a)->identity,
		      ((const struct fleet_port *)b)->identity);
}

static void add_ports(struct tracer *tracer, struct member *member)
{
	const struct ps_tables *t = &tracer->facts->model->s.tables;
	char hcas[TEXT_MAX / 2] = "";

	memset(tracer->ports, 0xff, sizeof(tracer->ports));
	for (unsigned int row = 0; row < t->nr_ports; row++) {
		if (!is_compared(tracer->facts, row))
			continue;
		*vec_push(&member->ports) = port_of(tracer->fleet, tracer->facts, row);
		if (compute_planes(t, row) && t->ports[row].device[0])
			append_item(hcas, ",", t->ports[row].device);
	}
	member->hcas = fleet_string(tracer->fleet, hcas);
	vec_sort(&member->ports, by_identity);
	vec_for_each(port, &member->ports)
		tracer->ports[port->slot] = port - member->ports.at;
}

/* The GUID or MAC of its first card. */
static const char *machine_of(const struct facts *facts)
{
	const struct port_details *first = NULL;

	vec_for_each(port, &facts->inventory.ports)
		if (port->pci[0] && (port->rdma.node_guid[0] || port->net.mac[0]) &&
		    (!first || strcmp(port->pci, first->pci) < 0))
			first = port;
	return !first ? "" : first->rdma.node_guid[0] ? first->rdma.node_guid : first->net.mac;
}

/* Where the snapshot has no host name: "gpu017" for /snap/gpu017.json. */
static const char *name_from_file(struct fleet *fleet, const char *file)
{
	const char *name = basename(file), *dot = strrchr(name, '.');

	return fleet_format(fleet, "%.*s", (int)(dot && dot > name ? dot - name : TEXT_MAX), name);
}

static void add_storms(const struct tracer *tracer, const struct member *member)
{
	struct fleet *fleet = tracer->fleet;

	vec_for_each(f, &tracer->facts->model->saved_findings) {
		if (strncmp(f->code, STORM_CODE, strlen(STORM_CODE)))
			continue;
		*vec_push(&fleet->storms) = (struct storm){
			.evidence = fleet_string(fleet, f->evidence),
			.cause = fleet_string(fleet, f->cause),
			.fix = fleet_string(fleet, f->fix),
			.member = fleet->members.n - 1,
			.port = NO_SLOT,
			.severity = f->severity,
			.source = !strcmp(f->code, STORM_CODE "source"),
		};
		vec_for_each(port, &member->ports)
			if (f->netdev[0] ? !strcmp(port->netdev, f->netdev) :
					   !strcmp(port->device, f->device))
				fleet->storms.at[fleet->storms.n - 1].port =
					port - member->ports.at;
	}
}

void fleet_add(struct fleet *fleet, const char *file, const struct facts *facts)
{
	const struct model *model = facts->model;
	struct member *member = vec_push(&fleet->members);
	struct tracer tracer = { fleet, facts };

	member->file = fleet_string(fleet, file);
	member->host = model->s.hostname[0] ? fleet_string(fleet, model->s.hostname) : NULL;
	member->name = member->host ?: name_from_file(fleet, file);
	member->machine = fleet_string(fleet, machine_of(facts));
	member->product = fleet_string(fleet, facts->inventory.host.product);
	member->map = facts->map.text && !model->missing.n ? fleet_string(fleet, facts->map.text) :
							     NULL;
	member->taken = model->s.now;
	member->routed = !facts->routing.unread[0] && !facts->routing.more_routes;
	vec_for_each(device, &facts->inventory.pci)
		member->gpus |= device->kind == PCI_KIND_GPU;

	add_ports(&tracer, member);
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		if (tracer.ports[row] != NO_SLOT)
			traits_of_port(&tracer, row);
	traits_of_node(&tracer);
	trait_add(&tracer, NO_SLOT, ASPECT_ROUTING, member->routed ? "read" : "");
	if (member->routed)
		traits_of_routing(&tracer);
	add_storms(&tracer, member);
}
