// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "model/routing.h"

void routing_free(struct routing *routing)
{
	vec_free(&routing->routes);
	vec_free(&routing->rules);
	vec_free(&routing->netconfs);
	vec_free(&routing->lookups);
	vec_free(&routing->arp);
	vec_free(&routing->listeners);
	vec_free(&routing->servers);
	vec_free(&routing->probes);
}

const struct netconf *routing_netconf(const struct routing *routing, __u32 ifindex)
{
	vec_for_each(conf, &routing->netconfs)
		if (conf->ifindex == ifindex)
			return conf;
	return NULL;
}

bool route_answers(const struct route *route, const struct lookup *lookup)
{
	return route->table == lookup->table && route->length == lookup->length &&
	       addr_within(&lookup->to, &route->prefix, route->length);
}

const struct ps_subnet *subnet_around(const struct ps_tables *t, const union ps_addr *addr)
{
	for (unsigned int i = 0; i < t->nr_subnets; i++)
		if (ps_subnet_has(&t->subnets[i], addr) &&
		    t->subnets[i].length >= addr_shortest(addr))
			return &t->subnets[i];
	return NULL;
}

__u16 rdma_planes(const struct ps_tables *t, __u16 planes)
{
	return planes & t->by_role[PS_ROLE_COMPUTE] & ~t->tcp_planes;
}
