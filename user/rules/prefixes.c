// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ports that share a prefix. Linux sends to it by the first of them whatever the source address,
 * and answers ARP for any address on all of them, unless rules and settings say otherwise.
 */
#include "rules/paths.h"
#include "rules/rails.h"

#define STRICT 1 /* rp_filter */

/* The ports with one prefix in one VRF, and what is amiss with them. */
struct group {
	address_list ports, strays; /* the packets of a stray leave by another port */
	struct word prefix;
	char names[256];
	const struct lookup *stray,
		*leak; /* the first of each; a leak is unbound, and changes plane */
	const struct netconf *answers_all, *announces_any, *drops;
	__u16 planes;
	bool mixed; /* the ports are not all in the same planes */
	bool intended, splittable, unasked, unknown;
};

static void group_free(struct group *g)
{
	vec_free(&g->ports);
	vec_free(&g->strays);
}

static bool is_port_address(const struct facts *facts, const struct address *address)
{
	const struct link *link = node_link(&facts->node, address->ifindex);

	return address->length < 128 && link && link->up && !address_is_link_local(address) &&
	       (facts_planes(facts, link->ifindex) || node_has_nic(&facts->node, link->ifindex));
}

/* The subnet that the map gives @port's plane, if that is narrower than its prefix. */
static const struct ps_subnet *narrower_subnet(const struct facts *facts,
					       const struct address *port)
{
	const struct ps_subnet *subnet = subnet_around(&facts->model->s.tables, &port->addr);

	return subnet && subnet->length > port->length && (subnet->planes & port->planes) ? subnet :
											    NULL;
}

static void add_port(struct group *g, const struct facts *facts, const struct address *address)
{
	struct address *port;

	vec_for_each(other, &g->ports)
		if (node_share_a_leaf(&facts->node, other->ifindex, address->ifindex, true))
			return;
	port = vec_push(&g->ports);
	*port = *address;
	copy_name(port->netdev, facts_netdev(facts, port->ifindex));
	port->planes = facts_planes(facts, port->ifindex);
	append_item(g->names, ", ", port->netdev);
	g->mixed |= port->planes != g->ports.at->planes;
	g->planes |= port->planes;
}

static void group_find(struct group *g, const struct facts *facts, const struct address *with)
{
	const struct link *vrf = node_vrf(&facts->node, with->ifindex);

	g->prefix = addr_subnet_text(&with->addr, with->length);
	vec_for_each(address, &facts->node.addresses)
		if (address_same_prefix(with, address) && is_port_address(facts, address) &&
		    node_vrf(&facts->node, address->ifindex) == vrf)
			add_port(g, facts, address);
	vec_for_each(port, &g->ports)
		vec_for_each(other, &g->ports)
			g->splittable |= !(port->planes & other->planes) &&
					 narrower_subnet(facts, port);
	g->intended = g->planes;
	for_each_plane(plane, g->planes)
		g->intended &= facts->model->s.intents[plane].shared_subnet;
}

static bool is_unbound(const struct lookup *lookup)
{
	return lookup->kind == LOOKUP_UNBOUND || lookup->kind == LOOKUP_SERVER;
}

static bool leaves_its_plane(const struct facts *facts, const struct lookup *lookup)
{
	const struct ps_tables *t = &facts->model->s.tables;
	__u16 planes = ps_peer_planes(t, &lookup->to) & t->hosted;

	return planes && !(planes & facts_planes(facts, lookup->ifindex));
}

static bool is_leak(const struct group *g, const struct facts *facts, const struct lookup *lookup)
{
	vec_for_each(port, &g->ports)
		if (lookup->ifindex == port->ifindex && lookup->length == port->length &&
		    address_has(port, &lookup->to))
			return g->splittable && is_unbound(lookup) &&
			       leaves_its_plane(facts, lookup);
	return false;
}

/* The lookup from @port to a peer on its link, or NULL. */
static const struct lookup *find_lookup(const struct facts *facts, const struct address *port)
{
	vec_for_each(lookup, &facts->routing.lookups)
		if (lookup->kind == LOOKUP_SOURCE && lookup->home == port->ifindex &&
		    address_has(port, &lookup->from) && address_has(port, &lookup->to) &&
		    !lookup->local)
			return lookup;
	return NULL;
}

