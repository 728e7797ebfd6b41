// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's routes, rules, neighbours and per-netdev settings. */
#include <netinet/in.h>
#include <linux/fib_rules.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "model/ports.h"
#include "sources/files.h"
#include "sources/route.h"
#include "sources/routing.h"

/* A host that speaks BGP may have a million. */
#define MAX_ROUTES 4096
#define MAX_ARP_ENTRIES 32
#define DUMP_TRIES 3

#define FIELD(name) netlink_find(message, sizeof(*header), name)

struct reader {
	struct routing *routing;
	const struct model *model;
	const struct node *node;
};

static bool is_ip(int family)
{
	return family == AF_INET || family == AF_INET6;
}

/* Whether a netdev is the host's way to a network, and not to a container or a tunnel. */
static bool is_uplink(const struct reader *r, __u32 ifindex)
{
	return ports_link_planes(r->model, r->node, node_link(r->node, ifindex)) ||
	       node_has_nic(r->node, ifindex);
}

/* Returns the length. An attribute is left out of a prefix that matches everything. */
static __u32 read_prefix(union ps_addr *prefix, int family, __u32 bits, const struct nlattr *attr)
{
	*prefix = addr_from(family, &in6addr_any);
	route_address(prefix, family, attr);
	return bits + (family == AF_INET ? 96 : 0);
}

/* Past the limit there is still room for those that could be wrong: defaults, and any off its plane. */
static void keep_route(const struct reader *r, const struct route *route)
{
	const struct ps_subnet *subnet = subnet_around(&r->model->s.tables, &route->prefix);
	__u16 planes = ports_link_planes(r->model, r->node, node_link(r->node, route->ifindex));
	bool suspect = route->length == addr_shortest(&route->prefix) ||
		       (subnet && !(subnet->planes & planes));

	if (route->length > addr_shortest(&route->prefix) && !planes &&
	    !node_has_nic(r->node, route->ifindex)) {
		r->routing->routes_guests |= route->type == RTN_UNICAST;
		if (!subnet)
			return;
	}
	if (r->routing->routes.n < (suspect ? 2 : 1) * MAX_ROUTES)
		*vec_push(&r->routing->routes) = *route;
	else
		r->routing->more_routes = true;
}

static void read_hops(const struct reader *r, struct route route, int family,
		      const struct nlattr *hops)
{
	const struct rtnexthop *hop = nla_data(hops);
	int left = nla_len(hops);

	route.multipath = true;
	for (; left >= (int)sizeof(*hop) && RTNH_OK(hop, left); hop = RTNH_NEXT(hop)) {
		const struct nlattr *attr = (const void *)RTNH_DATA(hop);

		route.ifindex = hop->rtnh_ifindex;
		route.gateway = (union ps_addr){ 0 };
		if (hop->rtnh_len >= sizeof(*hop) + sizeof(*attr) && attr->nla_type == RTA_GATEWAY)
			route_address(&route.gateway, family, attr);
		keep_route(r, &route);
		left -= RTNH_ALIGN(hop->rtnh_len);
	}
}

static void read_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *header = nlmsg_data(message);
	struct route route = {
		.ifindex = netlink_number(FIELD(RTA_OIF)),
		.table = netlink_number(FIELD(RTA_TABLE)),
		.metric = netlink_number(FIELD(RTA_PRIORITY)),
		.type = header->rtm_type,
		.protocol = header->rtm_protocol,
	};

	/* A VRF keeps the kernel's own local and broadcast routes in its table. */
	if (!is_ip(header->rtm_family) || (header->rtm_flags & RTM_F_CLONED) ||
	    (route.type > RTN_UNICAST && route.type < RTN_BLACKHOLE))
		return;
	route.length =
		read_prefix(&route.prefix, header->rtm_family, header->rtm_dst_len, FIELD(RTA_DST));
	if (IN6_IS_ADDR_LINKLOCAL(&route.prefix) || IN6_IS_ADDR_LOOPBACK(&route.prefix))
		return;
	route_address(&route.gateway, header->rtm_family, FIELD(RTA_GATEWAY));
	if (FIELD(RTA_MULTIPATH))
		read_hops(context, route, header->rtm_family, FIELD(RTA_MULTIPATH));
	else
		keep_route(context, &route);
}

static void read_rule(const struct nlmsghdr *message, void *context)
{
	const struct fib_rule_hdr *header = nlmsg_data(message);
	const struct reader *r = context;
	struct route_rule *rule;

	if (!is_ip(header->family) || r->routing->rules.n == MAX_ROUTES)
		return;
	rule = vec_push(&r->routing->rules);
	rule->from_length =
		read_prefix(&rule->from, header->family, header->src_len, FIELD(FRA_SRC));
	rule->to_length = read_prefix(&rule->to, header->family, header->dst_len, FIELD(FRA_DST));
	rule->priority = netlink_number(FIELD(FRA_PRIORITY));
	rule->table = netlink_number(FIELD(FRA_TABLE));
	copy_name(rule->iif, netlink_string(FIELD(FRA_IIFNAME)));
	copy_name(rule->oif, netlink_string(FIELD(FRA_OIFNAME)));
	rule->selective = (header->flags & FIB_RULE_INVERT) || header->tos || FIELD(FRA_FWMARK) ||
			  FIELD(FRA_UID_RANGE) || FIELD(FRA_IP_PROTO) || FIELD(FRA_SPORT_RANGE) ||
			  FIELD(FRA_DPORT_RANGE);
}

static bool is_in_shared_prefix(const struct model *model, const struct arp_entry *entry)
{
	bool here = false, elsewhere = false;

	vec_for_each(address, &model->addresses) {
		if (!address_has(address, &entry->addr))
			continue;
		here |= address->ifindex == entry->ifindex;
		elsewhere |= address->ifindex != entry->ifindex;
	}
	return here && elsewhere;
}

