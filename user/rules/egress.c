// SPDX-License-Identifier: GPL-2.0-only
/* Whether traffic to each of the map's subnets leaves by a port of its plane. */
#include <linux/rtnetlink.h>
#include "rules/egress.h"
#include "rules/rails.h"

bool egress_concerns(const struct egress *s, const struct lookup *lookup)
{
	return !lookup->local && lookup->kind != LOOKUP_FORWARD &&
	       lookup->kind != LOOKUP_CROSS_RAIL &&
	       subnet_around(&s->facts->model->s.tables, &lookup->to) == s->subnet;
}

const struct address *egress_address(const struct egress *s, const union ps_addr *peer)
{
	const struct address *best = NULL;
	int best_score = -1;

	vec_for_each(address, &s->own) {
		int score = 4 * address_has(address, peer) + 2 * address->up +
			    ps_subnet_has(s->subnet, &address->addr);

		if (score > best_score) {
			best = address;
			best_score = score;
		}
	}
	return best;
}

bool egress_is_diverted(const struct egress *s, const struct lookup *lookup)
{
	return lookup->ifindex && lookup->length >= s->subnet->length;
}

const struct route *egress_barrier(const struct egress *s, const struct lookup *lookup)
{
	const struct route *longest = NULL;

	vec_for_each(route, &s->facts->routing.routes)
		if (route->length >= s->subnet->length &&
		    (!longest || route->length > longest->length) &&
		    addr_within(&lookup->to, &route->prefix, route->length))
			longest = route;
	return !lookup->ifindex && longest && longest->type != RTN_UNICAST &&
			       longest->type != RTN_THROW ?
		       longest :
		       NULL;
}

static bool is_right(const struct egress *s, __u32 ifindex)
{
	return facts_planes(s->facts, ifindex) & s->planes;
}

/* Whether the rails' peers are meant to be beyond a router. */
static bool is_routed(const struct egress *s)
{
	for_each_plane(plane, s->planes)
		if (s->facts->model->s.intents[plane].routed)
			return true;
	vec_for_each(address, &s->own)
		if (address->length >= 126 && ps_subnet_has(s->subnet, &address->addr))
			return true;
	return false;
}

/* How many of the plane's prefixes lie in the subnet: 0, 1, or 2 for more. */
static int prefixes_within(const struct egress *s)
{
	const struct address *first = NULL;

	vec_for_each(address, &s->own) {
		if (!ps_subnet_has(s->subnet, &address->addr))
			continue;
		if (first && !address_same_prefix(first, address))
			return 2;
		first = address;
	}
	return !!first;
}

static bool is_all_infiniband(const struct egress *s)
{
	const struct summary *summary = &s->facts->model->s;

	for (unsigned int row = 0; row < summary->tables.nr_ports; row++)
		if ((ps_all_served(&summary->tables, row) & s->planes) &&
		    !summary->ports[row].infiniband)
			return false;
	return true;
}

static bool is_reached_when_bound(const struct egress *s)
{
	vec_for_each(bound, &s->facts->routing.lookups)
		if (bound->kind == LOOKUP_DEVICE && egress_concerns(s, bound) &&
		    bound->ifindex == bound->home)
			return true;
	return false;
}

static bool is_reached_from_its_link(const struct egress *s, const struct lookup *lookup)
{
	const struct address *best = egress_address(s, &lookup->to);

	vec_for_each(bound, &s->facts->routing.lookups)
		if (bound->kind == LOOKUP_SOURCE && bound->ifindex == bound->home &&
		    bound->home == best->ifindex && address_has(best, &lookup->to))
			return true;
	return false;
}

/* Returns SEVERITY_INFO, with a note, for a wrong answer that does no harm. */
static enum severity weigh(struct egress *s, const struct lookup *lookup)
{
	const struct address *best = egress_address(s, &lookup->to);
	bool on_link = best && address_has(best, &lookup->to);

	/* A container network that takes a corner of a wide subnet may shadow nobody. */
	if (egress_is_diverted(s, lookup))
		return on_link || lookup->length == s->subnet->length ||
				       facts_planes(s->facts, lookup->ifindex) ||
				       node_has_nic(&s->facts->node, lookup->ifindex) ?
			       SEVERITY_FAULT :
			       SEVERITY_WARNING;
	if (egress_barrier(s, lookup))
		return on_link ? SEVERITY_FAULT : SEVERITY_WARNING;
	if (!best && s->rdma && is_all_infiniband(s)) {
		s->note = "its InfiniBand ports have no address, and verbs need none";
		return SEVERITY_INFO;
	}
	if (!best)
		return lookup->ifindex ? SEVERITY_FAULT : SEVERITY_WARNING;
	if (s->rdma && (on_link ? is_reached_from_its_link(s, lookup) : is_reached_when_bound(s))) {
		s->note = "only for sockets that are bound to a rail, as RoCE is";
		return SEVERITY_INFO;
	}
	if (on_link || lookup->kind == LOOKUP_SERVER || is_routed(s) || !prefixes_within(s))
		return SEVERITY_FAULT;
	/* What is left of a subnet beside the ports' own prefixes may hold no host at all. */
	if (prefixes_within(s) == 1)
		return SEVERITY_WARNING;
	s->note = "the rest of it, beyond those ports' links, has no route of its own";
	return SEVERITY_INFO;
}