/* The same, only if it left by another port. */
static const struct lookup *find_stray(const struct facts *facts, const struct address *port)
{
	const struct lookup *lookup = find_lookup(facts, port);

	return lookup && !node_share_a_leaf(&facts->node, lookup->ifindex, port->ifindex, true) ?
		       lookup :
		       NULL;
}

static void group_examine(struct group *g, const struct facts *facts)
{
	vec_for_each(lookup, &facts->routing.lookups)
		if (!g->leak && is_leak(g, facts, lookup))
			g->leak = lookup;
	vec_for_each(port, &g->ports) {
		const struct lookup *stray = find_stray(facts, port);

		if (stray)
			*vec_push(&g->strays) = *port;
		g->stray = g->stray ?: stray;
		g->unasked |= port->planes && !find_lookup(facts, port);
	}

	/* IPv6's neighbour discovery always keeps to the address's own link. */
	vec_for_each(port, &g->ports) {
		const struct netconf *conf = routing_netconf(&facts->routing, port->ifindex);

		if (!ps_addr_is_ipv4(&port->addr) || g->ports.n == 1)
			return;
		g->unknown |= !conf;
		if (!conf)
			continue;
		/* arp_filter answers by the port that routing picks, so it needs the rules. */
		if (conf->arp_ignore != 1 && conf->arp_ignore != 2 &&
		    (!conf->arp_filter || g->stray))
			g->answers_all = g->answers_all ?: conf;
		if (conf->arp_announce != 2 && !g->intended)
			g->announces_any = g->announces_any ?: conf;
		if ((conf->rp_filter == STRICT || conf->arp_filter) && find_stray(facts, port))
			g->drops = g->drops ?: conf;
	}
}

static bool needs_rules(const struct group *g)
{
	return g->stray && (!g->intended || g->drops);
}

static void add_evidence(struct finding *f, const struct facts *facts, const struct group *g)
{
	const struct netconf *conf = g->answers_all ?: g->drops ?: g->announces_any;

	append(f->evidence, "%s have addresses in %s", g->names, g->prefix.s);
	if (g->leak || g->stray)
		path_evidence(f, facts, g->leak ?: g->stray);
	if (conf)
		append(f->evidence,
		       "; %s has arp_ignore=%u, arp_announce=%u, arp_filter=%u and rp_filter=%u",
		       facts_netdev(facts, conf->ifindex), conf->arp_ignore, conf->arp_announce,
		       conf->arp_filter, conf->rp_filter);
}

/* Appends the addresses that the first MAC answers for. Returns its entry, or NULL. */
static const struct arp_entry *add_flux(char *text, size_t size, const struct facts *facts,
					const struct group *g)
{
	const struct arp_entry *first = NULL;

	vec_for_each(entry, &facts->routing.arp) {
		if (!address_has(g->ports.at, &entry->addr) ||
		    (first &&
		     (strcmp(entry->mac, first->mac) || addr_equal(&entry->addr, &entry[-1].addr))))
			continue;
		text_append(text, size, "%s%s",
			    first ? ", " :
			    *text ? "; " :
				    "",
			    addr_text(&entry->addr).s);
		first = first ?: entry;
	}
	if (first)
		text_append(text, size, " resolve to one MAC, %s", first->mac);
	return first;
}

static void report_overlap(struct audit *audit, const struct group *g)
{
	const struct facts *facts = audit->facts;
	const struct lookup *seen = g->leak ?: g->stray;
	struct culprit culprit = { seen ? seen->ifindex : g->ports.at->ifindex,
				   seen ? ps_peer_planes(&facts->model->s.tables, &seen->to) : 0 };
	struct finding *f =
		path_fail(audit, "prefix", g->prefix.s, "prefix-overlap", SEVERITY_FAULT, culprit);

	if (g->leak)
		append(f->summary,
		       "traffic to the %s plane leaves by %s, as two planes' ports own %s",
		       f->expected_plane, path_port(facts, g->leak->ifindex).s, g->prefix.s);
	else
		append(f->summary, "the ports of two planes own %s", g->prefix.s);
	add_evidence(f, facts, g);
	append(f->cause,
	       "Their prefixes overlap, so the kernel sends to either plane by whichever route came first, and each port answers ARP for the others.");
	append(f->fix, "Split the masks, as the map does:");
	vec_for_each(port, &g->ports)
		if (narrower_subnet(facts, port))
			remedy_prefix(f, port, narrower_subnet(facts, port)->length);
}

