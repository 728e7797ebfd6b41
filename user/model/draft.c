// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "model/draft.h"
#include "model/services.h"

/* More routes by one plane than this are a routing protocol's, and not a design. */
#define MAX_ROUTED_SUBNETS 16
#define MAX_PLANE_SUBNETS 20 /* as many as one line has room for */

void draft_free(struct draft *draft)
{
	vec_free(&draft->ports);
	vec_free(&draft->keys);
}

struct draft_key *draft_add(struct draft *draft, enum ps_role role, const char *key,
			    const char *format, ...)
{
	struct draft_key *added = vec_push(&draft->keys);
	va_list args;

	added->role = role;
	added->key = key;
	va_start(args, format);
	vsnprintf(added->value, sizeof(added->value), format, args);
	va_end(args);
	return added;
}

bool draft_has(const struct draft *draft, enum ps_role role)
{
	vec_for_each(port, &draft->ports)
		if (port->guess.role == role)
			return true;
	vec_for_each(key, &draft->keys)
		if (role && key->role == role)
			return true;
	return false;
}

/* Older cards have both their ports on one function. */
static bool is_one_port(const struct node *node, const char *pci)
{
	unsigned int links = 0, ports = 0;

	vec_for_each(link, &node->links)
		links += link->kind != LINK_PARTITION && !strcmp(link->bus.pci, pci);
	vec_for_each(port, &node->rdma_ports)
		ports += !strcmp(port->bus.pci, pci);
	return *pci && links < 2 && ports < 2;
}

static void add_leaf(struct draft *draft, const struct node *node, const struct guess *guess,
		     const struct leaf *leaf)
{
	struct draft_port *port = vec_push(&draft->ports);
	bool by_pci = leaf->link->kind != LINK_PARTITION && is_one_port(node, leaf->link->bus.pci);

	port->guess = *guess;
	append(port->pattern, "%s", by_pci ? leaf->link->bus.pci : leaf->link->name);
	if (leaf->vlan)
		append(port->pattern, " vlan %u", leaf->vlan);
	append(port->known_as, "%s", leaf->link->name);
	if (leaf->link != guess->link)
		append(port->known_as, " in %s", guess->link->name);
	if (guess->rdma)
		append(port->known_as, ", %s", guess->rdma->device);
}

static void add_guess(struct draft *draft, const struct node *node, const struct guess *guess)
{
	leaf_list leaves = { 0 };
	struct draft_port *port;

	node_leaves(node, guess->link, &leaves);
	vec_for_each(leaf, &leaves)
		add_leaf(draft, node, guess, leaf);
	if (!leaves.n) {
		port = vec_push(&draft->ports);
		port->guess = *guess;
		copy_name(port->known_as, guess->rdma ? guess->rdma->device : guess->link->name);
		if (guess->rdma && is_one_port(node, guess->rdma->bus.pci))
			copy_name(port->pattern, guess->rdma->bus.pci);
		else if (guess->rdma)
			append(port->pattern, "%s:%u", guess->rdma->device, guess->rdma->number);
		else
			copy_name(port->pattern, guess->link->name);
	}
	vec_free(&leaves);
}

static int by_role(const void *a, const void *b)
{
	const struct draft_port *x = a, *y = b;
	bool both_pci = strchr(x->pattern, '.') && strchr(y->pattern, '.');

	return COMPARE(x->guess.role, y->guess.role) ?:
		       (both_pci ? strcmp : strverscmp)(x->pattern, y->pattern);
}

void draft_ports(struct draft *draft, const struct facts *facts)
{
	const struct summary *s = &facts->model->s;
	guess_list guesses = { 0 };

	infer_roles(&guesses, &facts->node, &facts->inventory, &facts->routing);
	vec_for_each(guess, &guesses)
		add_guess(draft, &facts->node, guess);
	vec_free(&guesses);

	/* A whole NIC that a container has taken shows nothing of its use. */
	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		bool follows = s->tables.ports[row].device[0] || !s->ports[row].pci[0];
		struct draft_port *port;

		vec_for_each(contained, &facts->node.contained)
			follows |= contained->bus.physfn[0] &&
				   !strcmp(contained->bus.pci, s->ports[row].pci);
		if (!s->ports[row].contained.ifindex || follows)
			continue;
		port = vec_push(&draft->ports);
		port->guess =
			(struct guess){ .confidence = UNDECIDED, .reason = "it is in a container" };
		copy_name(port->pattern, s->ports[row].pci);
		copy_name(port->known_as, s->ports[row].pci);
	}
	vec_sort(&draft->ports, by_role);
}

