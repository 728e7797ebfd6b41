// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <limits.h>
#include <planestat/judge.h>
#include "lib/text.h"
#include "model/ports.h"

#define SPARE PS_PLANE_BIT(PS_NO_PLANE)

/* The more exactly a port is named, the more that counts. */
enum strength { UNCLAIMED, INHERITED, BY_GLOB, BY_NAME };

struct claim {
	__u32 vlan;
	__u16 planes; /* with SPARE */
	enum strength strength;
};

struct candidate {
	const struct link *link;
	const struct rdma_port *rdma;
	const struct link *upper; /* the netdev of an RDMA port that has a row to itself */
	const struct contained_link *contained;
	unsigned int order; /* of its first mention in the map */
	VEC(struct claim) claims; /* the first is for untagged traffic */
};

struct resolver {
	const struct node *node;
	VEC(struct candidate) ports;
	unsigned int mentions;
};

static struct candidate *candidate_new(struct resolver *r)
{
	struct candidate *port = vec_push(&r->ports);

	port->order = UINT_MAX;
	vec_push(&port->claims);
	return port;
}

static struct candidate *find_link(const struct resolver *r, const struct link *link)
{
	vec_for_each(port, &r->ports)
		if (link && port->link == link)
			return port;
	return NULL;
}

static struct candidate *need_link(struct resolver *r, const struct link *link)
{
	struct candidate *port = find_link(r, link) ?: candidate_new(r);

	port->link = link;
	return port;
}

static struct claim *find_claim(const struct candidate *port, __u32 vlan)
{
	vec_for_each(claim, &port->claims)
		if (claim->vlan == vlan)
			return claim;
	return NULL;
}

static void claim_port(struct resolver *r, struct candidate *port, struct claim wanted)
{
	struct claim *claim = find_claim(port, wanted.vlan) ?: vec_push(&port->claims);

	if (wanted.strength == claim->strength)
		claim->planes |= wanted.planes;
	else if (wanted.strength > claim->strength)
		*claim = wanted;
	if (port->order == UINT_MAX)
		port->order = r->mentions++;
}

static void claim_link(struct resolver *r, const struct link *link, struct claim wanted)
{
	leaf_list leaves = { 0 };

	node_leaves(r->node, link, &leaves);
	vec_for_each(leaf, &leaves) {
		wanted.vlan = leaf->vlan;
		claim_port(r, need_link(r, leaf->link), wanted);
	}
	vec_free(&leaves);
}

static __u16 link_planes(const struct resolver *r, const struct link *link)
{
	leaf_list leaves = { 0 };
	__u16 planes = 0;

	node_leaves(r->node, link, &leaves);
	vec_for_each(leaf, &leaves) {
		const struct candidate *port = find_link(r, leaf->link);

		if (port)
			planes |= (find_claim(port, leaf->vlan) ?: port->claims.at)->planes;
	}
	vec_free(&leaves);
	return planes;
}

static void add_rdma_port(struct resolver *r, const struct rdma_port *rdma)
{
	const struct link *link = node_link(r->node, rdma->ifindex);
	struct candidate *port = NULL;
	leaf_list leaves = { 0 };

	node_leaves(r->node, link, &leaves);
	vec_for_each(leaf, &leaves) {
		struct candidate *lower = need_link(r, leaf->link);

		port = leaf->link == link && !lower->rdma ? lower : NULL;
	}
	vec_free(&leaves);

	if (!port) {
		port = candidate_new(r);
		port->upper = link;
	}
	port->rdma = rdma;
}

static void add_contained(struct resolver *r, const struct contained_link *link)
{
	vec_for_each(port, &r->ports) {
		if (!port->link && !port->contained && !port->upper &&
		    !strcmp(port->rdma->bus.pci, link->bus.pci)) {
			port->contained = link;
			return;
		}
	}
	candidate_new(r)->contained = link;
}

static bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?[");
}

static bool names(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || (is_glob(pattern) && !fnmatch(pattern, name, 0));
}

