// SPDX-License-Identifier: GPL-2.0-only
/* Why traffic to a peer on one plane took another plane's port. */
#include "lib/addr.h"
#include "rules/rules.h"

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

static bool is_on_link(const struct address *address, const union ps_addr *peer)
{
	struct ps_subnet prefix = addr_subnet(&address->addr, address->length);

	return ps_subnet_has(&prefix, peer);
}

/* The address on @plane that is best placed to reach @peer, or NULL. */
static const struct address *address_on(const struct model *model, unsigned int plane,
					const union ps_addr *peer)
{
	const struct address *best = NULL;
	int best_score = -1;

	vec_for_each(address, &model->addresses) {
		int score = 2 * is_on_link(address, peer) + address->up;

		if (!(address->planes & PS_PLANE_BIT(plane)) || score <= best_score ||
		    ps_addr_is_ipv4(&address->addr) != ps_addr_is_ipv4(peer))
			continue;
		best = address;
		best_score = score;
	}
	return best;
}

static void append_route(struct finding *f, const struct ps_subnet *subnet, const char *via,
			 const struct address *right)
{
	append(f->fix, "ip route add %s%s dev ",
	       addr_prefix_text(&subnet->prefix, subnet->length).s, via);
	text_append_quoted(f->fix, sizeof(f->fix), right->netdev);
}

static void explain_overlap(struct finding *f, const struct ps_subnet *subnet,
			    const struct address *wrong, const struct address *right)
{
	append(f->cause,
	       "%s (%s) and %s (%s) have overlapping prefixes, so the kernel may send to %s by either.",
	       wrong->netdev, addr_prefix_text(&wrong->addr, wrong->length).s, right->netdev,
	       addr_prefix_text(&right->addr, right->length).s, addr_text(&f->offence->peers[0]).s);
	append(f->fix, "Split the prefixes, so that each port's covers only its own plane.");
	/* No longer than the wrong port's prefix, the route would not win. */
	if (subnet->length > wrong->length) {
		append(f->fix, " Until then: ");
		append_route(f, subnet, "", right);
	}
}

void explain_route(const struct model *model, struct finding *f)
{
	const struct offence *offence = f->offence;
	const union ps_addr *peer = &offence->peers[0];
	const struct ps_subnet *subnet = plane_subnet(model, offence->verdict.expected, peer);
	const struct address *wrong = address_on(model, offence->verdict.actual, peer);
	const struct address *right = address_on(model, offence->verdict.expected, peer);

	f->blame = BLAME_NODE;
	if (!offence->nr_peers || !subnet) {
		append(f->cause, "Routing sends traffic for the %s plane by %s.", f->expected_plane,
		       offence->netdev);
		append(f->fix,
		       "Run planestat findings as root to see the peer, and the route that it needs.");
		return;
	}
	if (!offence->bytes.tx) {
		f->blame = BLAME_FABRIC;
		append(f->cause,
		       "This node sent none of it: the peer's routes, or its ARP entry for this node, lead to %s.",
		       offence->netdev);
		append(f->fix, "Check the routes and neighbours of %s.", addr_text(peer).s);
		return;
	}

	f->cause_observed = true;
	if (!right) {
		append(f->cause, "No port of the %s plane has an address, so %s is reached by %s.",
		       f->expected_plane, addr_text(peer).s, offence->netdev);
		append(f->fix, "Give that plane's port an address in %s.",
		       addr_prefix_text(&subnet->prefix, subnet->length).s);
	} else if (!right->up) {
		append(f->cause, "%s is down, so %s is reached by %s.", right->netdev,
		       addr_text(peer).s, offence->netdev);
		append(f->fix, "Check the cable and the switch port of %s.", right->netdev);
	} else if (!is_on_link(right, peer)) {
		f->cause_observed = false;
		append(f->cause,
		       "%s is not on the link of %s, and no route sends it there, so it leaves by %s.",
		       addr_text(peer).s, right->netdev, offence->netdev);
		append(f->fix, "Route it by the %s plane's gateway: ", f->expected_plane);
		append_route(f, subnet, " via GATEWAY", right);
	} else if (wrong && is_on_link(wrong, peer)) {
		explain_overlap(f, subnet, wrong, right);
	} else {
		f->cause_observed = false;
		append(f->cause,
		       "%s is on the link of %s, but a route, a rule or the socket's own binding chose %s.",
		       addr_text(peer).s, right->netdev, offence->netdev);
		append(f->fix, "Find and remove that route or rule: ip route get %s",
		       addr_text(peer).s);
	}
}
