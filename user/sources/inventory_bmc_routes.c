// SPDX-License-Identifier: GPL-2.0-only
/* Asks the kernel how it would reach the BMC: unbound, and from each address of a plane. */
#include <net/if.h>
#include "lib/addr.h"
#include "sources/inventory_parts.h"
#include "sources/route.h"

/* The shortest prefix that still means the BMC's network, by its own mask or by the map. */
static __u64 own_length(const struct bmc *bmc, const struct ps_tables *t)
{
	__u64 length = MIN(bmc->length, 128);

	for (unsigned int i = 0; i < t->nr_subnets; i++)
		if ((t->subnets[i].planes & t->by_role[PS_ROLE_OOB]) &&
		    ps_subnet_has(&t->subnets[i], &bmc->address))
			length = MIN(length, t->subnets[i].length);
	return length;
}

static void ask(struct inventory *inventory, const struct model *model, struct netlink *socket,
		const struct address *from)
{
	struct route_query query = { .peer = inventory->bmc.address,
				     .source = from ? &from->addr : NULL,
				     .ifindex = from ? from->ifindex : 0,
				     .match = true };
	struct bmc_route route = { 0 };
	struct route_answer answer;

	if (route_lookup(socket, &query, &answer))
		return;
	route.by_default = answer_of(answer.length < own_length(&inventory->bmc, &model->s.tables));
	/* The route that matches may have several next hops. */
	query.match = false;
	if (route_lookup(socket, &query, &answer) || answer.local ||
	    !if_indextoname(answer.ifindex, route.netdev))
		return;
	if (from)
		route.source = from->addr;
	route.gateway = answer.gateway;
	vec_for_each(known, &inventory->bmc_routes)
		if (!strcmp(known->netdev, route.netdev) &&
		    addr_equal(&known->gateway, &route.gateway))
			return;
	*vec_push(&inventory->bmc_routes) = route;
}

void bmc_read_routes(struct inventory *inventory, const struct model *model)
{
	CLEANUP(netlink_close) struct netlink *socket = netlink_open(NETLINK_ROUTE, 0);

	inventory->host.bmc_routes_read = answer_of(socket);
	if (!socket)
		return;
	ask(inventory, model, socket, NULL);
	vec_for_each(address, &model->addresses)
		if (ps_addr_is_ipv4(&address->addr) == ps_addr_is_ipv4(&inventory->bmc.address))
			ask(inventory, model, socket, address);
}
