// SPDX-License-Identifier: GPL-2.0-only
/* Whether every port, VLAN, VRF and subnet belongs to a plane, and every mapped port is there. */
#include "rules/paths.h"
#include "rules/ports.h"

/* An address on a netdev, or on whatever stands on it; link-local ones aside. */
static const struct address *address_over(const struct node *node, __u32 ifindex, bool same_vlan)
{
	vec_for_each(address, &node->addresses)
		if (!address_is_link_local(address) &&
		    node_share_a_leaf(node, address->ifindex, ifindex, same_vlan))
			return address;
	return NULL;
}

/* Many BMCs show the host a USB NIC, for their own management interface. */
static bool is_usb_gadget(const struct port_details *port)
{
	return !strcmp(port->driver, "cdc_ether") || !strcmp(port->driver, "cdc_ncm") ||
	       !strcmp(port->driver, "rndis_host");
}

static bool may_be_internal(const struct node *node, const struct ps_port *port)
{
	vec_for_each(rdma, &node->rdma_ports)
		if (rdma->may_be_internal && !strcmp(rdma->device, port->device))
			return true;
	return false;
}

static void check_port(struct audit *audit, unsigned int row)
{
	const struct facts *facts = audit->facts;
	const struct ps_port *names = &facts->model->s.tables.ports[row];
	const struct port *port = &facts->model->s.ports[row];
	const char *name = names->netdev[0] || names->device[0] ? port_name(facts->model, row) :
								  port->pci;
	__u16 planes = ps_all_served(&facts->model->s.tables, row);
	const struct address *address = planes ? NULL :
						 address_over(&facts->node, names->ifindex, false);
	struct finding *f;

	if (planes) {
		audit_pass(audit, "port", name, "it serves %s", path_planes(facts, planes).s);
		return;
	}
	if (!address && is_usb_gadget(inventory_port(&facts->inventory, facts->model, row))) {
		audit_pass(audit, "port", name,
			   "it is a USB link with no routable address, as to a BMC");
		return;
	}
	if (port->internal || (port->spare && (!address || !port->up))) {
		audit_pass(audit, "port", name,
			   port->internal ? "it manages an NVSwitch" : "it is spare");
		return;
	}
	if (!address && may_be_internal(&facts->node, names)) {
		audit_skip(
			audit, "port", name,
			"it is in no plane, but may manage an NVSwitch, which only root can tell");
		return;
	}

	f = audit_fail(audit, "port", name, port->spare ? "spare-in-use" : "port-unowned",
		       SEVERITY_WARNING);
	audit_point_at(audit, f, row);
	f->cause_observed = true;
	append(f->summary, port->spare ? "%s is spare, but has an address" : "%s is in no plane",
	       name);
	append(f->evidence, "%s%s%s is %s", name, port->pci[0] ? " at " : "", port->pci,
	       port->up ? "up" : "down");
	if (address)
		append(f->evidence, ", and %s has %s", facts_netdev(facts, address->ifindex),
		       addr_prefix_text(&address->addr, address->length).s);
	append(f->cause, "%s does not give it a plane, so nothing judges its traffic.",
	       facts->model->s.map_path);
	append(f->fix, "Add \"%s\" to the ports of a plane, or %s.",
	       port->pci[0] ? port->pci : name, port->spare ? "remove the address" : "to spare");
}

static void check_missing(struct audit *audit)
{
	finding_list found = { 0 };
	size_t i = 0;

	/* The rule gives these first, in the model's order. */
	rule_map(audit->facts->model, &found);
	vec_for_each(missing, &audit->facts->model->missing) {
		struct finding *f = audit_fail(audit, "port", missing->named.pattern,
					       found.at[i].code, found.at[i].severity);

		found.at[i].check = f->check;
		*f = found.at[i++];
	}
	vec_free(&found);
}

