// SPDX-License-Identifier: GPL-2.0-only
#include "model/rails.h"

static __u16 compute_planes(const struct model *model)
{
	return model->s.tables.by_role[PS_ROLE_COMPUTE];
}

int rail_of_address(const struct model *model, const struct address *address)
{
	if (address->planes & compute_planes(model))
		for (int row = 0; row < model->s.tables.nr_ports; row++)
			if (!strcmp(model_port_name(model, row), address->netdev))
				return row;
	return -1;
}

bool rail_shares_prefix(const struct model *model, const struct address *address)
{
	vec_for_each(other, &model->addresses)
		if ((address->planes & other->planes & compute_planes(model)) &&
		    other->ifindex != address->ifindex && address_has(other, &address->addr))
			return true;
	return false;
}

int rail_of_peer(const struct model *model, const union ps_addr *peer)
{
	const struct address *found = NULL;

	vec_for_each(address, &model->addresses) {
		if (!(address->planes & compute_planes(model)) || !address_has(address, peer))
			continue;
		if (found && found->ifindex != address->ifindex)
			return -1;
		found = address;
	}
	return found ? rail_of_address(model, found) : -1;
}

bool rails_are_crossed(const struct model *model, const struct ps_qp *qp, struct ps_verdict v)
{
	const struct ps_tables *t = &model->s.tables;
	int row = ps_qp_row(t, qp), theirs;
	__u16 peer = ps_peer_planes(t, &qp->peer);

	if (row < 0 || !model->s.intents[v.actual].rails_apart || !(qp->flags & PS_QP_PEER_IP) ||
	    (qp->flags & PS_QP_KERNEL) || ps_is_allowed(t, v.actual, &qp->peer, 0, 0))
		return false;
	/* On a routed fabric each rail is a plane, with its own subnets. */
	if ((peer & compute_planes(model)) && !(peer & ps_all_served(t, row)))
		return true;
	theirs = rail_of_peer(model, &qp->peer);
	return theirs >= 0 && strcmp(model_port_name(model, theirs), model_port_name(model, row));
}

bool rails_are_kept_apart(const struct model *model)
{
	for (unsigned int plane = 1; plane < model->s.tables.nr_planes; plane++)
		if (model->s.intents[plane].rails_apart)
			return true;
	return false;
}
