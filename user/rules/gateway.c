// SPDX-License-Identifier: GPL-2.0-only
/* Which plane the default route takes, and whether another competes for it. */
#include <linux/rtnetlink.h>
#include "rules/paths.h"

/* Above what DHCP clients, NetworkManager and router advertisements give. */
#define LAST_RESORT 30000

/* The default routes of one family that have the lowest metric in the table that is used. */
struct contest {
	const struct facts *facts;
	const struct lookup *lookup;
	__u16 entitled; /* the planes that may have it */
	const struct route *rightful; /* the first by such a plane, with any metric */
	VEC(struct route) intruders;
};

static __u16 entitled_planes(const struct facts *facts)
{
	const struct ps_tables *t = &facts->model->s.tables;
	__u16 usual = t->by_role[PS_ROLE_INBAND] | t->by_role[PS_ROLE_EXTERNAL], named = 0;

	for_each_plane(plane, t->hosted) {
		if (facts->map.planes[plane].design.default_route == WISH_YES)
			named |= PS_PLANE_BIT(plane);
		if (facts->map.planes[plane].design.default_route == WISH_NO)
			usual &= ~PS_PLANE_BIT(plane);
	}
	return named ?: usual;
}

/* An address by which an entitled plane could have the route, or NULL. */
static const struct address *candidate(const struct contest *c)
{
	vec_for_each(address, &c->facts->model->addresses)
		if ((address->planes & c->entitled) &&
		    !node_vrf(&c->facts->node, address->ifindex) &&
		    addr_shortest(&address->addr) == addr_shortest(&c->lookup->to))
			return address;
	return NULL;
}

static bool is_default(const struct contest *c, const struct route *route)
{
	return route->type == RTN_UNICAST && route_answers(route, c->lookup);
}

static bool is_stated(const struct contest *c, __u16 planes)
{
	for_each_plane(plane, planes)
		if (c->facts->map.planes[plane].design.default_route == WISH_YES)
			return true;
	return false;
}

static void find_intruders(struct contest *c)
{
	__u32 lowest = ~0U;

	vec_for_each(route, &c->facts->routing.routes) {
		if (!is_default(c, route))
			continue;
		lowest = MIN(lowest, route->metric);
		if ((facts_planes(c->facts, route->ifindex) & c->entitled) &&
		    (!c->rightful || route->metric < c->rightful->metric))
			c->rightful = route;
	}
	vec_for_each(route, &c->facts->routing.routes) {
		__u16 planes = facts_planes(c->facts, route->ifindex);

		/* A tunnel is carried by some plane's port, and is no rival to it. */
		if (!is_default(c, route) || is_stated(c, planes) ||
		    (!planes && !node_has_nic(&c->facts->node, route->ifindex)))
			continue;
		if (c->rightful ? route->metric <= c->rightful->metric &&
					  route->ifindex != c->rightful->ifindex &&
					  !(planes & facts_planes(c->facts, c->rightful->ifindex)) :
				  route->metric == lowest && candidate(c))
			*vec_push(&c->intruders) = *route;
	}
}

/* "default via 192.0.2.1 dev eth0" */
static void describe(char *text, size_t size, const struct facts *facts, const struct route *route)
{
	text_append(text, size, "default");
	if (!addr_is_absent(&route->gateway))
		text_append(text, size, " via %s", addr_text(&route->gateway).s);
	text_append(text, size, " dev %s%s", remedy_quoted(facts_netdev(facts, route->ifindex)).s,
		    remedy_table(route->table).s);
}

static void write_fix(struct finding *f, const struct contest *c)
{
	const char *ip = remedy_ip(&c->lookup->to);

	append(f->fix,
	       "If that is meant, put \"default_route: true\" under its plane in the map. Otherwise make it a last resort:");
	vec_for_each(route, &c->intruders) {
		char text[160] = "";

		if (route->multipath && c->rightful && c->rightful->multipath) {
			describe(text, sizeof(text), c->facts, c->rightful);
			remedy_add(f, "%s route replace %s metric %u", ip, text, route->metric);
			return;
		}
		describe(text, sizeof(text), c->facts, route);
		if (route->protocol == RTPROT_RA)
			remedy_add(f, "sysctl -w net/ipv6/conf/%s/accept_ra_defrtr=0",
				   remedy_quoted(facts_netdev(c->facts, route->ifindex)).s);
		remedy_add(f, "%s route del %s metric %u", ip, text, route->metric);
		remedy_add(f, "%s route add %s metric %u", ip, text,
			   (c->rightful ? c->rightful->metric : 0) + LAST_RESORT + route->ifindex);
	}
	if (!c->rightful)
		remedy_add(f, "%s route add default via %s dev %s%s", ip,
			   remedy_gateway(c->facts, candidate(c)).s,
			   remedy_quoted(candidate(c)->netdev).s, remedy_table(c->lookup->table).s);
}

static void report(struct audit *audit, const struct contest *c)
{
	const struct route *intruder = c->intruders.at;
	const char *family = path_family(&c->lookup->to);
	bool tie = c->rightful && c->rightful->metric == intruder->metric;
	bool harmless = facts_planes(c->facts, intruder->ifindex) & c->entitled;
	struct finding *f = path_fail(
		audit, "default-route", family, "default-route",
		harmless ? SEVERITY_WARNING : SEVERITY_FAULT,
		(struct culprit){ intruder->ifindex,
				  c->rightful ? facts_planes(c->facts, c->rightful->ifindex) :
						c->entitled });

	if (tie) {
		append(f->summary, "%s and %s compete for the %s default route",
		       path_port(c->facts, c->rightful->ifindex).s,
		       path_port(c->facts, intruder->ifindex).s, family);
		append(f->cause,
		       intruder->multipath ?
			       "They are hops of one route, so each takes a share of the connections." :
			       "They have the same metric, so which is used depends on the order in which they came up.");
	} else {
		append(f->summary, "the %s default route leaves by %s", family,
		       path_port(c->facts, intruder->ifindex).s);
		append(f->cause,
		       "The %s plane has %s, so whatever has no route of its own takes that port.",
		       f->expected_plane, c->rightful ? "one with a higher metric" : "none");
	}
	vec_for_each(route, &c->facts->routing.routes) {
		if (!is_default(c, route))
			continue;
		append(f->evidence, "%s", f->evidence[0] ? "; " : "");
		describe(f->evidence, sizeof(f->evidence), c->facts, route);
		append(f->evidence, " metric %u", route->metric);
	}
	write_fix(f, c);
}

void audit_default_routes(struct audit *audit)
{
	const struct facts *facts = audit->facts;

	vec_for_each(lookup, &facts->routing.lookups) {
		struct contest c = { facts, lookup, entitled_planes(facts) };

		if (lookup->kind != LOOKUP_UNBOUND ||
		    lookup->stands_for != addr_shortest(&lookup->to))
			continue;
		if (lookup->ifindex && lookup->length == lookup->stands_for)
			find_intruders(&c);
		if (c.intruders.n)
			report(audit, &c);
		else if (lookup->ifindex)
			audit_pass(audit, "default-route", path_family(&lookup->to),
				   "it leaves by %s, with no rival",
				   path_port(facts, lookup->ifindex).s);
		else
			audit_pass(audit, "default-route", path_family(&lookup->to),
				   "there is none");
		vec_free(&c.intruders);
	}
}