static bool is_named_vlan(const struct facts *facts, const struct link *link)
{
	const struct ps_tables *t = &facts->model->s.tables;
	leaf_list leaves = { 0 };
	bool named = false;

	node_leaves(&facts->node, link, &leaves);
	vec_for_each(leaf, &leaves)
		for (unsigned int i = 0; i < t->nr_vlans; i++)
			named |= t->vlans[i].id == leaf->vlan &&
				 t->ports[t->vlans[i].port].ifindex == leaf->link->ifindex;
	vec_free(&leaves);
	return named;
}

/* One that the map does not name follows its port, and is owned if its subnet agrees. */
static bool is_unowned_vlan(const struct facts *facts, const struct link *link)
{
	const struct ps_tables *t = &facts->model->s.tables;
	__u16 planes = facts_planes(facts, link->ifindex);

	if (link->kind != LINK_VLAN || is_named_vlan(facts, link))
		return false;
	vec_for_each(address, &facts->model->addresses)
		if ((ps_peer_planes(t, &address->addr) & planes) &&
		    node_share_a_leaf(&facts->node, address->ifindex, link->ifindex, true))
			return false;
	return planes || node_has_nic(&facts->node, link->ifindex);
}

static void check_vlan(struct audit *audit, const struct link *link)
{
	const struct facts *facts = audit->facts;
	const struct address *address = address_over(&facts->node, link->ifindex, true);
	__u16 planes = facts_planes(facts, link->ifindex);
	struct finding *f;

	if (!is_unowned_vlan(facts, link)) {
		if (planes)
			audit_pass(audit, "vlan", link->name, "it serves %s",
				   path_planes(facts, planes).s);
		return;
	}
	if (planes && facts->routing.unread[0] && !facts->node.addresses.n) {
		audit_skip(audit, "vlan", link->name,
			   "the map does not name it, and its addresses are not known");
		return;
	}
	f = path_fail(audit, "vlan", link->name, "vlan-unowned", SEVERITY_WARNING,
		      (struct culprit){ link->ifindex });
	append(f->summary, "VLAN %u, %s, is in no plane", link->vlan, link->name);
	append(f->evidence, "it is on %s, and has %s", path_port(facts, link->parent).s,
	       address ? addr_prefix_text(&address->addr, address->length).s : "no address");
	append(f->cause, "The map neither names it nor gives its subnet to a plane of its port.");
	append(f->fix, "Add \"%s\" to the ports of a plane, or to spare.", link->name);
}

static bool is_spare(const struct facts *facts, const struct link *link)
{
	const struct summary *s = &facts->model->s;

	for (unsigned int row = 0; row < s->tables.nr_ports; row++)
		if (s->ports[row].spare && node_share_a_leaf(&facts->node, link->ifindex,
							     s->tables.ports[row].ifindex, false))
			return true;
	return false;
}

static void check_vrf(struct audit *audit, const struct link *vrf)
{
	const struct facts *facts = audit->facts;
	__u16 planes = facts_planes(facts, vrf->ifindex);
	char members[256] = "";
	struct finding *f;

	vec_for_each(member, &facts->node.links) {
		if (member->master != vrf->ifindex)
			continue;
		planes |= facts_planes(facts, member->ifindex);
		append_item(members, ", ", member->name);
	}
	if (planes)
		audit_pass(audit, "vrf", vrf->name, "it serves %s", path_planes(facts, planes).s);
	if (planes || is_spare(facts, vrf))
		return;
	f = path_fail(audit, "vrf", vrf->name, "vrf-unowned", SEVERITY_WARNING,
		      (struct culprit){ vrf->ifindex });
	append(f->summary, "the VRF %s is in no plane", vrf->name);
	append(f->evidence, "it has table %u, and holds %s", vrf->vrf_table,
	       *members ? members : "nothing");
	append(f->cause, "The map gives a plane to neither it nor any of its members.");
	append(f->fix, "Add \"%s\" to the ports of a plane, or to spare.", vrf->name);
}

static bool lists_subnets(const struct model *model, __u16 planes)
{
	for_each_plane(plane, planes)
		if (!plane_subnet(model, plane, NULL))
			return false;
	return true;
}

