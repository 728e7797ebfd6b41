// SPDX-License-Identifier: GPL-2.0-only
/* The BMC: whether it is where the map says, on a port of its own, and out of other planes' reach. */
#include "lib/addr.h"
#include "rules/audit_hardware.h"

struct oob {
	struct audit *audit;
	const struct bmc *bmc;
	const struct map_plane *plane; /* or NULL */
	struct design design;
};

static struct finding *oob_fail(const struct oob *oob, const char *name, const char *subject,
				const char *code, enum severity severity)
{
	/* With no oob plane, the map makes no claim that the BMC is apart. */
	struct finding *f =
		audit_fail(oob->audit, name, subject, code, oob->plane ? severity : SEVERITY_INFO);

	f->expected_plane = oob->plane ? oob->plane->name : NULL;
	f->cause_observed = true;
	return f;
}

static void check_address(const struct oob *oob)
{
	const struct model *model = oob->audit->facts->model;
	__u16 planes = ps_peer_planes(&model->s.tables, &oob->bmc->address);
	struct word address = addr_text(&oob->bmc->address);
	bool set = !addr_is_absent(&oob->bmc->address);
	struct finding *f;

	if (set && (!oob->plane || !oob->plane->subnets.n ||
		    (planes & model->s.tables.by_role[PS_ROLE_OOB]))) {
		audit_pass(oob->audit, "bmc-address", "", "%s", address.s);
		return;
	}
	f = oob_fail(oob, "bmc-address", "", "bmc-address", SEVERITY_FAULT);
	if (set) {
		f->actual_plane = model_plane_name(model, ps_first_plane(planes));
		append(f->summary, "the BMC's address, %s, is outside the oob plane", address.s);
		append(f->evidence, "it is in %s%s",
		       f->actual_plane ? "a subnet of " : "no plane's subnet",
		       f->actual_plane ?: "");
		append(f->cause,
		       "It was given the wrong address, or took a lease on the wrong network.");
	} else {
		append(f->summary, "the BMC has no address");
		append(f->evidence, "none of its LAN channels has one");
		append(f->cause, "It was never set up, or no DHCP server answers on its port.");
	}
	append(f->fix, "Check its cable, then its settings: ipmitool lan print %llu",
	       oob->bmc->channel);
}

static void check_vlan(const struct oob *oob)
{
	__u64 found = oob->bmc->vlan;
	int wanted = oob->design.vlan;
	struct finding *f;

	if (wanted == NOT_STATED)
		return;
	if (found == PS_UNKNOWN) {
		audit_skip(oob->audit, "bmc-vlan", "", "the BMC does not report it");
	} else if (found == (__u64)wanted) {
		audit_pass(oob->audit, "bmc-vlan", "", "%d", wanted);
	} else {
		f = oob_fail(oob, "bmc-vlan", "", "bmc-vlan", SEVERITY_FAULT);
		append(f->summary, "the BMC is in VLAN %llu, not %d", found, wanted);
		append(f->evidence, "its tag is %llu, and the map says %d; 0 is untagged", found,
		       wanted);
		append(f->cause, "Its settings were reset, or never made.");
		append(f->fix, "ipmitool lan set %llu vlan id %s", oob->bmc->channel,
		       wanted ? word_of("%d", wanted).s : "off");
	}
}

static void check_nic(const struct oob *oob)
{
	bool shared = oob->bmc->shared == ANSWER_YES, wanted = oob->design.shared_nic == WISH_YES;
	struct finding *f;

	if (!oob->bmc->shared) {
		audit_skip(oob->audit, "bmc-nic", "", "this BMC does not say which port it uses");
		return;
	}
	if (shared == wanted) {
		audit_pass(oob->audit, "bmc-nic", "",
			   shared ? "shared, as the map says" : "dedicated");
		return;
	}
	f = oob_fail(oob, "bmc-nic", "", "bmc-nic",
		     oob->design.shared_nic == WISH_NO ? SEVERITY_FAULT : SEVERITY_WARNING);
	f->netdev = oob->bmc->shared_with;
	append(f->summary, "the BMC %s",
	       shared ? "shares a host NIC" : "is on its own port, not a host NIC");
	if (oob->bmc->shared_with[0])
		append(f->evidence, "it has the MAC of %s", oob->bmc->shared_with);
	else
		append(f->evidence, "it reports its port as %s",
		       shared ? "shared or failover" : "dedicated");
	append(f->cause, "%s",
	       shared ?
		       "It is then on that NIC's network, and is lost with that NIC or its cable." :
		       "It listens on a port that the design leaves uncabled.");
	append(f->fix,
	       "Select the %s port in the BMC's settings, or state \"shared_nic: %s\" in the map.",
	       shared ? "dedicated" : "shared", shared ? "true" : "false");
}

