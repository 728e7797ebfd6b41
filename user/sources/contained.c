// SPDX-License-Identifier: GPL-2.0-only
/* NICs that have been moved into other network namespaces, as SR-IOV functions are into pods. */
#include <linux/if_link.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include "sources/files.h"
#include "sources/links.h"
#include "sources/probe.h"

struct search {
	VEC(int) namespaces;
	int nsid; /* being read */
	struct node *node;
};

static void read_namespace(const struct nlmsghdr *message, void *search)
{
	*vec_push(&((struct search *)search)->namespaces) =
		(int)netlink_number(netlink_find(message, sizeof(struct rtgenmsg), NETNSA_NSID));
}

static void read_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *header = nlmsg_data(message);
	const char *pci =
		netlink_string(netlink_find(message, sizeof(*header), IFLA_PARENT_DEV_NAME));
	struct search *search = context;
	struct contained_link *link;

	if (!is_pci_address(pci))
		return;
	link = vec_push(&search->node->contained);
	link->where = (struct contained){ .nsid = search->nsid, .ifindex = header->ifi_index };
	link->bus.present = true;
	copy_name(link->bus.pci, pci);
	bus_read_physfn(&link->bus, "bus/pci/devices", pci);
}

static void read_own_id(const struct nlmsghdr *message, void *own)
{
	netlink_copy(own, sizeof(int), netlink_find(message, sizeof(struct rtgenmsg), NETNSA_NSID));
}

/* A namespace can have an id for itself, and its NICs would then be found twice. */
static int own_id(struct netlink *route)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(buffer, RTM_GETNSID, 0, sizeof(struct rtgenmsg));
	int own = NETNSA_NSID_NOT_ASSIGNED;

	nla_put_u32(request, NETNSA_PID, getpid());
	netlink_talk(route, request, read_own_id, &own, NULL);
	return own;
}

/* The kernel gives a namespace an id in ours when a netdev moves there. Needs CAP_NET_ADMIN. */
void contained_read(struct netlink *route, struct node *node)
{
	struct search search = { .node = node };
	bool has_nic = false;
	NETLINK_REQUEST(buffer);
	int own;

	/* From inside a container the host has an id too, but its NICs are none of ours. */
	vec_for_each(link, &node->links)
		has_nic |= link->bus.present;
	if (!has_nic)
		return;

	netlink_talk(route,
		     netlink_request(buffer, RTM_GETNSID, NLM_F_DUMP, sizeof(struct rtgenmsg)),
		     read_namespace, &search, NULL);
	own = own_id(route);
	vec_for_each(nsid, &search.namespaces) {
		struct nlmsghdr *request = links_request(buffer);

		if (*nsid == own)
			continue;
		search.nsid = *nsid;
		nla_put_u32(request, IFLA_TARGET_NETNSID, *nsid);
		netlink_talk(route, request, read_link, &search, NULL);
	}
	vec_free(&search.namespaces);
}

static void read_bytes(const struct nlmsghdr *message, void *context)
{
	struct rtnl_link_stats64 stats;
	struct reading *reading = context;

	/* The struct has grown over time; these four come first. */
	if (!netlink_copy(&stats, 4 * sizeof(__u64),
			  netlink_find(message, sizeof(struct ifinfomsg), IFLA_STATS64)))
		return;
	reading->raw[PS_IP_BYTES + PS_TX] = stats.tx_bytes;
	reading->raw[PS_IP_BYTES + PS_RX] = stats.rx_bytes;
}

int probe_contained(struct probe *probe)
{
	CLEANUP(netlink_close) struct netlink *route = netlink_open(NETLINK_ROUTE, 0);
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request =
		netlink_request(buffer, RTM_GETLINK, 0, sizeof(struct ifinfomsg));

	((struct ifinfomsg *)nlmsg_data(request))->ifi_index = (int)probe->target.contained.ifindex;
	nla_put_u32(request, IFLA_TARGET_NETNSID, probe->target.contained.nsid);
	return route ? netlink_talk(route, request, read_bytes, &probe->reading, NULL) : -errno;
}
