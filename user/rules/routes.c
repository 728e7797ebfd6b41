// SPDX-License-Identifier: GPL-2.0-only
/* Why traffic to a peer on one plane takes another plane's port. */
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "rules/advice.h"

struct egress {
	const union ps_addr *peer;
	const char *plane, *netdev; /* where it belongs, and what it leaves by */
	const struct ps_subnet *subnet;
	const struct address *right;
	const struct habitat_route *taken; /* NULL unless it is known to lead to @netdev */
	const struct habitat_route *bound; /* from @right; NULL unless it leaves by that netdev */
};

const struct ps_subnet *plane_subnet(const struct model *model, unsigned int plane,
				     const union ps_addr *addr)
{
	const struct ps_tables *t = &model->s.tables;

	for (unsigned int i = 0; i < t->nr_subnets; i++)
		if ((t->subnets[i].planes & PS_PLANE_BIT(plane)) &&
		    (!addr || ps_subnet_has(&t->subnets[i], addr)))
			return &t->subnets[i];
	return NULL;
}

void advise_route(struct advice *a, const struct ps_subnet *subnet, const char *via,
		  const char *netdev)
{
	advice_act(a, "ip route add %s%s%s dev ",
		   addr_prefix_text(&subnet->prefix, subnet->length).s, via ? " via " : "",
		   via ?: "");
	text_append_quoted(a->f->fix, sizeof(a->f->fix), netdev);
}

static void diagnose_overlap(struct advice *a, const struct egress *e, const struct address *wrong)
{
	advice_observe(
		a,
		"%s (%s) and %s (%s) have overlapping prefixes, so the kernel may send to %s by either.",
		wrong->netdev, addr_prefix_text(&wrong->addr, wrong->length).s, e->right->netdev,
		addr_prefix_text(&e->right->addr, e->right->length).s, addr_text(e->peer).s);
	advice_act(a, "Split the prefixes, so that each port's covers only its own plane.");
	/* No longer than the wrong port's prefix, the route would not win. */
	if (e->subnet->length > wrong->length) {
		advice_act(a, "Until then:");
		advise_route(a, e->subnet, NULL, e->right->netdev);
	}
}

static bool is_by_rule(const struct habitat_route *route)
{
	return route && route->table != RT_TABLE_MAIN;
}

/* Whether the route taken would still beat one to the whole subnet, or to the right port's link. */
static bool is_stray(const struct egress *e, bool on_link)
{
	return e->taken && !is_by_rule(e->taken) &&
	       (on_link || e->taken->length >= e->subnet->length);
}

static void diagnose_stray(struct advice *a, const struct egress *e)
{
	struct word prefix = addr_subnet_text(e->peer, e->taken->length);

	advice_observe(a, "The route to %s sends %s by %s, though %s is on the %s plane.", prefix.s,
		       addr_text(e->peer).s, e->taken->netdev, e->right->netdev, e->plane);
	advice_act(a, "Remove it, here and from the network's configuration: ip route del %s dev ",
		   prefix.s);
	text_append_quoted(a->f->fix, sizeof(a->f->fix), e->taken->netdev);
}

static void diagnose_missing(struct advice *a, const struct egress *e)
{
	bool has_gateway = e->bound && !addr_is_absent(&e->bound->gateway);

	(e->taken ? advice_observe : advice_infer)(
		a, "%s is not on the link of %s, and no route sends it there, so it leaves by %s.",
		addr_text(e->peer).s, e->right->netdev, e->netdev);
	if (is_by_rule(e->bound))
		advice_observe(
			a,
			"Table %u has one, but only for sockets that are bound, and NCCL's are not.",
			e->bound->table);
	advice_act(a, "Route it by the %s plane's gateway:", e->plane);
	advise_route(a, e->subnet, has_gateway ? addr_text(&e->bound->gateway).s : "GATEWAY",
		     e->right->netdev);
}

static void diagnose_choice(struct advice *a, const struct egress *e, const struct address *wrong)
{
	bool on_link = addr_within(e->peer, &e->right->addr, e->right->length);

	if (is_by_rule(e->taken) && on_link) {
		advice_observe(a, "A rule sends %s to table %u, which routes it by %s.",
			       addr_text(e->peer).s, e->taken->table, e->taken->netdev);
		advice_act(
			a,
			"Narrow that rule, or put one before it: ip %srule add to %s lookup main",
			ps_addr_is_ipv4(e->peer) ? "" : "-6 ",
			addr_subnet_text(&e->right->addr, e->right->length).s);
	} else if (on_link && wrong) {
		diagnose_overlap(a, e, wrong);
	} else if (is_stray(e, on_link) &&
		   e->taken->length >= MIN(e->right->length, e->subnet->length)) {
		diagnose_stray(a, e);
	} else if (is_stray(e, on_link)) {
		struct ps_subnet link = addr_subnet(&e->right->addr, e->right->length);

		advice_observe(
			a,
			"%s is on the link of %s, but the main table has no route to that link, so it leaves by %s.",
			addr_text(e->peer).s, e->right->netdev, e->netdev);
		advise_route(a, &link, NULL, e->right->netdev);
	} else if (!on_link) {
		diagnose_missing(a, e);
	} else {
		advice_infer(
			a,
			"%s is on the link of %s, but a route, a rule or the socket's own binding chose %s.",
			addr_text(e->peer).s, e->right->netdev, e->netdev);
		advice_act(a, "Find and remove that route or rule: ip route get %s",
			   addr_text(e->peer).s);
	}
}

/* A route names a bond or a VLAN, where a flow names the port beneath it. So they are compared by plane. */
static bool leads_to(const struct model *model, const struct habitat_route *route,
		     unsigned int plane)
{
	vec_for_each(address, &model->addresses)
		if (!strcmp(address->netdev, route->netdev) &&
		    (address->planes & PS_PLANE_BIT(plane)))
			return true;
	return false;
}

void diagnose_egress(struct advice *a, const union ps_addr *peer, unsigned int expected,
		     const char *netdev)
{
	struct egress e = { peer,
			    model_plane_name(a->model, expected),
			    netdev,
			    plane_subnet(a->model, expected, peer),
			    model_address_on(a->model, expected, peer),
			    habitat_route(a->h, peer, NULL) };
	const struct address *wrong = NULL;

	a->f->blame = BLAME_NODE;
	if (!e.right || !e.subnet) {
		advice_observe(a, "No port of the %s plane has an address, so %s is reached by %s.",
			       e.plane, addr_text(peer).s, netdev);
		advice_act(a, "Give that plane's port an address%s%s.", e.subnet ? " in " : "",
			   e.subnet ? addr_prefix_text(&e.subnet->prefix, e.subnet->length).s : "");
		return;
	}
	if (!e.right->up) {
		advice_observe(a, "%s is down, so %s is reached by %s.", e.right->netdev,
			       addr_text(peer).s, netdev);
		advice_act(a, "Check the cable and the switch port of %s.", e.right->netdev);
		return;
	}

	e.bound = habitat_route(a->h, peer, &e.right->addr);
	if (e.bound && strcmp(e.bound->netdev, e.right->netdev))
		e.bound = NULL;
	if (e.taken && (!e.taken->netdev[0] || leads_to(a->model, e.taken, expected)))
		e.taken = NULL;
	vec_for_each(address, &a->model->addresses)
		if (!wrong && !(address->planes & PS_PLANE_BIT(expected)) &&
		    addr_within(peer, &address->addr, address->length) &&
		    (!e.taken || e.taken->length == address->length))
			wrong = address;
	diagnose_choice(a, &e, wrong);
}
