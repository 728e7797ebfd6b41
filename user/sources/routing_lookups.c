// SPDX-License-Identifier: GPL-2.0-only
/* The questions that are put to the kernel. Its answers take every rule, table and VRF into account. */
#include "lib/addr.h"
#include "model/ports.h"
#include "model/regions.h"
#include "sources/route.h"
#include "sources/routing.h"

/* Of a subnet's regions that leave by one wrong netdev. One is kept for each right netdev. */
#define WRONG_ANSWERS_KEPT 8

struct asker {
	struct netlink *route;
	struct routing *routing;
	const struct model *model;
	const struct node *node;
	region_list regions;
	/* The first address of each netdev in each prefix, with a peer on its link if it can have one. */
	VEC(struct source {
		const struct address *address;
		const struct region *peer;
	})
	sources;
	int err;
};

static __u32 vrf_of(const struct asker *a, __u32 ifindex)
{
	const struct link *vrf = node_vrf(a->node, ifindex);

	return vrf ? vrf->ifindex : 0;
}

static __u16 planes_of(const struct asker *a, __u32 ifindex)
{
	return ports_link_planes(a->model, a->node, node_link(a->node, ifindex));
}

static struct lookup ask(struct asker *a, enum lookup_kind kind, const struct region *to,
			 const union ps_addr *from, __u32 home)
{
	struct lookup lookup = {
		.kind = kind, .to = to->peer, .home = home, .stands_for = to->length
	};
	struct route_query query = { .peer = to->peer, .source = from, .match = true };
	struct route_answer matched, answer;
	int err;

	if (from)
		lookup.from = *from;
	if (kind == LOOKUP_FORWARD)
		query.iif = home;
	else
		query.ifindex =
			kind == LOOKUP_DEVICE || kind == LOOKUP_CROSS_RAIL ? home : vrf_of(a, home);

	/* The first says whether there is a route; the second, which of its hops is taken. */
	err = route_lookup(a->route, &query, &matched);
	query.match = false;
	err = err ?: route_lookup(a->route, &query, &answer);
	if (err == -ENOBUFS || err == -ENOMEM)
		a->err = err;
	if (err)
		return lookup;
	lookup.ifindex = answer.ifindex;
	lookup.gateway = answer.gateway;
	lookup.local = answer.local;
	lookup.length = matched.length;
	lookup.table = matched.table;
	return lookup;
}

static void keep(struct asker *a, struct lookup lookup)
{
	*vec_push(&a->routing->lookups) = lookup;
}

/* The widest region on @address's link that is not another plane's. */
static const struct region *peer_of(const struct asker *a, const struct address *address)
{
	const struct region *best = NULL;

	vec_for_each(region, &a->regions) {
		const struct ps_subnet *subnet;

		if (region->length < address->length || (best && region->length >= best->length) ||
		    !address_has(address, &region->peer))
			continue;
		subnet = subnet_around(&a->model->s.tables, &region->peer);
		if (!subnet || subnet->length <= address->length ||
		    (subnet->planes & address->planes))
			best = region;
	}
	return best;
}

static void find_sources(struct asker *a)
{
	vec_for_each(address, &a->model->addresses) {
		bool wanted = address->up;

		vec_for_each(source, &a->sources)
			wanted &= source->address->ifindex != address->ifindex ||
				  !address_same_prefix(source->address, address);
		if (wanted)
			*vec_push(&a->sources) = (struct source){ address, peer_of(a, address) };
	}
}

/*
 * The users of planes that are wholly in VRFs are bound to them. Returns false if there are
 * several; otherwise sets @vrf, or clears it if any address is outside one.
 */
static bool find_vrf(const struct asker *a, __u16 planes, __u32 *vrf)
{
	bool several = false;

	*vrf = 0;
	vec_for_each(address, &a->model->addresses) {
		__u32 own = vrf_of(a, address->ifindex);

		if (!(address->planes & planes))
			continue;
		several |= *vrf && *vrf != own;
		*vrf = own;
		if (!own)
			return true;
	}
	return !several;
}

static void ask_unbound(struct asker *a, const struct ps_subnet *subnet,
			const struct region *region)
{
	unsigned int alike = 0;
	struct lookup lookup;
	__u32 vrf;

	if (!find_vrf(a, subnet->planes, &vrf))
		return;
	lookup = ask(a, LOOKUP_UNBOUND, region, NULL, vrf);
	vec_for_each(earlier, &a->routing->lookups)
		alike += earlier->kind == LOOKUP_UNBOUND && earlier->ifindex == lookup.ifindex &&
			 subnet_around(&a->model->s.tables, &earlier->to) == subnet;
	if (alike < (planes_of(a, lookup.ifindex) & subnet->planes ? 1 : WRONG_ANSWERS_KEPT))
		keep(a, lookup);
}

