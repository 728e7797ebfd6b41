// SPDX-License-Identifier: GPL-2.0-only
/* Why traffic to a subnet does not leave by its plane, and the commands that mend that. */
#include <linux/rtnetlink.h>
#include "rules/egress.h"

/* The priority of the first rule that could have sent @lookup to its table, or 0. */
static __u32 rule_behind(const struct routing *routing, const struct lookup *lookup)
{
	vec_for_each(rule, &routing->rules)
		if (rule->table == lookup->table && !rule->selective && !rule->iif[0] &&
		    !rule->oif[0] && addr_within(&lookup->to, &rule->to, rule->to_length) &&
		    (rule->from_length == addr_shortest(&rule->from) ||
		     addr_within(&lookup->from, &rule->from, rule->from_length)))
			return rule->priority;
	return 0;
}

static void add_route(struct finding *f, const struct egress *s, const struct address *by,
		      __u32 table)
{
	const struct lookup *lookup = &s->worst;
	struct word gateway = remedy_gateway(s->facts, by), via = { "" };
	bool on_link = address_has(by, &lookup->to);
	__u32 length = egress_is_diverted(s, lookup) ? lookup->length :
		       on_link			     ? MAX(by->length, s->subnet->length) :
						       s->subnet->length;

	/* With no router in sight, a subnet that holds the port is taken to be one link. */
	if (!on_link && (strcmp(gateway.s, "GATEWAY") || !ps_subnet_has(s->subnet, &by->addr)))
		append(via.s, " via %s", gateway.s);
	remedy_add(f, "%s route add %s%s dev %s%s", remedy_ip(&by->addr),
		   addr_subnet_text(&lookup->to, length).s, via.s, remedy_quoted(by->netdev).s,
		   remedy_table(table).s);
}

static void explain_diversion(struct finding *f, const struct egress *s, const struct address *best)
{
	const struct lookup *lookup = &s->worst;
	struct word prefix = addr_subnet_text(&lookup->to, lookup->length);
	bool multipath = false;

	vec_for_each(address, &s->facts->node.addresses) {
		if (address->ifindex != lookup->ifindex || address->length != lookup->length ||
		    !address_has(address, &lookup->to))
			continue;
		append(f->cause, "%s has the address %s, whose prefix overlaps the subnet.",
		       f->netdev, addr_prefix_text(&address->addr, address->length).s);
		append(f->fix, "Move %s to a prefix outside %s, or correct the map.", f->netdev,
		       s->name.s);
		return;
	}
	vec_for_each(route, &s->facts->routing.routes)
		multipath |= route->multipath && route_answers(route, lookup);

	append(f->cause, "%s to %s%s leads there.", multipath ? "One hop of the route" : "A route",
	       prefix.s, lookup->table == RT_TABLE_MAIN ? "" : ", outside the main table,");
	append(f->fix, "Remove that route:");
	remedy_add(f, "%s route del %s%s%s%s", remedy_ip(&lookup->to), prefix.s,
		   multipath ? "" : " dev ", multipath ? "" : remedy_quoted(f->netdev).s,
		   remedy_table(lookup->table).s);
	if (best && !address_has(best, &lookup->to))
		add_route(f, s, best, lookup->table);
}

static void explain_rails(struct finding *f, const struct egress *s, const struct address *best)
{
	address_list rails = { 0 };

	vec_for_each(lookup, &s->facts->routing.lookups)
		if (lookup->kind == LOOKUP_DEVICE && egress_concerns(s, lookup) &&
		    lookup->ifindex != lookup->home && path_source(s->facts, lookup))
			*vec_push(&rails) = *path_source(s->facts, lookup);
	if (!rails.n)
		*vec_push(&rails) = *best;
	append(f->cause, "%s%s no route to peers beyond its own link.", rails.at->netdev,
	       rails.n > 1 ? ", like other rails, has" : " has");
	append(f->fix,
	       "If the map's subnet is wider than the fabric, narrow it. Otherwise route each rail by its gateway:");
	remedy_gateways(f, s->facts, &rails);
	vec_free(&rails);
}

static void explain(struct finding *f, const struct egress *s)
{
	const struct lookup *lookup = &s->worst;
	const struct address *best = path_source(s->facts, lookup) ?:
								     egress_address(s, &lookup->to);
	const struct link *vrf = best ? node_vrf(&s->facts->node, best->ifindex) : NULL;
	const struct route *barrier = egress_barrier(s, lookup);
	__u32 table = vrf ? vrf->vrf_table : RT_TABLE_MAIN;
	__u32 rule = lookup->ifindex && lookup->table != table && !vrf ?
			     rule_behind(&s->facts->routing, lookup) :
			     0;

	if (egress_is_diverted(s, lookup) && lookup->kind != LOOKUP_DEVICE) {
		explain_diversion(f, s, best);
	} else if (barrier) {
		struct word prefix = addr_prefix_text(&barrier->prefix, barrier->length);

		append(f->cause, "A blackhole, unreachable or prohibit route covers %s.", prefix.s);
		append(f->fix, "Remove that route:");
		remedy_add(f, "%s route del %s%s metric %u", remedy_ip(&lookup->to), prefix.s,
			   remedy_table(barrier->table).s, barrier->metric);
	} else if (!best) {
		append(f->cause, "No port of the %s plane has an %s address.", f->expected_plane,
		       path_family(&lookup->to));
		append(f->fix,
		       "Give its port an address that reaches %s, or take that subnet out of the map.",
		       s->name.s);
	} else if (!best->up) {
		append(f->cause, "%s is down.", best->netdev);
		append(f->fix, "Check its cable and its switch port, and bring it up:");
		remedy_add(f, "ip link set %s up", remedy_quoted(best->netdev).s);
	} else if (rule && lookup->kind != LOOKUP_DEVICE) {
		append(f->cause,
		       "The rule with priority %u sends it to table %u, which has no route to it by %s.",
		       rule, lookup->table, best->netdev);
		append(f->fix, "Correct that rule, or add the route to its table:");
		add_route(f, s, best, lookup->table);
	} else if (s->rdma && !address_has(best, &lookup->to)) {
		explain_rails(f, s, best);
	} else {
		append(f->cause, "There is no route to it by %s (%s).", best->netdev,
		       addr_prefix_text(&best->addr, best->length).s);
		append(f->fix, "Add one:");
		add_route(f, s, best, table);
	}
}

void egress_report(struct audit *audit, const struct egress *s)
{
	const struct lookup *lookup = &s->worst;
	bool lost = !lookup->ifindex || lookup->kind == LOOKUP_DEVICE;
	const struct address *from = path_source(s->facts, lookup);
	struct finding *f = path_fail(
		audit, "egress", s->name.s, lost ? "route-missing" : "wrong-egress", s->severity,
		(struct culprit){ lost ? (from ? from->ifindex : 0) : lookup->ifindex, s->planes });

	if (lookup->stands_for == s->subnet->length && s->ports[0])
		append(f->summary, "part of ");
	append(f->summary, "%s %s", f->expected_plane,
	       lookup->stands_for == 128 ? addr_text(&lookup->to).s :
					   addr_subnet_text(&lookup->to, lookup->stands_for).s);
	if (lost)
		append(f->summary, " has no route%s%s", from ? " from " : "",
		       from ? from->netdev : "");
	else
		append(f->summary, " leaves by %s%s%s", path_port(s->facts, lookup->ifindex).s,
		       from ? " when it is sent from " : "", from ? addr_text(&from->addr).s : "");
	path_evidence(f, s->facts, lookup);
	explain(f, s);
}
