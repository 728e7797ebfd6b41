// SPDX-License-Identifier: GPL-2.0-only
#include "model/inventory.h"

#define ETHERNET_MAC_TEXT (sizeof("00:00:00:00:00:00") - 1)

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