/* lspci leaves out a zero domain, and nvidia-smi gives it eight digits. */
static bool names_pci(const char *pattern, const struct bus *bus)
{
	if (!bus->pci[0] || !strchr(pattern, ':'))
		return false;
	if (strcspn(pattern, ":") == 8 && !strncmp(pattern, "0000", 4))
		pattern += 4;
	return !fnmatch(pattern, bus->pci, FNM_CASEFOLD) ||
	       (!strncmp(bus->pci, "0000:", 5) && !fnmatch(pattern, bus->pci + 5, FNM_CASEFOLD));
}

static bool names_rdma(const char *pattern, const struct rdma_port *rdma)
{
	char with_port[MAP_PATTERN] = "";

	append(with_port, "%s:%u", rdma->device, rdma->number);
	return names(pattern, strchr(pattern, ':') ? with_port : rdma->device) ||
	       names_pci(pattern, &rdma->bus);
}

/* Whether @pattern names @link itself, or an RDMA port on it. */
static bool names_link(const struct node *node, const char *pattern, const struct link *link)
{
	vec_for_each(rdma, &node->rdma_ports)
		if (rdma->ifindex == link->ifindex && names_rdma(pattern, rdma))
			return true;
	return names(pattern, link->name) || names_pci(pattern, &link->bus);
}

/* Claims the netdevs of VLAN @id, whatever they are called, above what @pattern names. */
static bool claim_vlan(struct resolver *r, const char *pattern, __u32 id, struct claim wanted)
{
	bool found = false;

	vec_for_each(link, &r->node->links) {
		const struct link *parent = node_link(r->node, link->parent);
		leaf_list leaves = { 0 };
		bool named;

		if (link->kind != LINK_VLAN || link->vlan != id || !parent)
			continue;
		named = names_link(r->node, pattern, parent);
		node_leaves(r->node, link, &leaves);
		vec_for_each(leaf, &leaves)
			named |= names_link(r->node, pattern, leaf->link);
		vec_free(&leaves);
		if (named)
			claim_link(r, link, wanted);
		found |= named;
	}
	return found;
}

/* Returns whether @written names anything. */
static bool claim_pattern(struct resolver *r, const char *written, unsigned int plane)
{
	struct claim wanted = { .planes = PS_PLANE_BIT(plane),
				.strength = is_glob(written) ? BY_GLOB : BY_NAME };
	char pattern[MAP_PATTERN];
	int vlan = map_split_port(written, pattern);
	bool found = false;

	if (vlan)
		return claim_vlan(r, pattern, vlan, wanted);

	/* By index, since claiming a link may add ports. */
	for (size_t i = 0; i < r->ports.n; i++) {
		struct candidate *port = &r->ports.at[i];

		if (!(port->rdma && names_rdma(pattern, port->rdma)) &&
		    !(port->contained && names_pci(pattern, &port->contained->bus)))
			continue;
		found = true;
		claim_port(r, port, wanted);
		if (port->upper)
			claim_link(r, port->upper, wanted);
	}
	vec_for_each(link, &r->node->links) {
		if (!names(pattern, link->name) &&
		    (link->kind == LINK_PARTITION || !names_pci(pattern, &link->bus)))
			continue;
		found = true;
		claim_link(r, link, wanted);
	}
	return found;
}

static const struct bus *bus_of(const struct candidate *port)
{
	if (port->link)
		return &port->link->bus;
	return port->rdma ? &port->rdma->bus : &port->contained->bus;
}

static const char *name_of(const struct candidate *port)
{
	if (port->link)
		return port->link->name;
	return port->rdma ? port->rdma->device : port->contained->bus.pci;
}

/* A function follows its physical one; an IPoIB partition and its parent, each other. */
static bool inherits_from(const struct candidate *port, const struct candidate *other)
{
	if (bus_of(port)->physfn[0] && !strcmp(bus_of(port)->physfn, bus_of(other)->pci))
		return true;
	if (!port->link || !other->link)
		return false;
	return (port->link->kind == LINK_PARTITION && port->link->parent == other->link->ifindex) ||
	       (other->link->kind == LINK_PARTITION && other->link->parent == port->link->ifindex);
}

