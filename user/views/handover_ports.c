// SPDX-License-Identifier: GPL-2.0-only
/* The record's port table, and what each part of the node runs. */
#include <linux/rtnetlink.h>
#include <planestat/judge.h>
#include "lib/addr.h"
#include "views/handover.h"

/* A routing daemon may have thousands. */
#define ROUTES_SHOWN 12

struct phrase port_title(const struct model *model, unsigned int row)
{
	const struct ps_port *names = &model->s.tables.ports[row];
	struct phrase title = { "" };

	append(title.s, "%s%s%s", names->netdev, *names->netdev && *names->device ? " / " : "",
	       names->device);
	if (names->rdma_port > 1)
		append(title.s, ":%u", names->rdma_port);
	if (!*title.s)
		copy_name(title.s, model->s.ports[row].pci);
	return title;
}

struct phrase neighbour_title(const struct neighbour *neighbour)
{
	struct phrase title = { "" };

	copy_name(title.s, or_null(neighbour->name) ?: neighbour->id);
	if (neighbour->port[0])
		append_item(title.s, " port ", neighbour->port);
	return title;
}

static void show_routes(struct document *doc, const struct routing *routing, __u32 ifindex)
{
	text_list list = { 0 };
	size_t more = 0;

	vec_for_each(route, &routing->routes) {
		bool all = route->length == addr_shortest(&route->prefix);
		struct phrase text = { "" };

		if (route->ifindex != ifindex)
			continue;
		if (list.n >= ROUTES_SHOWN && !all) {
			more++;
			continue;
		}
		copy_name(text.s,
			  all ? "default" : addr_prefix_text(&route->prefix, route->length).s);
		if (!addr_is_absent(&route->gateway))
			append(text.s, " via %s", addr_text(&route->gateway).s);
		if (route->table != RT_TABLE_MAIN)
			append(text.s, " table %u", route->table);
		text_list_add(&list, "%s", text.s);
	}
	if (more)
		text_list_add(&list, "and %zu more", more);
	document_list(doc, "routes", "Routes", routing->unread[0] && !list.n ? NULL : &list,
		      TONE_CODE);
}

static void show_plane_names(struct document *doc, const struct ps_tables *t, __u16 planes)
{
	text_list names = { 0 };

	for (unsigned int i = 1; i < t->nr_planes; i++)
		if (planes & PS_PLANE_BIT(i))
			text_list_add(&names, "%s", t->planes[i].name);
	document_list(doc, "planes", "Plane", &names, TONE_PLAIN);
}

/* A netdev that leads to a port, unless it is only a part of a bond or a bridge. */
static void show_network(struct document *doc, const struct facts *facts, const struct link *link)
{
	const struct link *vrf = node_vrf(&facts->node, link->ifindex);
	const struct ps_tables *t = &facts->model->s.tables;
	leaf_list leaves = { 0 };
	text_list list = { 0 };

	node_leaves(&facts->node, link, &leaves);
	vec_keep(leaf, &leaves, ps_find_netdev(t, leaf->link->ifindex) >= 0);
	if (leaves.n && !link->vrf_table &&
	    (!link->master || (vrf && vrf->ifindex == link->master))) {
		document_row(doc);
		document_code(doc, "netdev", "Netdev", link->name);
		vec_for_each(leaf, &leaves)
			if (leaf->link != link)
				text_list_add(&list, "%s", leaf->link->name);
		document_list(doc, "over", "Over", &list, TONE_CODE);
		show_plane_names(doc, t, facts_planes(facts, link->ifindex));
		document_number(doc, "vlan", NULL, or_unknown(leaves.at->vlan));
		if (leaves.at->vlan)
			text_list_add(&list, "VLAN %u", leaves.at->vlan);
		document_text(doc, "vrf", NULL, vrf ? vrf->name : "");
		if (vrf)
			text_list_add(&list, "VRF %s", vrf->name);
		document_list(doc, NULL, "VLAN or VRF", &list, TONE_PLAIN);
		vec_for_each(address, &facts->node.addresses)
			if (address->ifindex == link->ifindex)
				text_list_add(&list, "%s",
					      addr_prefix_text(&address->addr, address->length).s);
		document_list(doc, "addresses", "Addresses",
			      facts->routing.unread[0] && !list.n ? NULL : &list, TONE_CODE);
		show_routes(doc, &facts->routing, link->ifindex);
	}
	vec_free(&leaves);
}