static void add_subnet(subnet_list *subnets, const union ps_addr *addr, unsigned int length)
{
	vec_for_each(known, subnets)
		if (known->length <= length && addr_within(addr, &known->prefix, known->length))
			return;
	vec_keep(known, subnets,
		 known->length < length || !addr_within(&known->prefix, addr, length));
	*vec_push(subnets) = addr_subnet(addr, length);
}

/* Whether a route tells of a subnet of @plane. RoCE finds one in a rail's own table too. */
static bool leads_to_plane(const struct facts *facts, const struct route *route, unsigned int plane)
{
	const struct link *vrf = node_vrf(&facts->node, route->ifindex);

	return route->type == RTN_UNICAST && !addr_is_absent(&route->gateway) &&
	       route->length > addr_shortest(&route->prefix) + 1 && route->length < 128 &&
	       (facts_planes(facts, route->ifindex) & PS_PLANE_BIT(plane)) &&
	       (route->table == (vrf ? vrf->vrf_table : RT_TABLE_MAIN) ||
		rdma_planes(&facts->model->s.tables, PS_PLANE_BIT(plane)));
}

static void write_subnets(struct draft *draft, enum ps_role role, const subnet_list *subnets)
{
	struct draft_key *key = draft_add(draft, role, "subnets", "[");

	vec_for_each(subnet, subnets) {
		if (subnet - subnets->at == MAX_PLANE_SUBNETS) {
			key->comment = "and more: a shorter prefix can hold them all";
			break;
		}
		append(key->value, ps_addr_is_ipv4(&subnet->prefix) ? "%s%s" : "%s\"%s\"",
		       subnet > subnets->at ? ", " : "",
		       addr_prefix_text(&subnet->prefix, subnet->length).s);
		if (subnet->length >= 126)
			key->comment =
				"so long a prefix is this node's alone: widen it to the fleet's";
	}
	append(key->value, "]");
}

static void add_subnets(struct draft *draft, const struct facts *facts, unsigned int plane)
{
	enum ps_role role = facts->model->s.tables.planes[plane].role;
	subnet_list subnets = { 0 };

	/* The in-band plane's routes lead to everything else, the BMCs included. */
	vec_for_each(route, &facts->routing.routes)
		if (!(facts_planes(facts, route->ifindex) &
		      facts->model->s.tables.by_role[PS_ROLE_INBAND]) &&
		    leads_to_plane(facts, route, plane) && subnets.n <= MAX_ROUTED_SUBNETS)
			add_subnet(&subnets, &route->prefix, route->length);
	if (subnets.n > MAX_ROUTED_SUBNETS)
		subnets.n = 0;
	vec_for_each(address, &facts->model->addresses)
		if ((address->planes & PS_PLANE_BIT(plane)) && !address_is_link_local(address))
			add_subnet(&subnets, &address->addr, address->length);
	if (subnets.n)
		write_subnets(draft, role, &subnets);
	vec_free(&subnets);
}

static bool is_client_on(const struct facts *facts, const char *client, __u16 planes)
{
	vec_for_each(server, &facts->routing.servers)
		if (!strcmp(server->name, client) &&
		    facts_planes(facts, storage_netdev(&facts->node, &facts->routing, server)) ==
			    planes)
			return planes;
	return false;
}

/* A storage client on the in-band plane, as for home directories, would otherwise be a leak. */
static void add_services(struct draft *draft, const struct facts *facts, enum ps_role role)
{
	const struct ps_tables *t = &facts->model->s.tables;
	char names[128] = "";

	for (size_t i = 0; i < nr_known_services && t->by_role[PS_ROLE_STORAGE]; i++)
		if (is_client_on(facts, known_services[i].name, t->by_role[PS_ROLE_INBAND]) &&
		    is_client_on(facts, known_services[i].name, t->by_role[role]) &&
		    !strstr(names, known_services[i].name))
			append_item(names, ", ", known_services[i].name);
	if (names[0])
		draft_add(draft, role, "services", "[%s]", names)->comment = "in use here today";
}

/* Each of these gives a port's setting as the map writes it, or "" if it is not known. */

static struct word word_from(const char *text)
{
	struct word word = { "" };

	copy_name(word.s, text);
	return word;
}

struct found {
	const struct facts *facts;
	const struct port_details *port;
	const struct upper_details *bond; /* or NULL */
	unsigned int plane;
};

static struct word found_link(const struct found *f)
{
	return word_from(f->port->device[0] ? details_link(f->port) : "");
}

static struct word found_speed(const struct found *f)
{
	struct word word = { "" };