static enum severity shared_severity(const struct facts *facts, const struct group *g)
{
	const struct ps_tables *t = &facts->model->s.tables;
	bool rdma = rdma_planes(t, g->planes) == g->planes;

	/* There only rdma_cm's users are misled, and NCCL is not one. */
	if (path_is_infiniband(facts, g->ports.at->ifindex))
		return rdma ? SEVERITY_INFO : SEVERITY_WARNING;
	if (!(g->planes & ~t->by_role[PS_ROLE_INBAND]))
		return SEVERITY_WARNING;
	/* RoCE binds to its netdev, so with ARP right, only sockets go astray. */
	return g->answers_all || g->drops || (needs_rules(g) && !rdma) ? SEVERITY_FAULT :
									 SEVERITY_WARNING;
}

static void write_shared_fix(struct finding *f, bool arp, const address_list *ports)
{
	append(f->fix,
	       "Give each port a subnet or a VRF of its own. Or keep each address to its port:");
	if (arp)
		remedy_arp(f);
	remedy_source_rules(f, ports);
}

static void report_shared(struct audit *audit, const struct group *g)
{
	const struct facts *facts = audit->facts;
	const struct netconf *arp = g->answers_all ?: g->announces_any;
	const struct lookup *stray = needs_rules(g) ? g->stray : NULL;
	/* The first port needs no rule today, but the order of the routes may change. */
	const address_list *ruleless = g->strays.n + 1 < g->ports.n ? &g->strays : &g->ports;
	struct culprit culprit = { stray ? stray->home : arp ? arp->ifindex : 0, g->planes };
	struct finding *f = path_fail(audit, "prefix", g->prefix.s, "shared-subnet",
				      shared_severity(facts, g), culprit);

	append(f->summary, "%zu ports share %s with ", g->ports.n, g->prefix.s);
	if (stray) {
		if (ruleless == &g->strays)
			append(f->summary, "no source rule for %s", f->netdev);
		else
			append(f->summary, "no source rules");
		append(f->cause, "What %s sends leaves by %s%s.", addr_text(&stray->from).s,
		       stray->ifindex ? facts_netdev(facts, stray->ifindex) : "no port",
		       g->drops ? ", and the kernel ignores what arrives for it on its own" : "");
	}
	if (arp) {
		append(f->summary, "%sarp_%s=%u", stray ? " and " : "",
		       g->answers_all ? "ignore" : "announce",
		       g->answers_all ? arp->arp_ignore : arp->arp_announce);
		append_item(
			f->cause, " ",
			g->answers_all ?
				"Every port answers ARP for every address, so peers send to the wrong ones (ARP flux)." :
				"A port may send ARP requests in another's name.");
	}
	if (g->mixed)
		append(f->cause,
		       " Unbound sockets, such as NCCL's, take one port whatever the rules, so only separate subnets keep planes apart.");
	add_evidence(f, facts, g);
	add_flux(f->evidence, sizeof(f->evidence), facts, g);
	write_shared_fix(f, arp, stray ? ruleless : &(address_list){ 0 });
}

static void check_peers(struct audit *audit, const struct group *g)
{
	char evidence[sizeof(audit->findings.at->evidence)] = "";
	const struct arp_entry *entry = add_flux(evidence, sizeof(evidence), audit->facts, g);
	struct finding *f;

	if (!entry)
		return;
	f = path_fail(audit, "peers", g->prefix.s, "peer-arp-flux", SEVERITY_WARNING,
		      (struct culprit){ entry->ifindex, g->planes });
	f->blame = BLAME_FABRIC;
	f->cause_observed = false;
	append(f->summary, "one port of a peer in %s answers for several addresses", g->prefix.s);
	copy_name(f->evidence, evidence);
	append(f->cause,
	       "The peer's ports share the prefix with no ARP settings, so its rails' traffic takes one port.");
	append(f->fix,
	       "Run planestat audit on %s. Once that is mended:", addr_text(&entry->addr).s);
	remedy_add(f, "ip neighbour flush to %s", g->prefix.s);
}