static void read_neighbour(const struct nlmsghdr *message, void *context)
{
	const struct ndmsg *header = nlmsg_data(message);
	struct arp_entry entry = { .ifindex = header->ndm_ifindex };
	const struct nlattr *lladdr = FIELD(NDA_LLADDR);
	const struct reader *r = context;
	__u8 mac[ETH_ALEN];

	if (header->ndm_family != AF_INET || (header->ndm_state & (NUD_NOARP | NUD_PERMANENT)) ||
	    !netlink_copy(mac, sizeof(mac), lladdr) || nla_len(lladdr) != ETH_ALEN ||
	    !route_address(&entry.addr, AF_INET, FIELD(NDA_DST)) ||
	    !is_in_shared_prefix(r->model, &entry))
		return;
	for (size_t i = 0; i < sizeof(mac); i++)
		append(entry.mac, "%s%02x", i ? ":" : "", mac[i]);
	*vec_push(&r->routing->arp) = entry;
}

static int by_mac(const void *a, const void *b)
{
	const struct arp_entry *x = a, *y = b;

	return strcmp(x->mac, y->mac) ?: memcmp(&x->addr, &y->addr, sizeof(x->addr));
}

static bool is_gateway(const struct routing *routing, const union ps_addr *addr)
{
	vec_for_each(route, &routing->routes)
		if (addr_equal(&route->gateway, addr))
			return true;
	return false;
}

/* Keeps the MACs that answer for several addresses; but not a router's, which may be a proxy. */
static void sift_neighbours(struct routing *routing)
{
	struct arp_entry *all = routing->arp.at;
	size_t kept = 0;

	vec_sort(&routing->arp, by_mac);
	for (size_t first = 0, end; first < routing->arp.n; first = end) {
		bool wanted;

		for (end = first; end < routing->arp.n && !strcmp(all[end].mac, all[first].mac);)
			end++;
		wanted = !addr_equal(&all[first].addr, &all[end - 1].addr);
		for (size_t i = first; wanted && i < end; i++)
			wanted = !is_gateway(routing, &all[i].addr);
		for (size_t i = first; wanted && i < end && kept < MAX_ARP_ENTRIES; i++)
			all[kept++] = all[i];
	}
	routing->arp.n = kept;
}

static int dump(struct netlink *route, __u16 type, netlink_handler *handler, struct reader *r,
		size_t *n)
{
	int err = -EINTR;

	for (int i = 0; i < DUMP_TRIES && err == -EINTR; i++) {
		NETLINK_REQUEST(buffer);

		*n = 0;
		/* The three families' headers have one size. */
		err = netlink_talk(route,
				   netlink_request(buffer, type, NLM_F_DUMP, sizeof(struct rtmsg)),
				   handler, r, NULL);
	}
	/* One that keeps changing is used anyway. A kernel may be built without rules. */
	return err == -EINTR || err == -EOPNOTSUPP ? 0 : err;
}

static __u32 read_setting(const char *family, const char *netdev, const char *name)
{
	__u64 value = 0;

	files_read_number(&value, "/proc/sys/net/%s/conf/%s/%s", family, netdev, name);
	return value;
}

static __u32 read_highest(const char *netdev, const char *name)
{
	__u32 own = read_setting("ipv4", netdev, name), all = read_setting("ipv4", "all", name);

	return MAX(own, all);
}

static void read_netconfs(const struct reader *r)
{
	vec_for_each(address, &r->node->addresses) {
		const struct link *link = node_link(r->node, address->ifindex);

		if (!link || routing_netconf(r->routing, link->ifindex))
			continue;
		if (!is_uplink(r, link->ifindex)) {
			/* A containers' bridge has no route while it is down. */
			r->routing->routes_guests |= link->kind == LINK_BRIDGE && !link->vrf_table;
			continue;
		}
		if (!files_exist("/proc/sys/net/ipv4/conf/%s", link->name))
			continue;
		*vec_push(&r->routing->netconfs) = (struct netconf){
			.ifindex = link->ifindex,
			.arp_ignore = read_highest(link->name, "arp_ignore"),
			.arp_announce = read_highest(link->name, "arp_announce"),
			.arp_filter = read_highest(link->name, "arp_filter"),
			.rp_filter = read_highest(link->name, "rp_filter"),
			.forwards_ipv4 = read_setting("ipv4", link->name, "forwarding"),
			.forwards_ipv6 = read_setting("ipv6", "all", "forwarding") ||
					 read_setting("ipv6", link->name, "force_forwarding"),
		};
	}
}

void routing_read(struct routing *routing, const struct model *model, const struct node *node)
{
	CLEANUP(netlink_close) struct netlink *route = NULL;
	struct reader r = { routing, model, node };
	int err;

	if (!files_are_live()) {
		copy_name(routing->unread, "--root reads only files, and routes need netlink");
		return;
	}
	route = netlink_open(NETLINK_ROUTE, 0);
	err = route ? 0 : -errno;
	read_netconfs(&r);
	err = err ?: dump(route, RTM_GETROUTE, read_route, &r, &routing->routes.n);
	err = err ?: dump(route, RTM_GETRULE, read_rule, &r, &routing->rules.n);
	err = err ?: dump(route, RTM_GETNEIGH, read_neighbour, &r, &routing->arp.n);
	sift_neighbours(routing);
	err = err ?: routing_ask(route, routing, model, node);
	routing->failed = err;
	if (err)
		append(routing->unread, "cannot ask the kernel for its routes: %s", strerror(-err));
}
