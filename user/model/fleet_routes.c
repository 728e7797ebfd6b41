// SPDX-License-Identifier: GPL-2.0-only
/*
 * A node's routing, with what is its own or its rack's taken out. Every node should have as many
 * routes of each shape: the same port, table, prefix length, and use of a gateway. Where they lead
 * is compared only among nodes in one subnet, and gateways not at all.
 */
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "model/fleet.h"

/* Where a netdev's traffic leaves: a port, or else a bond or the like, which keeps its name. */
struct egress {
	__u16 port;
	const char *about;
};

struct shape {
	struct egress by;
	__u32 ifindex;
	const char *shape, *to, *shown;
};

typedef VEC(struct shape) shape_list;

static bool find_egress(const struct tracer *tracer, __u32 ifindex, struct egress *egress)
{
	const struct summary *s = &tracer->facts->model->s;
	const struct link *link = node_link(&tracer->facts->node, ifindex);
	leaf_list leaves = { 0 };
	bool found = false;

	if (link)
		node_leaves(&tracer->facts->node, link, &leaves);
	vec_for_each(leaf, &leaves) {
		int row = ps_find_netdev(&s->tables, leaf->link->ifindex);

		if (row < 0 || tracer->ports[row] == NO_SLOT)
			continue;
		found = true;
		if (leaves.n > 1 || s->ports[row].bond[0])
			*egress =
				(struct egress){ NO_SLOT, fleet_string(tracer->fleet, link->name) };
		else
			*egress = (struct egress){ tracer->ports[row],
						   leaf->vlan ?
							   fleet_string(tracer->fleet, "VLAN") :
							   NULL };
	}
	vec_free(&leaves);
	return found;
}

static struct trait *add_at(const struct tracer *tracer, struct egress by, enum aspect aspect,
			    const char *value)
{
	struct trait *trait = trait_add(tracer, by.port, aspect, value);

	trait->about = by.about;
	return trait;
}

static unsigned int bits_of(const union ps_addr *addr, unsigned int length)
{
	return length - addr_shortest(addr);
}

static const char *family_of(const union ps_addr *addr)
{
	return ps_addr_is_ipv4(addr) ? "IPv4" : "IPv6";
}

static struct word subnet_text(const union ps_addr *addr, unsigned int length)
{
	struct ps_subnet subnet = addr_subnet(addr, length);

	return addr_prefix_text(&subnet.prefix, length);
}

/* A routing daemon's routes, and those to a node's pods, follow the rest of the network. */
static bool is_configured(const struct route *route)
{
	bool by_hand = route->protocol <= RTPROT_STATIC || route->protocol == RTPROT_DHCP;

	return route->type == RTN_UNICAST && route->protocol != RTPROT_REDIRECT &&
	       (by_hand || !bits_of(&route->prefix, route->length));
}

static bool is_preferred(const struct routing *routing, const struct route *route)
{
	vec_for_each(other, &routing->routes)
		if (other->table == route->table && other->length == route->length &&
		    other->metric < route->metric && addr_equal(&other->prefix, &route->prefix))
			return false;
	return true;
}

static void add_route(const struct tracer *tracer, const struct route *route, shape_list *shapes)
{
	bool direct = addr_is_absent(&route->gateway);
	unsigned int bits = bits_of(&route->prefix, route->length);
	struct word to = addr_prefix_text(&route->prefix, route->length), how = { "" };
	struct shape shape = { .ifindex = route->ifindex };

	if (!is_configured(route) || !find_egress(tracer, route->ifindex, &shape.by))
		return;
	if (route->table != RT_TABLE_MAIN)
		append(how.s, " table %u", route->table);
	if (!bits && !is_preferred(&tracer->facts->routing, route))
		append(how.s, " as a fallback");

	/* Racks' own subnets may be of any size. */
	shape.shape = fleet_format(tracer->fleet, "%s %d %d%s", family_of(&route->prefix), direct,
				   direct && bits ? -1 : (int)bits, how.s);
	shape.to = direct ? NULL : fleet_string(tracer->fleet, to.s);
	shape.shown = fleet_format(tracer->fleet, "%s%s%s%s", bits ? to.s : "default",
				   direct ? "" : " via ",
				   direct ? "" : addr_text(&route->gateway).s, how.s);
	*vec_push(shapes) = shape;
}

static const struct address *address_within(const struct node *node, const union ps_addr *prefix,
					    unsigned int length)
{
	struct ps_subnet subnet = addr_subnet(prefix, length);

	vec_for_each(address, &node->addresses)
		if (ps_subnet_has(&subnet, &address->addr))
			return address;
	return NULL;
}

