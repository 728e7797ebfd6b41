// SPDX-License-Identifier: GPL-2.0-only
/* Whether this host passes packets from one plane to another. */
#include "rules/paths.h"

static bool is_wished(const struct facts *facts, __u16 planes, enum wish wish)
{
	for_each_plane(plane, planes)
		if (facts->map.planes[plane].design.forwarding == wish)
			return true;
	return false;
}

static bool is_intended(const struct facts *facts, __u16 from, __u16 to)
{
	return is_wished(facts, from, WISH_YES) && is_wished(facts, to, WISH_YES);
}

enum crossing {
	CROSSING_NONE,
	CROSSING_INTENDED,
	CROSSING_FOR_GUESTS,
	CROSSING_UNMEANT,
	CROSSING_FORBIDDEN
};

static enum crossing crossing_of(const struct facts *facts, const struct lookup *lookup, bool ipv4)
{
	__u16 from = facts_planes(facts, lookup->home), to = facts_planes(facts, lookup->ifindex);

	if (lookup->kind != LOOKUP_FORWARD || ps_addr_is_ipv4(&lookup->to) != ipv4 || !from ||
	    !to || (from & to))
		return CROSSING_NONE;
	if (is_intended(facts, from, to))
		return CROSSING_INTENDED;
	if (is_wished(facts, from | to, WISH_NO))
		return CROSSING_FORBIDDEN;
	/* Docker and most CNIs turn forwarding on everywhere, and then filter it. */
	return facts->routing.routes_guests ? CROSSING_FOR_GUESTS : CROSSING_UNMEANT;
}

static void write_fix(struct finding *f, const struct facts *facts, bool ipv4)
{
	bool needed = facts->routing.routes_guests || is_wished(facts, 0xffff, WISH_YES);
	__u32 last = 0;

	append(f->fix,
	       "If it is meant, put \"forwarding: true\" under both planes in the map. Otherwise %s:",
	       needed ? "refuse just these paths" : "turn it off");
	vec_for_each(lookup, &facts->routing.lookups) {
		struct word netdev = remedy_quoted(facts_netdev(facts, lookup->home));

		if (crossing_of(facts, lookup, ipv4) < CROSSING_UNMEANT)
			continue;
		if (needed) {
			vec_for_each(to, &facts->model->addresses)
				if ((to->planes & facts_planes(facts, lookup->ifindex)) &&
				    ps_addr_is_ipv4(&to->addr) == ipv4)
					remedy_add(f, "%s rule add iif %s to %s prohibit",
						   remedy_ip(&to->addr), netdev.s,
						   addr_subnet_text(&to->addr, to->length).s);
		} else if (ipv4 && lookup->home != last) {
			remedy_add(f, "sysctl -w net/ipv4/conf/%s/forwarding=0", netdev.s);
		} else if (!last) {
			remedy_add(f, "sysctl -w net.ipv6.conf.all.forwarding=0");
		}
		last = lookup->home;
	}
}

static bool forwards(const struct facts *facts, bool ipv4)
{
	vec_for_each(conf, &facts->routing.netconfs)
		if (facts_planes(facts, conf->ifindex) &&
		    (ipv4 ? conf->forwards_ipv4 : conf->forwards_ipv6))
			return true;
	return false;
}

static void check_family(struct audit *audit, bool ipv4)
{
	const struct facts *facts = audit->facts;
	const char *family = ipv4 ? "IPv4" : "IPv6";
	enum crossing worst = CROSSING_NONE;
	const struct lookup *example = NULL;
	struct finding *f;

	vec_for_each(lookup, &facts->routing.lookups) {
		if (crossing_of(facts, lookup, ipv4) > worst) {
			worst = crossing_of(facts, lookup, ipv4);
			example = lookup;
		}
	}
	if (worst == CROSSING_FOR_GUESTS) {
		audit_skip(
			audit, "forwarding", family,
			"it is on, as containers need; only the firewall, which is not read, can keep the planes apart");
		return;
	}
	if (worst < CROSSING_UNMEANT && facts->routing.by_other_map && forwards(facts, ipv4)) {
		audit_skip(
			audit, "forwarding", family,
			"it is on, and the snapshot followed it only between its own map's planes");
		return;
	}
	if (worst < CROSSING_UNMEANT) {
		audit_pass(audit, "forwarding", family, "nothing is forwarded between planes%s",
			   worst ? " but what the map intends" : "");
		return;
	}
	f = path_fail(audit, "forwarding", family, "plane-forwarding",
		      worst == CROSSING_FORBIDDEN ? SEVERITY_FAULT : SEVERITY_WARNING,
		      (struct culprit){ example->ifindex, facts_planes(facts, example->home) });
	append(f->summary, "this host forwards %s from %s to %s", family,
	       path_port(facts, example->home).s, path_port(facts, example->ifindex).s);
	path_evidence(f, facts, example);
	append(f->cause,
	       "Forwarding is on, so unless a firewall stops it, a peer on one plane can use this host as a router to the other.");
	write_fix(f, facts, ipv4);
}

void audit_forwarding(struct audit *audit)
{
	check_family(audit, true);
	check_family(audit, false);
}

static void check_members(struct audit *audit, const struct link *master)
{
	const struct facts *facts = audit->facts;
	const struct link *first = NULL;
	__u16 first_planes = 0;

	vec_for_each(member, &facts->node.links) {
		__u16 planes = member->master == master->ifindex ?
				       facts_planes(facts, member->ifindex) :
				       0;
		struct finding *f;

		if (!planes || (planes & first_planes) || is_intended(facts, first_planes, planes))
			continue;
		if (!first) {
			first = member;
			first_planes = planes;
			continue;
		}
		f = path_fail(audit, "forwarding", master->name, "planes-joined", SEVERITY_FAULT,
			      (struct culprit){ member->ifindex, first_planes });
		append(f->summary, "%s joins %s to %s", master->name,
		       path_port(facts, first->ifindex).s, path_port(facts, member->ifindex).s);
		append(f->evidence, "%s and %s are both members of %s", first->name, member->name,
		       master->name);
		append(f->cause,
		       "A bridge or a bond makes one link of its members, so the two planes are not apart.");
		append(f->fix, "Give both ports the same planes in the map, or take one out:");
		remedy_add(f, "ip link set %s nomaster", remedy_quoted(member->name).s);
		return;
	}
}

void audit_bridges(struct audit *audit)
{
	vec_for_each(link, &audit->facts->node.links)
		if ((link->kind == LINK_BRIDGE || link->kind == LINK_BOND) && !link->vrf_table)
			check_members(audit, link);
}