/* Whether an unbound socket has the same fault, which the check of its subnet reports. */
static bool is_egress_fault(const struct facts *facts, const struct lookup *stray)
{
	vec_for_each(lookup, &facts->routing.lookups)
		if (is_unbound(lookup) && addr_equal(&lookup->to, &stray->to) &&
		    lookup->ifindex == stray->ifindex && leaves_its_plane(facts, lookup))
			return true;
	return false;
}

static void check_alone(struct audit *audit, const struct group *g)
{
	const struct facts *facts = audit->facts;
	struct word address = addr_text(&g->ports.at->addr);
	struct finding *f;

	if (!g->stray) {
		audit_pass(audit, "source", address.s, "what it sends to its link leaves by %s",
			   g->names);
		return;
	}
	if (is_egress_fault(facts, g->stray))
		return;
	f = path_fail(audit, "source", address.s, "source-route", SEVERITY_FAULT,
		      (struct culprit){ g->stray->ifindex ?: g->stray->home, g->planes });
	append(f->summary, "what %s sends to its own link does not leave by %s", address.s,
	       g->names);
	path_evidence(f, facts, g->stray);
	append(f->cause, "A rule or a route takes it from %s, or its table lacks a route to %s.",
	       g->names, g->prefix.s);
	append(f->fix, "Correct the rule that ip rule shows, or put a right one ahead of it:");
	remedy_source_rules(f, &g->ports);
}

static void check_group(struct audit *audit, struct group *g)
{
	const struct ps_tables *t = &audit->facts->model->s.tables;

	group_examine(g, audit->facts);
	if (g->unasked && !g->stray && !g->answers_all) {
		audit_skip(audit, "prefix", g->prefix.s,
			   "the kernel was asked about no peer in it");
	} else if (g->ports.n == 1) {
		check_alone(audit, g);
	} else if (!ps_addr_is_ipv4(&g->ports.at->addr) && t->nr_subnets &&
		   !subnet_around(t, &g->ports.at->addr)) {
		audit_skip(
			audit, "prefix", g->prefix.s,
			"several ports have it, as from router advertisements, but the map does not");
	} else if (g->splittable && (g->leak || g->answers_all || needs_rules(g))) {
		report_overlap(audit, g);
	} else if (g->answers_all || g->announces_any || needs_rules(g)) {
		report_shared(audit, g);
	} else if (g->unknown) {
		audit_skip(audit, "prefix", g->prefix.s,
			   "cannot read the ARP settings in /proc/sys")
			->blind = true;
	} else {
		audit_pass(audit, "prefix", g->prefix.s,
			   "%zu ports share it, and each keeps to its own address", g->ports.n);
		check_peers(audit, g);
	}
}

void audit_prefixes(struct audit *audit)
{
	bool inferred = !audit->facts->model->s.map_path[0];

	vec_for_each(address, &audit->facts->node.addresses) {
		CLEANUP(group_free) struct group g = { 0 };

		if (!is_port_address(audit->facts, address))
			continue;
		group_find(&g, audit->facts, address);
		if ((g.planes || (inferred && g.ports.n > 1)) &&
		    g.ports.at->ifindex == address->ifindex &&
		    addr_equal(&g.ports.at->addr, &address->addr))
			check_group(audit, &g);
	}
}

bool prefixes_explain(const struct facts *facts, const struct lookup *lookup)
{
	vec_for_each(address, &facts->node.addresses) {
		CLEANUP(group_free) struct group g = { 0 };

		if (address->ifindex != lookup->ifindex || !address_has(address, &lookup->to))
			continue;
		group_find(&g, facts, address);
		if (is_leak(&g, facts, lookup))
			return true;
	}
	return false;
}

void rails_shared_fix(struct finding *f, const struct model *model, const struct address *address)
{
	address_list ports = { 0 };

	vec_for_each(other, &model->addresses)
		if (address_same_prefix(address, other))
			*vec_push(&ports) = *other;
	write_shared_fix(f, ps_addr_is_ipv4(&address->addr), &ports);
	vec_free(&ports);
}