/* From the plane's addresses in @subnet, or if it is remote, from each until one has a route. */
static void ask_bound(struct asker *a, const struct ps_subnet *subnet, const struct region *region)
{
	bool remote = true;

	vec_for_each(source, &a->sources)
		remote &= !ps_subnet_has(subnet, &source->address->addr);
	vec_for_each(source, &a->sources) {
		const struct address *from = source->address;
		__u16 planes = from->planes & subnet->planes;
		struct lookup lookup;

		if (!planes || address_has(from, &region->peer) ||
		    addr_shortest(&from->addr) != addr_shortest(&region->peer) ||
		    (!remote && !ps_subnet_has(subnet, &from->addr)))
			continue;
		lookup = ask(
			a, rdma_planes(&a->model->s.tables, planes) ? LOOKUP_DEVICE : LOOKUP_SOURCE,
			region, &from->addr, from->ifindex);
		if (!remote || lookup.ifindex == from->ifindex || lookup.kind == LOOKUP_SOURCE) {
			keep(a, lookup);
			if (remote)
				return;
		}
	}
}

static void ask_regions(struct asker *a)
{
	const struct ps_tables *t = &a->model->s.tables;

	vec_for_each(region, &a->regions) {
		const struct ps_subnet *subnet = subnet_around(t, &region->peer);
		__u32 world = addr_shortest(&region->peer);

		if (region->length == world) {
			keep(a, ask(a, LOOKUP_UNBOUND, region, NULL, 0));
		} else if (subnet && subnet->length > world && (subnet->planes & t->hosted)) {
			ask_unbound(a, subnet, region);
			if (region->length == subnet->length)
				ask_bound(a, subnet, region);
		}
	}
}

static void ask_servers(struct asker *a)
{
	const struct ps_tables *t = &a->model->s.tables;

	vec_for_each(server, &a->routing->servers) {
		struct region to = { server->addr, 128 };
		struct lookup lookup;
		__u32 vrf;

		if (addr_is_absent(&server->addr) ||
		    !find_vrf(a, ps_peer_planes(t, &to.peer), &vrf))
			continue;
		lookup = ask(a, LOOKUP_SERVER, &to, NULL, vrf);
		if (!lookup.ifindex && !vrf && find_vrf(a, t->by_role[PS_ROLE_INBAND], &vrf) && vrf)
			lookup = ask(a, LOOKUP_SERVER, &to, NULL, vrf);
		keep(a, lookup);
	}
}

static bool is_pair(const struct source *from, const struct source *to)
{
	return to->peer && from->address->ifindex != to->address->ifindex &&
	       addr_shortest(&from->address->addr) == addr_shortest(&to->address->addr) &&
	       !address_has(from->address, &to->peer->peer);
}

/* Keeps the first rail that cannot be reached, or else the last that can. */
static void ask_cross_rail(struct asker *a, const struct source *from)
{
	const struct ps_tables *t = &a->model->s.tables;
	__u32 home = from->address->ifindex;
	struct lookup lookup = { .ifindex = home };

	vec_for_each(to, &a->sources)
		if (lookup.ifindex == home && rdma_planes(t, to->address->planes) &&
		    is_pair(from, to))
			lookup = ask(a, LOOKUP_CROSS_RAIL, to->peer, &from->address->addr, home);
	if (lookup.home)
		keep(a, lookup);
}

/* Keeps the first answer that leads to each other plane. */
static void ask_forwarding(struct asker *a, const struct source *from)
{
	const struct netconf *conf = routing_netconf(a->routing, from->address->ifindex);
	__u16 reached = from->address->planes;

	if (!conf || !from->peer ||
	    !(ps_addr_is_ipv4(&from->address->addr) ? conf->forwards_ipv4 : conf->forwards_ipv6))
		return;
	vec_for_each(to, &a->sources) {
		struct lookup lookup;
		__u16 planes;

		if ((to->address->planes & reached) || !is_pair(from, to))
			continue;
		lookup =
			ask(a, LOOKUP_FORWARD, to->peer, &from->peer->peer, from->address->ifindex);
		planes = planes_of(a, lookup.ifindex);
		if (planes && !(planes & reached))
			keep(a, lookup);
		reached |= planes;
	}
}

/* With no map, a NIC that may share its prefix with another is often in no plane. */
static void ask_unowned(struct asker *a)
{
	vec_for_each(address, &a->node->addresses) {
		const struct region *peer;

		if (address_is_link_local(address) || planes_of(a, address->ifindex) ||
		    !node_has_nic(a->node, address->ifindex))
			continue;
		peer = peer_of(a, address);
		if (peer)
			keep(a, ask(a, LOOKUP_SOURCE, peer, &address->addr, address->ifindex));
	}
}

int routing_ask(struct netlink *route, struct routing *routing, const struct model *model,
		const struct node *node)
{
	struct asker a = { route, routing, model, node };

	regions_find(&a.regions, routing, model, node);
	find_sources(&a);
	ask_regions(&a);
	ask_servers(&a);
	if (!model->s.map_path[0])
		ask_unowned(&a);
	vec_for_each(source, &a.sources) {
		const struct address *from = source->address;

		if (source->peer)
			keep(&a, ask(&a, LOOKUP_SOURCE, source->peer, &from->addr, from->ifindex));
		if (rdma_planes(&model->s.tables, from->planes))
			ask_cross_rail(&a, source);
		ask_forwarding(&a, source);
	}
	vec_free(&a.sources);
	vec_free(&a.regions);
	return a.err;
}