	if (details_mbps(f->port) != PS_UNKNOWN && details_mbps(f->port))
		append(word.s, "%gG", (double)details_mbps(f->port) / 1000);
	return word;
}

static struct word found_mtu(const struct found *f)
{
	vec_for_each(upper, &f->facts->inventory.uppers) {
		const struct link *link = node_link_named(&f->facts->node, upper->netdev);

		if (link && (facts_planes(f->facts, link->ifindex) & PS_PLANE_BIT(f->plane)) &&
		    upper->mtu != f->port->net.mtu)
			return word_from("");
	}
	return text_if_known(strcmp(details_link(f->port), "infiniband") ? f->port->net.mtu :
									   PS_UNKNOWN);
}

static struct word found_bond_mode(const struct found *f)
{
	return word_from(f->bond ? f->bond->mode : "");
}

static struct word found_members(const struct found *f)
{
	unsigned int n = 1;

	if (!f->bond || !f->bond->members[0])
		return word_from("");
	for (const char *c = f->bond->members; *c; c++)
		n += *c == ' ';
	return text_if_known(n);
}

static struct word found_fec(const struct found *f)
{
	return word_from(f->port->net.fec);
}

static struct word found_pfc(const struct found *f)
{
	struct word word = { "" };

	if (f->port->net.pfc == PS_UNKNOWN || !f->port->net.pfc)
		return word;
	for (int i = 0; i < PS_PRIORITIES; i++)
		if (f->port->net.pfc & 1 << i)
			append(word.s, "%s%d", word.s[0] ? ", " : "[", i);
	append(word.s, "]");
	return word;
}

/* What all of a plane's cabled ports have, or "" if they differ. */
static struct word common_setting(const struct facts *facts, unsigned int plane,
				  struct word (*read)(const struct found *f))
{
	const struct summary *s = &facts->model->s;
	struct word common = { "" };
	bool first = true;

	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		struct found f = { facts, inventory_port(&facts->inventory, facts->model, row),
				   inventory_upper(&facts->inventory, s->ports[row].bond), plane };
		struct word own;

		/* An RDMA device on a bond has a row, and no cable. */
		if (!(ps_all_served(&s->tables, row) & PS_PLANE_BIT(plane)) ||
		    (s->ports[row].bond[0] && !s->tables.ports[row].netdev[0]))
			continue;
		own = read(&f);
		if (!first && strcmp(own.s, common.s))
			return word_from("");
		common = own;
		first = false;
	}
	return common;
}

static void add_settings(struct draft *draft, const struct facts *facts, unsigned int plane)
{
	/* The suggested ones have to agree with the switches, which one node cannot show. */
	static const struct {
		const char *key;
		struct word (*read)(const struct found *f);
		bool suggested;
	} settings[] = {
		{ "link", found_link },
		{ "speed", found_speed },
		{ "mtu", found_mtu },
		{ "bond_mode", found_bond_mode },
		{ "bond_members", found_members },
		{ "fec", found_fec, true },
		{ "pfc", found_pfc, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		struct word value = common_setting(facts, plane, settings[i].read);

		if (value.s[0])
			draft_add(draft, facts->model->s.tables.planes[plane].role, settings[i].key,
				  "%s", value.s)
				->suggested = settings[i].suggested;
	}
}

void draft_keys(struct draft *draft, const struct facts *facts)
{
	const struct ps_tables *t = &facts->model->s.tables;
	const struct bmc *bmc = &facts->inventory.bmc;
	unsigned int gpus = 0;
	bool rdma = false;

	if (!addr_is_absent(&bmc->address) && bmc->length <= 128 &&
	    bmc->length > addr_shortest(&bmc->address))
		draft_add(draft, PS_ROLE_OOB, "subnets", "[%s]",
			  addr_subnet_text(&bmc->address, bmc->length).s)
			->comment = "the BMC's";
	for (unsigned int plane = 1; plane < t->nr_planes; plane++) {
		add_subnets(draft, facts, plane);
		add_services(draft, facts, t->planes[plane].role);
		add_settings(draft, facts, plane);
	}

	vec_for_each(port, &draft->ports)
		rdma |= port->guess.role == PS_ROLE_COMPUTE && port->guess.rdma;
	if (draft_has(draft, PS_ROLE_COMPUTE))
		draft_add(draft, PS_ROLE_COMPUTE, "transport", rdma ? "rdma" : "tcp");
	vec_for_each(device, &facts->inventory.pci)
		gpus += device->kind == PCI_KIND_GPU;
	if (gpus)
		draft_add(draft, PS_ROLE_NONE, "gpus", "%u", gpus);
}