/* Those for one of the node's own addresses or netdevs. The rest are pods' and VPNs'. */
static void add_rule(const struct tracer *tracer, const struct route_rule *rule, shape_list *shapes)
{
	const struct node *node = &tracer->facts->node;
	const struct address *own = bits_of(&rule->from, rule->from_length) ?
					    address_within(node, &rule->from, rule->from_length) :
					    NULL;
	const struct link *link = node_link_named(node, rule->oif);
	struct shape shape = { 0 };

	if (!find_egress(tracer, own ? own->ifindex : link ? link->ifindex : 0, &shape.by))
		return;
	shape.shape =
		fleet_format(tracer->fleet, "%s %d %u", family_of(&rule->from), !own, rule->table);
	shape.shown = fleet_format(
		tracer->fleet, "%s %s lookup %u", own ? "from" : "oif",
		own ? addr_prefix_text(&rule->from, rule->from_length).s : rule->oif, rule->table);
	*vec_push(shapes) = shape;
}

static int compare_shapes(const struct shape *x, const struct shape *y)
{
	return COMPARE(x->by.port, y->by.port)		 ?:
		       COMPARE(x->by.about, y->by.about) ?:
							   COMPARE(x->shape, y->shape);
}

static int by_shape(const void *a, const void *b)
{
	const struct shape *x = a, *y = b;

	return compare_shapes(x, y) ?: strverscmp(x->shown, y->shown);
}

static struct word subnet_on(const struct node *node, __u32 ifindex)
{
	vec_for_each(address, &node->addresses)
		if (address->ifindex == ifindex)
			return subnet_text(&address->addr, address->length);
	return (struct word){ "" };
}

static void add_shapes(const struct tracer *tracer, enum aspect aspect, shape_list *shapes)
{
	size_t n;

	vec_sort(shapes, by_shape);
	vec_for_each_run(first, n, shapes, !compare_shapes(first, &first[n])) {
		char shown[TEXT_MAX / 8] = "", to[TEXT_MAX] = "";
		struct word count = { "" };
		struct trait *trait;

		for (size_t i = 0; i < n; i++) {
			append_item(shown, ", ", first[i].shown);
			append_item(to, ", ", first[i].to ?: "");
		}
		append(count.s, "%zu", n);
		trait = add_at(tracer, first->by, aspect, count.s);
		trait->scope = first->shape;
		trait->shown = fleet_string(tracer->fleet, shown);
		if (first->to)
			add_at(tracer, first->by, ASPECT_DESTINATIONS, to)->scope =
				fleet_format(tracer->fleet, "%s %zu %s", first->shape, n,
					     subnet_on(&tracer->facts->node, first->ifindex).s);
	}
	vec_free(shapes);
}

/* A wrong netmask shows against the nodes that have addresses near this one. */
static void add_prefix(const struct tracer *tracer, const struct address *address)
{
	unsigned int near = ps_addr_is_ipv4(&address->addr) ? addr_shortest(&address->addr) + 24 :
							      64;
	struct word length = { "" };
	struct egress by;

	if (address->length == 128 || !find_egress(tracer, address->ifindex, &by))
		return;
	append(length.s, "/%u", bits_of(&address->addr, address->length));
	add_at(tracer, by, ASPECT_PREFIX, length.s)->scope =
		fleet_string(tracer->fleet, subnet_text(&address->addr, near).s);
}

static void add_netconf(const struct tracer *tracer, const struct netconf *conf)
{
	char text[TEXT_MAX / 16] = "";
	struct egress by;

	append(text, "arp_ignore=%u arp_announce=%u arp_filter=%u rp_filter=%u forwarding=%d",
	       conf->arp_ignore, conf->arp_announce, conf->arp_filter, conf->rp_filter,
	       conf->forwards_ipv4);
	if (find_egress(tracer, conf->ifindex, &by))
		add_at(tracer, by, ASPECT_ARP, text);
}

void traits_of_routing(const struct tracer *tracer)
{
	const struct routing *routing = &tracer->facts->routing;
	shape_list shapes = { 0 };

	vec_for_each(route, &routing->routes)
		add_route(tracer, route, &shapes);
	add_shapes(tracer, ASPECT_ROUTE, &shapes);
	vec_for_each(rule, &routing->rules)
		add_rule(tracer, rule, &shapes);
	add_shapes(tracer, ASPECT_RULE, &shapes);

	vec_for_each(address, &tracer->facts->node.addresses)
		add_prefix(tracer, address);
	vec_for_each(conf, &routing->netconfs)
		add_netconf(tracer, conf);
}