static bool is_on_unowned_vlan(const struct facts *facts, const struct address *address)
{
	vec_for_each(link, &facts->node.links)
		if (link->kind == LINK_VLAN &&
		    node_share_a_leaf(&facts->node, link->ifindex, address->ifindex, true) &&
		    is_unowned_vlan(facts, link))
			return true;
	return false;
}

static void check_address(struct audit *audit, const struct address *address)
{
	const struct facts *facts = audit->facts;
	const struct ps_subnet *subnet = subnet_around(&facts->model->s.tables, &address->addr);
	struct word text = addr_prefix_text(&address->addr, address->length);
	struct word prefix = addr_subnet_text(&address->addr, address->length);
	bool misplaced = subnet && subnet->length > addr_shortest(&address->addr);
	struct finding *f;

	if (subnet && (subnet->planes & address->planes)) {
		audit_pass(audit, "subnet", text.s, "it belongs to %s",
			   path_planes(facts, subnet->planes & address->planes).s);
		return;
	}
	if (!misplaced && is_on_unowned_vlan(facts, address))
		return;
	if (!misplaced && !lists_subnets(facts->model, address->planes)) {
		audit_skip(audit, "subnet", text.s, "the map gives its plane no subnets");
		return;
	}

	f = path_fail(audit, "subnet", text.s, misplaced ? "address-misplaced" : "subnet-unowned",
		      misplaced ? SEVERITY_FAULT : SEVERITY_WARNING,
		      (struct culprit){ address->ifindex, misplaced ? subnet->planes : 0 });
	append(f->evidence, "%s has %s", path_port(facts, address->ifindex).s, text.s);
	if (misplaced) {
		append(f->summary, "%s has an address of the %s plane",
		       path_port(facts, address->ifindex).s, f->expected_plane);
		append(f->cause, "The map gives %s to %s, and this port to %s.",
		       addr_prefix_text(&subnet->prefix, subnet->length).s, f->expected_plane,
		       f->actual_plane);
		append(f->fix,
		       "If the port serves both planes, name it under both. Otherwise move the address to the right port:");
	} else {
		append(f->summary, "%s, on %s, is in no plane", prefix.s, address->netdev);
		append(f->cause, "None of the map's subnets holds that address.");
		append(f->fix, "Add \"%s\" to the subnets of %s, or remove the address:", prefix.s,
		       f->actual_plane);
	}
	remedy_add(f, "ip address del %s dev %s", text.s, remedy_quoted(address->netdev).s);
}

/* Of a netdev's addresses in one prefix, as IPv6's temporary ones are, the first stands for all. */
static bool is_first_of_its_kind(const struct model *model, const struct address *address)
{
	for (const struct address *earlier = model->addresses.at; earlier < address; earlier++)
		if (earlier->ifindex == address->ifindex && address_same_prefix(earlier, address) &&
		    subnet_around(&model->s.tables, &earlier->addr) ==
			    subnet_around(&model->s.tables, &address->addr))
			return false;
	return true;
}

void audit_ownership(struct audit *audit)
{
	const struct facts *facts = audit->facts;

	if (!facts->model->s.map_path[0]) {
		audit_skip(audit, "port", "",
			   "there is no map to compare with; planestat map init drafts one");
		return;
	}
	check_missing(audit);
	for (unsigned int row = 0; row < facts->model->s.tables.nr_ports; row++)
		check_port(audit, row);
	if (facts->model->s.tables.nr_ports == PS_MAX_PORTS)
		audit_skip(audit, "port", "", "any past the first %d are not seen", PS_MAX_PORTS)
			->blind = true;
	vec_for_each(link, &facts->node.links) {
		if (link->kind == LINK_VLAN)
			check_vlan(audit, link);
		if (link->vrf_table)
			check_vrf(audit, link);
	}
	vec_for_each(address, &facts->model->addresses)
		if (!address_is_link_local(address) && is_first_of_its_kind(facts->model, address))
			check_address(audit, address);
	if (facts->routing.unread[0] && !facts->routing.failed) {
		audit_skip(audit, "vrf", "", "%s", facts->routing.unread);
		audit_skip(audit, "subnet", "", "%s", facts->routing.unread);
	}
}
