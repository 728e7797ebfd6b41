// SPDX-License-Identifier: GPL-2.0-only
#include <net/if.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "sources/files.h"
#include "sources/links.h"

#define DUMP_TRIES 3

static enum link_kind kind_named(const char *name)
{
	static const struct {
		const char *name;
		enum link_kind kind;
	} kinds[] = {
		{ "bond", LINK_BOND },	     { "team", LINK_BOND },
		{ "bridge", LINK_BRIDGE },   { "vrf", LINK_BRIDGE },
		{ "vlan", LINK_VLAN },	     { "macvlan", LINK_MACVLAN },
		{ "macvtap", LINK_MACVLAN }, { "ipvlan", LINK_MACVLAN },
		{ "ipoib", LINK_PARTITION },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return kinds[i].kind;
	return LINK_PLAIN;
}

static void read_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *header = nlmsg_data(message);
	const struct nlattr *info = netlink_find(message, sizeof(*header), IFLA_LINKINFO);
	const char *kind = netlink_string(netlink_find_nested(info, IFLA_INFO_KIND));
	struct link *link = vec_push(&((struct node *)context)->links);
	__u64 dev_port;

	copy_name(link->name, netlink_string(netlink_find(message, sizeof(*header), IFLA_IFNAME)));
	link->ifindex = header->ifi_index;
	link->type = header->ifi_type;
	link->up = header->ifi_flags & IFF_RUNNING;
	link->kind = kind_named(kind);
	link->standby =
		!strcmp(netlink_string(netlink_find_nested(info, IFLA_INFO_SLAVE_KIND)), "bond") &&
		netlink_number(netlink_find_nested(netlink_find_nested(info, IFLA_INFO_SLAVE_DATA),
						   IFLA_BOND_SLAVE_STATE));
	link->master = netlink_number(netlink_find(message, sizeof(*header), IFLA_MASTER));
	/* A parent in another namespace is none of ours. */
	if (!netlink_find(message, sizeof(*header), IFLA_LINK_NETNSID))
		link->parent = netlink_number(netlink_find(message, sizeof(*header), IFLA_LINK));

	if (link->kind == LINK_VLAN)
		link->vlan = netlink_number(netlink_find_nested(
			netlink_find_nested(info, IFLA_INFO_DATA), IFLA_VLAN_ID));
	if (!strcmp(kind, "vrf"))
		link->vrf_table = netlink_number(netlink_find_nested(
			netlink_find_nested(info, IFLA_INFO_DATA), IFLA_VRF_TABLE));
	if (link->kind == LINK_PARTITION && (!link->parent || link->parent == link->ifindex))
		link->kind = LINK_PLAIN;

	/* Only these can have a bus device, which spares a lookup for each veth. */
	if (*kind && strcmp(kind, "ipoib"))
		return;
	bus_read(&link->bus, "net", link->name);
	if (link->bus.present &&
	    !files_read_number(&dev_port, "/sys/class/net/%s/dev_port", link->name))
		link->dev_port = dev_port;
}

static void read_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *header = nlmsg_data(message);
	const struct nlattr *attr = netlink_find(message, sizeof(*header), IFA_LOCAL) ?:
					    netlink_find(message, sizeof(*header), IFA_ADDRESS);
	bool ipv4 = header->ifa_family == AF_INET;
	union ps_addr raw;

	if ((!ipv4 && header->ifa_family != AF_INET6) || header->ifa_scope >= RT_SCOPE_LINK ||
	    !netlink_copy(&raw, ipv4 ? 4 : sizeof(raw), attr))
		return;
	*vec_push(&((struct node *)context)->addresses) = (struct address){
		.addr = addr_from(header->ifa_family, &raw),
		.length = header->ifa_prefixlen + (ipv4 ? 96 : 0),
		.ifindex = header->ifa_index,
	};
}

struct nlmsghdr *links_request(void *buffer)
{
	struct nlmsghdr *request =
		netlink_request(buffer, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));

	nla_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	return request;
}

