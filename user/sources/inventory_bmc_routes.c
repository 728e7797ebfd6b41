// SPDX-License-Identifier: GPL-2.0-only
/* Asks the kernel how it would reach the BMC: unbound, and from each address of a plane. */
#include <net/if.h>
#include "lib/addr.h"
#include "sources/inventory_parts.h"
#include "sources/route.h"

static void ask(struct inventory *inventory, struct mnl_socket *socket, const struct address *from)
{
	struct route_query query = { inventory->bmc.address, from ? &from->addr : NULL,
				     from ? from->ifindex : 0 };
	struct bmc_route route = { 0 };
	struct route_answer answer;

	if (route_lookup(socket, &query, &answer) || answer.local ||
	    !if_indextoname(answer.ifindex, route.netdev))
		return;
	if (from) {
		struct ps_subnet own = addr_subnet(&from->addr, from->length);

		/* Where a bound socket has no route, IPv4 supposes that the peer is on its link. */
		if (!addr_is_set(&answer.gateway) && !ps_subnet_has(&own, &query.peer))
			return;
		route.source = from->addr;
	}
	route.gateway = answer.gateway;
	vec_for_each(known, &inventory->bmc_routes)
		if (!strcmp(known->netdev, route.netdev) &&
		    addr_equal(&known->gateway, &route.gateway))
			return;
	*vec_push(&inventory->bmc_routes) = route;
}

void bmc_read_routes(struct inventory *inventory, const struct model *model)
{
	CLEANUP(netlink_close) struct mnl_socket *socket = netlink_open(NETLINK_ROUTE, 0);

	inventory->host.bmc_routes_read = answer_of(socket);
	if (!socket)
		return;
	ask(inventory, socket, NULL);
	vec_for_each(address, &model->addresses)
		if (ps_addr_is_ipv4(&address->addr) == ps_addr_is_ipv4(&inventory->bmc.address))
			ask(inventory, socket, address);
}
