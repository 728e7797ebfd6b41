// SPDX-License-Identifier: GPL-2.0-only
/* Bonds: their mode and members, and whether they would survive a fault. */
#include "rules/audit_hardware.h"

struct bond {
	const struct upper_details *upper;
	const struct audited *first; /* of its members, which speaks for its planes */
	unsigned int members;
};

static bool is_member(const struct audited *port, const struct upper_details *upper)
{
	return port->netdev[0] && !strcmp(port->port->bond, upper->netdev);
}

static struct finding *bond_fail(const struct bond *bond, const char *name, const char *code,
				 enum severity severity)
{
	struct audited whole = *bond->first;
	struct finding *f;

	whole.name = bond->upper->netdev;
	f = port_fail(&whole, name, code, severity);
	f->netdev = bond->upper->netdev;
	f->device = NULL;
	f->cause_observed = true;
	return f;
}

/* Only the map can say that a bond is there for redundancy, and not just to give a NIC a name. */
static enum severity lacking(const struct bond *bond)
{
	const struct design *design = &bond->first->design;

	return design->bond_mode[0] || design->bond_members ? SEVERITY_WARNING : SEVERITY_INFO;
}

static void check_mode(const struct bond *bond)
{
	const char *name = bond->upper->netdev, *wanted = bond->first->design.bond_mode;
	struct finding *f;

	if (!*wanted)
		return;
	if (!strcmp(wanted, bond->upper->mode)) {
		audit_pass(bond->first->audit, "bond-mode", name, "%s", wanted);
		return;
	}
	f = bond_fail(bond, "bond-mode", "bond-mode", SEVERITY_FAULT);
	append(f->summary, "%s is in mode %s, not %s", name, bond->upper->mode, wanted);
	append(f->evidence, "its mode is %s; the map says %s", bond->upper->mode, wanted);
	append(f->cause,
	       "It was created with another mode, which the switch may not be set up for.");
	append(f->fix, "Set the mode to %s in the network configuration, and recreate the bond.",
	       wanted);
}

static void check_members(const struct bond *bond)
{
	__u64 wanted = bond->first->design.bond_members;
	const char *name = bond->upper->netdev;
	struct finding *f;

	if (wanted ? bond->members == wanted : bond->members > 1) {
		audit_pass(bond->first->audit, "bond-members", name, "%u", bond->members);
		return;
	}
	f = bond_fail(bond, "bond-members", "bond-members", lacking(bond));
	append(f->summary, "%s has %u member%s", name, bond->members,
	       bond->members == 1 ? "" : "s");
	if (wanted)
		append(f->summary, ", not %llu", wanted);
	append(f->evidence, "its members are: %s", bond->upper->members);
	append(f->cause, "%s",
	       bond->members < MAX(wanted, 2) ?
		       "A NIC is missing or was not added, so it lacks redundancy or capacity." :
		       "A NIC was added that the map does not count.");
	append(f->fix, "Correct the bond's members, or state bond_members in the map.");
}

static void check_monitor(const struct bond *bond)
{
	const char *name = bond->upper->netdev;
	struct finding *f;

	if (bond->upper->monitored == ANSWER_YES)
		audit_pass(bond->first->audit, "bond-monitor", name, "it watches its members");
	if (bond->upper->monitored != ANSWER_NO || bond->members < 2)
		return;
	f = bond_fail(bond, "bond-monitor", "bond-unmonitored", lacking(bond));
	append(f->summary, "%s would not notice a member's failure", name);
	append(f->evidence, "its miimon and arp_interval are both 0");
	append(f->cause, "With no link monitor, it goes on sending into a dead link.");
	fix_command(f, "ip link set dev", name, "type bond miimon 100");
}

/* A member can have a link and still carry nothing. */
static void check_in_use(const struct bond *bond, const struct audited *port)
{
	const struct netdev_details *net = &port->details->net;
	bool apart = net->aggregator != PS_UNKNOWN && bond->upper->aggregator != PS_UNKNOWN &&
		     net->aggregator != bond->upper->aggregator;
	struct finding *f;

	if (!port->port->up || !net->member_up)
		return;
	if (net->member_up == ANSWER_YES && !apart) {
		audit_pass(port->audit, "bond-member", port->name, "it is in use or standing by");
		return;
	}
	f = port_fail(port, "bond-member", "bond-member-idle", SEVERITY_WARNING);
	f->blame = BLAME_FABRIC;
	append(f->summary, "%s has a link, but %s does not use it", port->name,
	       bond->upper->netdev);
	if (apart) {
		append(f->evidence, "it is in aggregator %llu, and the bond uses %llu",
		       net->aggregator, bond->upper->aggregator);
		append(f->cause,
		       "Its switch port is in another link aggregation group, or in none.");
		append(f->fix,
		       "Put every member's switch port in one group; across two switches that takes MLAG.");
	} else {
		append(f->evidence, "the bond's monitor has it as down");
		append(f->cause, "The monitor's probes are not answered through it.");
		append(f->fix, "Check its switch port's VLANs, and the bond's arp_ip_target.");
	}
}

/* Returns whether the members can be judged one by one. */
static bool check_partner(const struct bond *bond)
{
	const char *name = bond->upper->netdev;
	struct audit *audit = bond->first->audit;
	struct finding *f;

	if (strcmp(bond->upper->mode, "802.3ad") || bond->upper->carrier == ANSWER_NO)
		return true;
	if (bond->upper->has_partner == ANSWER_YES)
		audit_pass(audit, "lacp", name, "the switch answers");
	else if (!bond->upper->has_partner)
		audit_skip(audit, "lacp", name, "only root may see the bond's partner");
	if (bond->upper->has_partner != ANSWER_NO)
		return true;
	f = bond_fail(bond, "lacp", "bond-no-partner", SEVERITY_WARNING);
	f->blame = BLAME_FABRIC;
	append(f->summary, "no switch answers LACP on %s", name);
	append(f->evidence, "its partner's MAC is all zeroes");
	append(f->cause,
	       "The switch ports are in no LACP group, so one member carries everything.");
	append(f->fix, "Set up LACP on the switch ports.");
	return false;
}

/* The map wants a bond, and the port is in none. */
static void check_unbonded(const struct audited *port)
{
	struct finding *f;

	if (!port->netdev[0] || port->port->bond[0] ||
	    (!port->design.bond_mode[0] && port->design.bond_members < 2))
		return;
	f = port_fail(port, "bond-members", "bond-members", SEVERITY_WARNING);
	f->cause_observed = true;
	append(f->summary, "%s is in no bond", port->name);
	append(f->evidence, "the map describes a bond for its plane");
	append(f->cause, "The bond was not created, or the port was not added to it.");
	append(f->fix, "Add it to the bond in the network configuration.");
}

void check_bonds(const struct audited_list *ports, struct audit *audit)
{
	vec_for_each(port, ports)
		check_unbonded(port);
	vec_for_each(upper, &audit->facts->inventory.uppers) {
		struct bond bond = { upper };

		vec_for_each(port, ports) {
			if (is_member(port, upper)) {
				bond.first = bond.first ?: port;
				bond.members++;
			}
		}
		if (!bond.first)
			continue;
		check_members(&bond);
		if (!upper->mode[0]) {
			audit_skip(audit, "bond-mode", upper->netdev, "its settings were not read");
			continue;
		}
		check_mode(&bond);
		check_monitor(&bond);
		if (check_partner(&bond))
			vec_for_each(port, ports)
				if (is_member(port, upper))
					check_in_use(&bond, port);
	}
}
