// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "views/hardware.h"

static void show_answer(struct output *out, const char *key, enum answer answer)
{
	if (answer)
		output_flag(out, key, answer == ANSWER_YES);
	else
		output_text(out, key, NULL, NULL);
}

static void show_link(struct output *out, const struct port_details *port, const char *name)
{
	const struct neighbour *neighbour = &port->neighbour;

	output_row(out);
	output_text(out, NULL, "PORT", name);
	output_text(out, "netdev", NULL, or_null(port->netdev));
	output_text(out, "device", NULL, or_null(port->device));
	output_number(out, "port", NULL, or_unknown(port->number));
	output_text(out, "pci", NULL, or_null(port->pci));
	output_number(out, "numa_node", NULL, port->numa);
	output_text(out, "link", "LINK", or_null(details_link(port)));
	output_number(out, "speed_mbps", NULL, details_mbps(port));
	output_text(out, NULL, "SPEED", or_null(speed_text(details_mbps(port)).s));
	output_number(out, "lanes", NULL, details_lanes(port));
	output_text(out, "fec", "FEC", or_null(port->net.fec));
	output_number(out, "mtu_bytes", "MTU", port->net.mtu);
	output_number(out, "rdma_mtu_bytes", "RDMA MTU", port->rdma.mtu);
	output_text(out, "firmware", "FIRMWARE", or_null(details_firmware(port)));
	output_text(out, "transceiver.kind", NULL, or_null(port->net.transceiver.kind));
	output_text(out, "transceiver.vendor", NULL, or_null(port->net.transceiver.vendor));
	output_text(out, "transceiver.part", "TRANSCEIVER", or_null(port->net.transceiver.part));
	output_text(out, "transceiver.serial", NULL, or_null(port->net.transceiver.serial));
	output_text(out, NULL, "SWITCH", or_null(neighbour->name) ?: or_null(neighbour->id));
	output_text(out, "neighbour.name", NULL, or_null(neighbour->name));
	output_text(out, "neighbour.id", NULL, or_null(neighbour->id));
	output_text(out, "neighbour.port", "SWITCH PORT", or_null(neighbour->port));
}

static void show_links(struct output *out, const struct facts *facts, bool wanted)
{
	const struct model *model = facts->model;

	vec_for_each(port, &facts->inventory.ports)
		wanted |= port->neighbour.source[0];
	if (!wanted)
		return;
	output_line(out, "%s", "");
	output_list(out, "links");
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const struct port_details *port = inventory_port(&facts->inventory, model, row);

		if (!model->s.ports[row].internal)
			show_link(out, port,
				  or_null(port->netdev)		?:
					  or_null(port->device) ?:
								  port->pci);
	}
	output_list_end(out);
}

static void show_gpudirect(struct output *out, const struct gpudirect *gpudirect)
{
	output_object(out, "gpudirect");
	output_text(out, "gpu_driver", NULL, or_null(gpudirect->gpu_driver));
	show_answer(out, "module_loaded", gpudirect->module_loaded);
	show_answer(out, "client_registered", gpudirect->client_registered);
	show_answer(out, "dmabuf_possible", gpudirect->dmabuf_possible);
	show_answer(out, "storage_module_loaded", gpudirect->storage_loaded);
	output_object_end(out);
}

static void show_bmc(struct output *out, const struct bmc *bmc)
{
	static const char *const ports[] = { "", ", on its own port", ", on a host NIC" };
	struct word address = !addr_is_absent(&bmc->address) ? addr_text(&bmc->address) :
							       (struct word){ "" };

	output_object(out, "bmc");
	show_answer(out, "present", bmc->present);
	output_text(out, "firmware", NULL, or_null(bmc->firmware));
	output_text(out, "address", NULL, or_null(address.s));
	output_text(out, "mac", NULL, or_null(bmc->mac));
	output_number(out, "vlan", NULL, bmc->vlan);
	show_answer(out, "shared_nic", bmc->shared);
	output_object_end(out);
	if (!address.s[0])
		return;
	output_line(out, "%s", "");
	output_line(out, "The BMC is at %s%s.", address.s, ports[bmc->shared]);
}

void show_hardware(struct output *out, const struct facts *facts, bool verbose)
{
	show_links(out, facts, verbose || out->json);
	show_gpudirect(out, &facts->inventory.gpudirect);
	show_bmc(out, &facts->inventory.bmc);
}
