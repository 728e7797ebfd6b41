// SPDX-License-Identifier: GPL-2.0-only
#include "rules/paths.h"
#include "rules/rails.h"

static bool are_kept_apart(const struct model *model, __u16 planes)
{
	for_each_plane(plane, planes)
		if (model->s.intents[plane].rails_apart)
			return true;
	return false;
}

/* The rail whose link @peer is on. */
static const char *rail_of(const struct model *model, const union ps_addr *peer)
{
	vec_for_each(address, &model->addresses)
		if (rdma_planes(&model->s.tables, address->planes) && address_has(address, peer))
			return address->netdev;
	return "another rail";
}

static void report_unrouted(struct audit *audit, const struct lookup *first,
			    const address_list *rails)
{
	const struct facts *facts = audit->facts;
	struct finding *f = path_fail(audit, "cross-rail", path_family(&first->to),
				      "rails-unrouted", SEVERITY_WARNING,
				      (struct culprit){ first->home, rails->at->planes });

	append(f->summary, "from %s there is no %sroute to the subnet of %s", rails->at->netdev,
	       ps_addr_is_ipv4(&first->to) ? "" : "IPv6 ", rail_of(facts->model, &first->to));
	path_evidence(f, facts, first);
	for (size_t i = 1; i < rails->n; i++)
		append(f->evidence, "%s %s", i > 1 ? "," : "; and likewise from",
		       rails->at[i].netdev);
	append(f->cause,
	       "Each rail has a subnet of its own and no gateway, so a queue pair between two different rails cannot connect. NCCL may pair them.");
	append(f->fix,
	       "Keep jobs on their rails with NCCL_CROSS_NIC=0, and put \"cross_rail: forbid\" in the map. Or route each rail by its gateway:");
	remedy_gateways(f, facts, rails);
}

static void check_family(struct audit *audit, bool ipv4)
{
	const struct facts *facts = audit->facts;
	const struct lookup *first = NULL;
	address_list unrouted = { 0 };
	unsigned int rails = 0, apart = 0;

	vec_for_each(lookup, &facts->routing.lookups) {
		const struct address *from = path_source(facts, lookup);

		/* InfiniBand's queue pairs need no IP route. */
		if (lookup->kind != LOOKUP_CROSS_RAIL || !from ||
		    ps_addr_is_ipv4(&from->addr) != ipv4 ||
		    !rdma_planes(&facts->model->s.tables, from->planes) ||
		    path_is_infiniband(facts, from->ifindex))
			continue;
		rails++;
		if (lookup->ifindex == lookup->home)
			continue;
		if (are_kept_apart(facts->model, from->planes)) {
			apart++;
			continue;
		}
		first = first ?: lookup;
		*vec_push(&unrouted) = *from;
	}
	if (first)
		report_unrouted(audit, first, &unrouted);
	else if (rails)
		audit_pass(
			audit, "cross-rail", ipv4 ? "IPv4" : "IPv6", "%s",
			apart ? "the rails have no routes to each other, and the map keeps jobs on them" :
				"each rail has a route to the others");
	vec_free(&unrouted);
}

void audit_cross_rail(struct audit *audit)
{
	check_family(audit, true);
	check_family(audit, false);
}

void rule_rails(const struct facts *facts, finding_list *findings)
{
	CLEANUP(audit_free) struct audit audit = { facts, GROUP_ROUTING };

	if (facts->routing.unread[0])
		return;
	audit_prefixes(&audit);
	audit_cross_rail(&audit);
	vec_for_each(finding, &audit.findings)
		*vec_push(findings) = *finding;
}