static void show_link(struct document *doc, const struct port *port,
		      const struct port_details *details)
{
	__u64 mtu = details->net.mtu != PS_UNKNOWN ? details->net.mtu : details->rdma.mtu;
	bool infiniband = !strcmp(details_link(details), "infiniband");
	struct phrase mode = { "" }, rest = { "" };
	text_list list = { 0 };

	if (*details_link(details))
		copy_name(mode.s, infiniband	     ? "InfiniBand" :
				  details->device[0] ? "RoCE" :
						       "Ethernet");
	if (port->up && details_mbps(details) != PS_UNKNOWN)
		append_item(mode.s, " ", speed_text(details_mbps(details)).s);
	if (port->up && details_lanes(details) != PS_UNKNOWN)
		append(rest.s, "%llux%s%s", details_lanes(details), infiniband ? " " : "",
		       infiniband ? details->rdma.generation : "");
	if (details->net.fec[0])
		append(rest.s, "%sFEC %s", *rest.s ? ", " : "", details->net.fec);
	if (mtu != PS_UNKNOWN)
		append(rest.s, "%sMTU %llu", *rest.s ? ", " : "", mtu);
	if (*mode.s)
		text_list_add(&list, "%s", mode.s);
	if (*rest.s)
		text_list_add(&list, "%s", rest.s);

	document_word(doc, "state", "State", port->up ? "up" : "down",
		      port->up || port->spare ? TONE_PLAIN : TONE_BAD);
	document_list(doc, "link_mode", "Link mode", list.n ? &list : NULL, TONE_PLAIN);
	document_number(doc, "speed_mbps", NULL, details_mbps(details));
	document_number(doc, "mtu_bytes", NULL, mtu);
}

static struct phrase redundancy_of(const struct facts *facts, unsigned int row)
{
	const struct summary *s = &facts->model->s;
	const struct port *port = &s->ports[row];
	const struct upper_details *bond = inventory_upper(&facts->inventory, port->bond);
	struct phrase role = { "" };

	if (!port->bond[0])
		copy_name(role.s, port->spare			 ? "spare" :
				  ps_all_served(&s->tables, row) ? "none" :
								   "");
	else
		append(role.s, "%s %s",
		       !s->tables.ports[row].netdev[0] ? "over" :
		       !port->up		       ? "failed in" :
		       port->standby		       ? "standby in" :
							 "active in",
		       port->bond);
	if (bond && bond->mode[0])
		append(role.s, " (%s)", bond->mode);
	return role;
}

static void show_names(struct document *doc, const struct model *model, unsigned int row)
{
	const struct ps_port *names = &model->s.tables.ports[row];

	document_row(doc);
	document_code(doc, NULL, "Port", port_title(model, row).s);
	document_text(doc, "netdev", NULL, names->netdev);
	document_text(doc, "device", NULL, names->device);
	document_number(doc, "port", NULL, or_unknown(names->rdma_port));
}

static void show_port(struct document *doc, const struct facts *facts, unsigned int row)
{
	const struct port_details *details = inventory_port(&facts->inventory, facts->model, row);
	const struct summary *s = &facts->model->s;
	const struct port *port = &s->ports[row];

	show_names(doc, facts->model, row);
	show_plane_names(doc, &s->tables, ps_all_served(&s->tables, row));
	document_text(doc, "mac", NULL, details->net.mac);
	document_text(doc, "guid", NULL, details->rdma.port_guid);
	document_code(doc, NULL, "MAC or GUID",
		      port->infiniband || !details->net.mac[0] ? or_null(details->rdma.port_guid) :
								 details->net.mac);
	document_word(doc, "pci", "PCI address", port->pci, TONE_CODE);
	document_number(doc, "numa_node", "NUMA", details->numa);
	document_text(doc, "switch", NULL,
		      or_null(details->neighbour.name) ?: details->neighbour.id);
	document_text(doc, "switch_port", NULL, details->neighbour.port);
	document_text(doc, NULL, "Switch port", or_null(neighbour_title(&details->neighbour).s));
	show_link(doc, port, details);
	document_text(doc, "redundancy", "Redundancy", redundancy_of(facts, row).s);
}