static int dump_links(struct netlink *route, struct node *node, struct error *error)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = links_request(buffer);
	int err;

	node->links.n = 0;
	node->addresses.n = 0;
	err = netlink_talk(route, request, read_link, node, error);
	if (err && err != -EINTR)
		return err;

	request = netlink_request(buffer, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	return netlink_talk(route, request, read_address, node, error) ?: err;
}

/* Parses a line of /proc/net/route or ipv6_route, if it is a default route. */
static bool parse_default_route(char *line, bool ipv6, const char **netdev, unsigned long *metric)
{
	const char *field[10] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(field); i++)
		field[i] = strtok_r(line, " \t\n", &line) ?: "";
	*netdev = field[ipv6 ? 9 : 0];
	*metric = strtoul(field[ipv6 ? 5 : 6], NULL, ipv6 ? 16 : 10);
	return ipv6 ? !strcmp(field[1], "00") : !strcmp(field[7], "00000000");
}

/* Returns whether there was one. Rails may have default routes too, at a higher metric. */
static bool mark_default_route(struct node *node, bool ipv6)
{
	CLEANUP(fclosep) FILE *file = files_open("/proc/net/%s", ipv6 ? "ipv6_route" : "route");
	unsigned long metric, lowest = 0;
	struct link *best = NULL;
	const char *netdev;
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		struct link *link;

		if (!parse_default_route(line, ipv6, &netdev, &metric) || !strcmp(netdev, "lo"))
			continue;
		link = node_link_named(node, netdev);
		if (link && (!best || metric < lowest)) {
			best = link;
			lowest = metric;
		}
	}
	if (best)
		best->default_route = true;
	return best;
}

int links_read(struct netlink *route, struct node *node, struct error *error)
{
	struct error cause;
	int err = -EINTR;

	/* A dump that keeps changing is used anyway: each change brings another. */
	for (int i = 0; route && i < DUMP_TRIES && err == -EINTR; i++)
		err = dump_links(route, node, &cause);
	if (err && err != -EINTR)
		return fail(error, err, "cannot list the netdevs: %s", cause.text);
	if (!route)
		links_read_files(node);

	node_sort(node);
	if (!mark_default_route(node, false))
		mark_default_route(node, true);
	return 0;
}

static void read_counts(netdev_counts *all)
{
	CLEANUP(fclosep) FILE *file = files_open("/proc/net/dev");
	char line[512];

	while (file && fgets(line, sizeof(line), file)) {
		char *at = strchr(line, ':');
		struct netdev_count *netdev;
		__u64 column[10];

		if (!at)
			continue;
		*at++ = '\0';
		for (size_t i = 0; i < ARRAY_SIZE(column); i++)
			column[i] = strtoull(at, &at, 10);
		netdev = vec_push(all);
		copy_name(netdev->netdev, line + strspn(line, " "));
		netdev->count[PS_RX] = (struct ps_count){ column[1], column[0] };
		netdev->count[PS_TX] = (struct ps_count){ column[9], column[8] };
	}
}

int links_count(netdev_counts *all, const char *netdev, struct ps_count count[PS_DIRECTIONS])
{
	count[PS_TX] = (struct ps_count){ PS_UNKNOWN, PS_UNKNOWN };
	count[PS_RX] = count[PS_TX];
	if (!all->n)
		read_counts(all);
	vec_for_each(known, all) {
		if (!strcmp(known->netdev, netdev)) {
			memcpy(count, known->count, sizeof(known->count));
			return 0;
		}
	}
	return files_are_live() ? -ENODEV : links_count_files(netdev, count);
}

struct netlink *links_watch(void)
{
	return netlink_open(NETLINK_ROUTE, RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
						   RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE);
}

static void note_change(const struct nlmsghdr *message, void *changed)
{
	const struct rtmsg *route = nlmsg_data(message);

	if ((message->nlmsg_type != RTM_NEWROUTE && message->nlmsg_type != RTM_DELROUTE) ||
	    !route->rtm_dst_len)
		*(bool *)changed = true;
}

bool links_changed(struct netlink *watch)
{
	bool changed = false;

	return netlink_drain(watch, note_change, &changed) || changed;
}