/* The kernel hashes over a multipath route, so one hop on another plane takes a share. */
static struct lookup worst_hop(const struct egress *s, struct lookup lookup)
{
	vec_for_each(route, &s->facts->routing.routes) {
		if (!lookup.ifindex || !route->multipath || !route_answers(route, &lookup) ||
		    route->length < s->subnet->length || is_right(s, route->ifindex))
			continue;
		lookup.ifindex = route->ifindex;
		lookup.gateway = route->gateway;
	}
	return lookup;
}

static void note_port(struct egress *s, __u32 ifindex)
{
	struct word item = { "" };

	append(item.s, " %s,", facts_netdev(s->facts, ifindex));
	if (!strstr(s->ports, item.s))
		append(s->ports, "%s", item.s);
}

static void consider(struct egress *s, const struct lookup *asked)
{
	struct lookup lookup = worst_hop(s, *asked);
	const struct address *from = path_source(s->facts, &lookup);
	enum severity severity;

	if (!addr_is_absent(&lookup.from) && (!from || !(from->planes & s->planes)))
		return;
	if (lookup.kind == LOOKUP_DEVICE ? lookup.ifindex == lookup.home :
					   is_right(s, lookup.ifindex)) {
		note_port(s, lookup.ifindex);
		return;
	}
	if ((from && address_has(from, &lookup.to)) || prefixes_explain(s->facts, &lookup)) {
		s->explained = true;
		return;
	}

	/* One rail that lacks the route that the others have is cut off from the same peers. */
	if (lookup.kind == LOOKUP_DEVICE && is_reached_when_bound(s))
		severity = is_routed(s) ? SEVERITY_FAULT : SEVERITY_WARNING;
	else
		severity = weigh(s, &lookup);
	if (severity > s->severity ||
	    (severity && severity == s->severity && lookup.kind == LOOKUP_SERVER)) {
		s->worst = lookup;
		s->severity = severity;
	}
}

static bool has_port(const struct ps_tables *t, __u16 planes)
{
	for (unsigned int row = 0; row < t->nr_ports; row++)
		if (ps_all_served(t, row) & planes)
			return true;
	return false;
}

static void check_subnet(struct audit *audit, struct egress *s)
{
	vec_for_each(address, &s->facts->model->addresses)
		if ((address->planes & s->planes) &&
		    addr_shortest(&address->addr) == addr_shortest(&s->subnet->prefix))
			*vec_push(&s->own) = *address;
	vec_for_each(lookup, &s->facts->routing.lookups)
		if (egress_concerns(s, lookup))
			consider(s, lookup);

	if (s->ports[0])
		s->ports[strlen(s->ports) - 1] = '\0';
	if (s->severity)
		egress_report(audit, s);
	else if (s->explained)
		audit_skip(audit, "egress", s->name.s,
			   "part of it goes astray, for a reason that another check gives");
	else if (s->ports[0])
		audit_pass(audit, "egress", s->name.s, "%s leaves by%s%s%s",
			   path_planes(s->facts, s->planes).s, s->ports, s->note ? "; " : "",
			   s->note ?: "");
	else
		audit_skip(audit, "egress", s->name.s, "%s",
			   s->note ?: "the kernel was asked about no address in it");
	vec_free(&s->own);
}

void audit_egress(struct audit *audit)
{
	const struct ps_tables *t = &audit->facts->model->s.tables;

	for (unsigned int i = 0; i < t->nr_subnets; i++) {
		const struct ps_subnet *subnet = &t->subnets[i];
		struct egress s = { audit->facts, subnet,
				    addr_prefix_text(&subnet->prefix, subnet->length),
				    subnet->planes & t->hosted };

		/* A plane with no port here, as oob, is rightly reached by another. */
		s.rdma = rdma_planes(t, s.planes) == s.planes;
		if (has_port(t, s.planes))
			check_subnet(audit, &s);
		else if (s.planes)
			audit_skip(audit, "egress", s.name.s, "its plane's ports are missing");
	}
	for_each_plane(plane, t->hosted)
		if (!plane_subnet(audit->facts->model, plane, NULL))
			audit_skip(audit, "egress", model_plane_name(audit->facts->model, plane),
				   "the map gives it no subnets");
}