static void inherit(struct resolver *r, struct candidate *port)
{
	struct claim wanted = { .strength = INHERITED };

	if (port->upper) {
		/* An RDMA device on a bond also carries the bond's VLANs. */
		leaf_list leaves = { 0 };

		wanted.planes = link_planes(r, port->upper);
		if (wanted.planes)
			claim_port(r, port, wanted);
		node_leaves(r->node, port->upper, &leaves);
		vec_for_each(leaf, &leaves)
			vec_for_each(claim, &find_link(r, leaf->link)->claims)
				if (claim->vlan && !leaf->vlan)
					claim_port(r, port, *claim);
		vec_free(&leaves);
		return;
	}

	vec_for_each(other, &r->ports)
		if (other->claims.at->strength > INHERITED && inherits_from(port, other))
			wanted.planes |= other->claims.at->planes;
	if (wanted.planes)
		claim_port(r, port, wanted);
}

static void note_missing(struct model *model, const struct map_port *named, unsigned int plane)
{
	struct missing_port *missing = vec_push(&model->missing);
	struct suggestion similar = { .typed = named->pattern };

	/* Only names in no plane: rail3 is not a misspelling of rail2. */
	for (unsigned int i = 0; i < model->s.tables.nr_ports; i++) {
		const struct ps_port *port = &model->s.tables.ports[i];

		if (ps_all_served(&model->s.tables, i))
			continue;
		if (port->netdev[0])
			suggestion_offer(&similar, model_port_name(model, i));
		if (port->device[0])
			suggestion_offer(&similar, port->device);
	}
	missing->named = *named;
	missing->plane = plane;
	copy_name(missing->similar, similar.best ?: "");
}

static bool carries_soft_rdma(const struct resolver *r, const struct link *link)
{
	leaf_list leaves = { 0 };
	bool found = false;

	vec_for_each(rdma, &r->node->rdma_ports)
		if (rdma->soft && node_link(r->node, rdma->ifindex))
			node_leaves(r->node, node_link(r->node, rdma->ifindex), &leaves);
	vec_for_each(leaf, &leaves)
		found |= leaf->link == link;
	vec_free(&leaves);
	return found;
}

/* By its place on the bus, where that is its own; a netdev and its RDMA port give the same. */
static void identify(struct summary *s, const struct candidate *from)
{
	struct port *port = &s->ports[s->tables.nr_ports];
	bool shared = !port->pci[0] || from->upper ||
		      (from->link && from->link->kind == LINK_PARTITION);

	append(port->identity, "%s/%u", port->pci,
	       from->rdma ? from->rdma->number :
	       from->link ? from->link->dev_port + 1 :
			    1);
	for (unsigned int row = 0; row < s->tables.nr_ports; row++)
		shared |= !strcmp(s->ports[row].identity, port->identity);
	if (shared)
		append(port->identity, "/%s", name_of(from));
}

static void write_port(struct model *model, const struct resolver *r, const struct candidate *from)
{
	struct ps_tables *t = &model->s.tables;
	struct port *port = &model->s.ports[t->nr_ports];
	struct ps_port *row = &t->ports[t->nr_ports];

	row->planes = from->claims.at->planes & ~SPARE;
	port->spare = from->claims.at->planes == SPARE;
	copy_name(port->pci, bus_of(from)->pci);
	if (from->link) {
		const struct link *master = node_link(r->node, from->link->master);

		copy_name(row->netdev, from->link->name);
		row->ifindex = from->link->ifindex;
		row->flags = carries_soft_rdma(r, from->link) ? PS_PORT_SOFT_RDMA : 0;
		port->link_type = from->link->type;
		port->parent = from->link->kind == LINK_PARTITION ? from->link->parent : 0;
		port->up = from->link->up;
		port->standby = from->link->standby;
		port->nic = from->link->bus.present;
		if (master && master->kind == LINK_BOND)
			copy_name(port->bond, master->name);
	}
	if (from->rdma) {
		copy_name(row->device, from->rdma->device);
		row->rdma_port = from->rdma->number;
		port->soft = from->rdma->soft;
		port->up = from->rdma->active;
		port->mbps = from->rdma->gbps * 1000;
		port->standard = from->rdma->standard;
		port->infiniband = from->rdma->infiniband;
		port->internal = from->rdma->internal;
		port->hides_ip = from->rdma->ethernet && !from->link && !from->upper &&
				 !from->contained;
		row->flags |= port->internal ? PS_PORT_INTERNAL : 0;
		row->flags |= port->infiniband && (from->link || from->contained) ? PS_PORT_IPOIB :
										    0;
		if (from->upper)
			copy_name(port->bond, from->upper->name);
	}

	if (from->contained) {
		port->contained = from->contained->where;
		port->up |= !from->rdma;
		port->hides_rdma = !from->rdma && r->node->rdma_is_exclusive;
		if (port->hides_rdma)
			model_blind(
				model,
				"RDMA on %s: it is in a container, and RDMA namespaces are exclusive",
				port->pci);
	}
	identify(&model->s, from);

	vec_for_each(claim, &from->claims) {
		if (!claim->vlan)
			continue;
		if (t->nr_vlans < PS_MAX_VLANS)
			t->vlans[t->nr_vlans++] =
				(struct ps_vlan){ .port = t->nr_ports,
						  .id = claim->vlan,
						  .planes = claim->planes & ~SPARE };
		else
			model_blind(model, "VLAN %u on %s is past the limit of %d VLANs",
				    claim->vlan, model_port_name(model, t->nr_ports), PS_MAX_VLANS);
	}
	t->nr_ports++;
}