static void check_route(const struct oob *oob, const struct bmc_route *route, const char *target)
{
	const struct facts *facts = oob->audit->facts;
	const struct ps_tables *t = &facts->model->s.tables;
	const struct link *link = node_link_named(&facts->node, route->netdev);
	__u16 planes = link ? facts_planes(facts, link->ifindex) : 0;
	bool direct = addr_is_absent(&route->gateway);
	struct finding *f;

	if (planes & t->by_role[PS_ROLE_OOB]) {
		audit_pass(oob->audit, "bmc-isolation", route->netdev, "it is in the oob plane");
		return;
	}
	if (!direct && route->by_default != ANSWER_NO) {
		audit_skip(
			oob->audit, "bmc-isolation", route->netdev,
			"only its gateway knows whether it passes traffic to the BMC; list the BMC under must_not_reach, and use --probe");
		return;
	}
	f = oob_fail(oob, "bmc-isolation", route->netdev, "bmc-reachable",
		     planes & ~t->by_role[PS_ROLE_INBAND] ? SEVERITY_FAULT : SEVERITY_WARNING);
	f->netdev = link ? link->name : NULL;
	f->actual_plane = model_plane_name(facts->model, ps_first_plane(planes));
	append(f->summary, "%s (%s) has a route to the BMC", route->netdev,
	       f->actual_plane ?: "no plane");
	append(f->evidence, "the kernel would reach %s %s%s", target,
	       direct ? "directly on that link" : "through ",
	       direct ? "" : addr_text(&route->gateway).s);
	append(f->cause, "%s",
	       direct ? "The BMC is in that port's subnet, so every host there can reach it." :
			"A route was added for the BMC's subnet.");
	append(f->fix, "%s If that is meant, add the port to the oob plane.",
	       direct ? "Move the BMC to a subnet of its own." :
			"Remove the route, and block it at the gateway.");
}

static void check_isolation(const struct oob *oob)
{
	const struct inventory *inventory = &oob->audit->facts->inventory;

	if (inventory->host.bmc_routes_read != ANSWER_YES)
		audit_skip(oob->audit, "bmc-isolation", "", "the kernel was not asked for a route");
	else if (!inventory->bmc_routes.n)
		audit_pass(oob->audit, "bmc-isolation", "", "this host has no route to the BMC");
	vec_for_each(route, &inventory->bmc_routes)
		check_route(oob, route, addr_text(&oob->bmc->address).s);
}

/* Without the BMC's address, a workload port's route into the oob plane is still wrong. */
static void check_subnet_routes(const struct oob *oob)
{
	const struct facts *facts = oob->audit->facts;
	const struct ps_tables *t = &facts->model->s.tables;
	__u16 managing = t->by_role[PS_ROLE_OOB] | t->by_role[PS_ROLE_INBAND];

	vec_for_each(route, &facts->routing.routes) {
		const struct ps_subnet *subnet = subnet_around(t, &route->prefix);
		struct bmc_route way = { .gateway = route->gateway, .by_default = ANSWER_NO };
		__u16 planes = facts_planes(facts, route->ifindex);

		/* A port's own prefix there is address-misplaced. */
		if (!subnet || (subnet->planes & ~t->by_role[PS_ROLE_OOB]) ||
		    route->length < subnet->length || addr_is_absent(&route->gateway) || !planes ||
		    (planes & managing))
			continue;
		append(way.netdev, "%s", facts_netdev(facts, route->ifindex));
		check_route(oob, &way, addr_prefix_text(&route->prefix, route->length).s);
	}
}

void audit_oob(struct audit *audit)
{
	const struct facts *facts = audit->facts;
	__u16 planes = facts->model->s.tables.by_role[PS_ROLE_OOB];
	struct oob oob = { audit, &facts->inventory.bmc, NULL, NO_DESIGN };

	if (planes) {
		oob.plane = &facts->map.planes[ps_first_plane(planes)];
		oob.design = oob.plane->design;
	}
	if (oob.bmc->unread[0] || oob.bmc->channel == PS_UNKNOWN) {
		audit_skip(audit, "bmc", "", "%s", oob.bmc->unread)->blind =
			oob.plane && !strcmp(oob.bmc->unread, BMC_SILENT);
		check_subnet_routes(&oob);
		return;
	}
	check_address(&oob);
	check_vlan(&oob);
	check_nic(&oob);
	if (!addr_is_absent(&oob.bmc->address))
		check_isolation(&oob);
}
