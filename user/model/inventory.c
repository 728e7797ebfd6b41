// SPDX-License-Identifier: GPL-2.0-only
#include "model/inventory.h"

#define ETHERNET_MAC_TEXT (sizeof("00:00:00:00:00:00") - 1)
#define ROCE_HEADERS 96

const struct port_details unknown_port = {
	.numa = PS_UNKNOWN,
	.net = { .mbps = PS_UNKNOWN,
		 .lanes = PS_UNKNOWN,
		 .mtu = PS_UNKNOWN,
		 .errors = PS_UNKNOWN,
		 .new_errors = PS_UNKNOWN,
		 .pfc = PS_UNKNOWN,
		 .ecn = PS_UNKNOWN,
		 .aggregator = PS_UNKNOWN },
	.rdma = { .mbps = PS_UNKNOWN,
		  .lanes = PS_UNKNOWN,
		  .mtu = PS_UNKNOWN,
		  .lid = PS_UNKNOWN,
		  .sm_lid = PS_UNKNOWN,
		  .errors = PS_UNKNOWN,
		  .new_errors = PS_UNKNOWN },
	.neighbour = { .frame_bytes = PS_UNKNOWN },
};

const struct bmc unknown_bmc = {
	.manufacturer = PS_UNKNOWN,
	.channel = PS_UNKNOWN,
	.length = PS_UNKNOWN,
	.vlan = PS_UNKNOWN,
};

void inventory_free(struct inventory *inventory)
{
	vec_free(&inventory->ports);
	vec_free(&inventory->gids);
	vec_free(&inventory->pkeys);
	vec_free(&inventory->uppers);
	vec_free(&inventory->pci);
	vec_free(&inventory->bmc_routes);
}

/* By name, since another map puts a snapshot's ports in other rows. */
const struct port_details *inventory_port(const struct inventory *inventory,
					  const struct model *model, unsigned int row)
{
	const struct ps_port *names = &model->s.tables.ports[row];

	vec_for_each(port, &inventory->ports)
		if (!strcmp(port->netdev, names->netdev) && !strcmp(port->device, names->device) &&
		    port->number == names->rdma_port && !strcmp(port->pci, model->s.ports[row].pci))
			return port;
	return &unknown_port;
}

bool port_is_derived(const struct inventory *inventory, const struct model *model, unsigned int row)
{
	const char *physfn = inventory_port(inventory, model, row)->physfn;
	const struct ps_tables *t = &model->s.tables;
	__u32 parent = model->s.ports[row].parent;

	for (unsigned int other = 0; (*physfn || parent) && other < t->nr_ports; other++)
		if (ps_all_served(t, other) == ps_all_served(t, row) &&
		    (parent ? t->ports[other].ifindex == parent :
			      !strcmp(model->s.ports[other].pci, physfn)))
			return true;
	return false;
}

const struct upper_details *inventory_upper(const struct inventory *inventory, const char *netdev)
{
	vec_for_each(upper, &inventory->uppers)
		if (!strcmp(upper->netdev, netdev))
			return upper;
	return NULL;
}

const struct pci_device *inventory_pci(const struct inventory *inventory, const char *address)
{
	vec_for_each(device, &inventory->pci)
		if (*address && !strcmp(device->address, address))
			return device;
	return NULL;
}

const char *details_link(const struct port_details *port)
{
	if (!strcmp(port->rdma.link_layer, "InfiniBand") ||
	    strlen(port->net.mac) > ETHERNET_MAC_TEXT)
		return "infiniband";
	return !strcmp(port->rdma.link_layer, "Ethernet") || port->net.mac[0] ? "ethernet" : "";
}

/* RoCE's rate is the Ethernet speed rounded to one of InfiniBand's, and its lanes are made up. */
__u64 details_mbps(const struct port_details *port)
{
	if (port->rdma.mbps != PS_UNKNOWN && !strcmp(details_link(port), "infiniband"))
		return port->rdma.mbps;
	return port->net.mbps != PS_UNKNOWN ? port->net.mbps : port->rdma.mbps;
}

__u64 details_lanes(const struct port_details *port)
{
	return !strcmp(details_link(port), "infiniband") ? port->rdma.lanes : port->net.lanes;
}

const char *details_firmware(const struct port_details *port)
{
	return port->rdma.firmware[0] ? port->rdma.firmware : port->net.firmware;
}

/* As the kernel's iboe_get_mtu() has it. */
__u64 roce_mtu(__u64 mtu)
{
	__u64 payload = 4096;

	if (mtu == PS_UNKNOWN)
		return PS_UNKNOWN;
	while (payload > 256 && payload + ROCE_HEADERS > mtu)
		payload /= 2;
	return payload;
}

struct word speed_text(__u64 mbps)
{
	struct word text = { "" };

	if (mbps != PS_UNKNOWN)
		append(text.s, "%g Gb/s", (double)mbps / 1000);
	return text;
}

struct word pcie_text(__u64 mts, __u64 width)
{
	struct word text = { "" };

	if (mts != PS_UNKNOWN && width != PS_UNKNOWN)
		append(text.s, "%g GT/s x%llu", (double)mts / 1000, width);
	return text;
}