static int by_order(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;

	return COMPARE(x->order, y->order)		  ?:
		       strverscmp(name_of(x), name_of(y)) ?:
							    COMPARE(x->rdma, y->rdma);
}

static void write_addresses(struct model *model, const struct resolver *r)
{
	vec_for_each(found, &r->node->addresses) {
		const struct link *link = node_link(r->node, found->ifindex);
		__u16 planes = link ? link_planes(r, link) & ~SPARE : 0;
		struct address *address;

		if (!planes)
			continue;
		address = vec_push(&model->addresses);
		*address = *found;
		copy_name(address->netdev, link->name);
		address->planes = planes;
		address->up = link->up;
	}
}

void ports_resolve(struct model *model, const struct map *map, const struct node *node)
{
	VEC(struct missing_port) missing = { 0 };
	struct resolver r = { .node = node };

	vec_for_each(link, &node->links)
		if (link->bus.present)
			candidate_new(&r)->link = link;
	vec_for_each(rdma, &node->rdma_ports)
		add_rdma_port(&r, rdma);
	vec_for_each(link, &node->contained)
		add_contained(&r, link);

	/* The spare ports come last, and may be absent. */
	for (unsigned int i = 1; i <= map->nr_planes; i++) {
		unsigned int plane = i % map->nr_planes;

		vec_for_each(named, &map->planes[plane].ports)
			if (!claim_pattern(&r, named->pattern, plane) && plane != PS_NO_PLANE)
				*vec_push(&missing) =
					(struct missing_port){ .named = *named, .plane = plane };
	}
	vec_for_each(port, &r.ports)
		inherit(&r, port);

	vec_sort(&r.ports, by_order);
	for (size_t i = 0; i < MIN(r.ports.n, PS_MAX_PORTS); i++)
		write_port(model, &r, &r.ports.at[i]);
	if (r.ports.n > PS_MAX_PORTS)
		model_blind(model, "%zu ports are past the limit of %d, and are not watched",
			    r.ports.n - PS_MAX_PORTS, PS_MAX_PORTS);
	write_addresses(model, &r);
	vec_for_each(absent, &missing)
		note_missing(model, &absent->named, absent->plane);

	vec_free(&missing);
	vec_for_each(port, &r.ports)
		vec_free(&port->claims);
	vec_free(&r.ports);
}

__u16 ports_link_planes(const struct model *model, const struct node *node, const struct link *link)
{
	leaf_list leaves = { 0 };
	__u16 planes = 0;

	node_leaves(node, link, &leaves);
	vec_for_each(leaf, &leaves) {
		int row = ps_find_netdev(&model->s.tables, leaf->link->ifindex);

		if (row >= 0)
			planes |= ps_served(&model->s.tables, row, leaf->vlan);
	}
	vec_free(&leaves);
	return planes;
}
