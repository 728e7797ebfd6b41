// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "model/attempts.h"

bool facts_are_of_jump_host(const struct facts *facts)
{
	const struct ps_tables *t = &facts->model->s.tables;

	for (unsigned int row = 0; row < t->nr_ports; row++)
		if (ps_all_served(t, row))
			return false;
	return facts->routing.probed && facts->model->s.map_path[0];
}

/* A jump host has no ports of the map's, so there a plane is known by its subnets. */
static bool is_on_plane(const struct facts *facts, const struct address *address,
			unsigned int plane)
{
	__u16 by_subnet = ps_peer_planes(&facts->model->s.tables, &address->addr);
	__u16 by_port = facts_planes(facts, address->ifindex);

	return (facts_are_of_jump_host(facts) ? by_subnet : ps_prefer(by_port, by_subnet)) &
	       PS_PLANE_BIT(plane);
}

const char *attempts_plan(attempt_list *attempts, const struct facts *facts, unsigned int plane,
			  const struct endpoint *endpoint)
{
	struct attempt attempt = { .probe = { .to = endpoint->addr, .port = endpoint->port } };
	size_t first = attempts->n;

	if (addr_is_absent(&endpoint->addr) && !facts_are_of_jump_host(facts))
		attempt.probe.to = facts->inventory.bmc.address;
	if (addr_is_absent(&attempt.probe.to))
		return "the BMC's address is not known here";
	if (plane == PS_NO_PLANE) {
		*vec_push(attempts) = attempt;
		return NULL;
	}

	vec_for_each(address, &facts->node.addresses) {
		const struct link *link = node_link(&facts->node, address->ifindex);

		if (!link || !link->up ||
		    addr_shortest(&address->addr) != addr_shortest(&attempt.probe.to) ||
		    !is_on_plane(facts, address, plane))
			continue;
		if (!address_has(address, &attempt.probe.to) && attempts->n > first &&
		    (endpoint->must_answer || attempt.ifindex == address->ifindex))
			continue;
		attempt.probe.from = address->addr;
		attempt.ifindex = address->ifindex;
		if (endpoint->must_answer)
			attempts->n = first;
		*vec_push(attempts) = attempt;
		if (endpoint->must_answer && address_has(address, &attempt.probe.to))
			break;
	}
	return attempts->n > first ?
		       NULL :
		       "this host has no address of its family that is up on that plane";
}

const struct probe_result *attempt_result(const struct routing *routing,
					  const struct attempt *attempt)
{
	vec_for_each(probe, &routing->probes)
		if (addr_equal(&probe->to, &attempt->probe.to) &&
		    probe->port == attempt->probe.port &&
		    addr_equal(&probe->from, &attempt->probe.from))
			return probe;
	return NULL;
}
