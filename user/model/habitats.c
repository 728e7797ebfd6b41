// SPDX-License-Identifier: GPL-2.0-only
/* Where a habitat meets the model. */
#include "lib/addr.h"
#include "model/model.h"

void model_lend_hcas(const struct model *model, struct habitat *h)
{
	habitat_learn(h, PART_DEVICES);
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const struct port *port = &model->s.ports[row];
		struct rdma_port rdma = { .number = model->s.tables.ports[row].rdma_port,
					  .active = port->up,
					  .infiniband = port->infiniband,
					  .internal = port->internal };

		copy_name(rdma.device, model->s.tables.ports[row].device);
		if (rdma.device[0])
			habitat_add_hca(h, &rdma);
		if (port->hides_rdma)
			habitat_forget(h, PART_DEVICES);
	}
}

void model_lend_interfaces(const struct model *model, struct habitat *h)
{
	h->nr_interfaces = 0;
	vec_for_each(address, &model->addresses) {
		struct habitat_interface *interface = &h->interfaces[h->nr_interfaces];

		if (h->nr_interfaces == HABITAT_INTERFACES)
			return;
		h->nr_interfaces++;
		*interface = (struct habitat_interface){ .addr = address->addr,
							 .length = address->length,
							 .running = address->up };
		copy_name(interface->name, address->netdev);
	}
}

void model_habitat(const struct model *model, __u32 pid, struct habitat *h)
{
	const struct habitat *found = NULL;

	vec_for_each(habitat, &model->habitats)
		if (habitat->pid == pid)
			found = habitat;
	*h = found ? *found : (struct habitat){ pid, NO_UID };
	if (!found)
		model_lend_hcas(model, h);
	if (!habitat_knows(h, PART_INTERFACES))
		model_lend_interfaces(model, h);
}

const struct address *model_address(const struct model *model, const union ps_addr *addr)
{
	vec_for_each(address, &model->addresses)
		if (addr_equal(&address->addr, addr))
			return address;
	return NULL;
}

const struct address *model_address_on(const struct model *model, unsigned int plane,
				       const union ps_addr *peer)
{
	const struct address *best = NULL;
	int best_score = -1;

	vec_for_each(address, &model->addresses) {
		int score = 2 * addr_within(peer, &address->addr, address->length) + address->up;

		if (!(address->planes & PS_PLANE_BIT(plane)) || score <= best_score ||
		    ps_addr_is_ipv4(&address->addr) != ps_addr_is_ipv4(peer))
			continue;
		best = address;
		best_score = score;
	}
	return best;
}