static void show_bmc(struct document *doc, const struct bmc *bmc)
{
	bool addressed = !addr_is_absent(&bmc->address);
	struct word address = bmc->length == PS_UNKNOWN ?
				      addr_text(&bmc->address) :
				      addr_prefix_text(&bmc->address, bmc->length);
	struct phrase cable = { "" };

	if (bmc->shared)
		append(cable.s, "%s %s", bmc->shared == ANSWER_YES ? "shared with" : "its own",
		       bmc->shared == ANSWER_YES ? or_null(bmc->shared_with) ?: "a host NIC" :
						   "port");
	document_heading(doc, "BMC");
	document_grid(doc, "bmc", LAYOUT_RECORD);
	document_text(doc, "unread", "Not read", bmc->unread);
	document_code(doc, "address", "Address",
		      addressed	     ? address.s :
		      bmc->unread[0] ? "" :
				       NULL);
	document_code(doc, "mac", "MAC", bmc->mac);
	document_number(doc, "vlan", bmc->vlan && bmc->vlan != PS_UNKNOWN ? "VLAN" : NULL,
			bmc->vlan);
	document_text(doc, "cable", "Cable", cable.s);
	document_grid_end(doc, NULL);
}

void handover_ports(struct document *doc, const struct facts *facts)
{
	const struct ps_tables *t = &facts->model->s.tables;

	document_heading(doc, "Ports");
	document_grid(doc, "ports", LAYOUT_TABLE);
	for (unsigned int row = 0; row < t->nr_ports; row++)
		show_port(doc, facts, row);
	document_grid_end(doc, "No port was found.");

	document_heading(doc, "Addresses and routes");
	document_grid(doc, "networks", LAYOUT_TABLE);
	vec_for_each(link, &facts->node.links)
		show_network(doc, facts, link);
	document_grid_end(doc, "No port has a netdev.");
	show_bmc(doc, &facts->inventory.bmc);
}

static void show_card(struct document *doc, const struct port_details *details)
{
	const struct transceiver *optics = &details->net.transceiver;
	struct phrase part = { "" };

	append(part.s, "%s%s%s", optics->vendor, *optics->vendor ? " " : "", optics->part);
	if (optics->kind[0])
		append(part.s, "%s(%s)", *part.s ? " " : "", optics->kind);
	document_text(doc, "model", "Model", details->rdma.model);
	document_code(doc, "board", "Board", details->rdma.board);
	document_version(doc, "firmware", "Firmware", or_null(details_firmware(details)));
	document_text(doc, "driver", "Driver", or_null(details->driver));
	document_version(doc, "driver_version", "Driver version",
			 or_null(details->driver_version) ?: or_null(details->net.driver_version));
	document_text(doc, "optics", "Optics", or_null(part.s));
	document_code(doc, "optics_serial", "Serial number", optics->serial);
}

void handover_versions(struct document *doc, const struct facts *facts)
{
	const struct inventory *inventory = &facts->inventory;
	const struct gpudirect *gpu = &inventory->gpudirect;

	document_heading(doc, "Firmware, drivers and optics");
	document_grid(doc, "versions", LAYOUT_RECORD);
	document_version(doc, "bios", "BIOS", or_null(inventory->host.bios));
	document_version(doc, "bmc_firmware", "BMC firmware", or_null(inventory->bmc.firmware));
	document_version(doc, "kernel", "Kernel", or_null(inventory->host.kernel));
	document_text(doc, "gpu_driver", "GPU driver", gpu->gpu_driver);
	document_version(doc, "gpu_driver_version", "GPU driver version", gpu->gpu_driver_version);
	document_grid_end(doc, NULL);

	document_grid(doc, "cards", LAYOUT_TABLE);
	for (unsigned int row = 0; row < facts->model->s.tables.nr_ports; row++) {
		show_names(doc, facts->model, row);
		show_card(doc, inventory_port(inventory, facts->model, row));
	}
	document_grid_end(doc, NULL);
}
