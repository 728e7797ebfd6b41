// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "sources/route.h"

bool route_address(union ps_addr *addr, int family, const struct nlattr *attr)
{
	union ps_addr raw;

	if (!netlink_copy(&raw, family == AF_INET ? 4 : sizeof(raw), attr))
		return false;
	*addr = addr_from(family, &raw);
	return true;
}

static void read_addr(const struct nlmsghdr *message, __u16 type, union ps_addr *addr)
{
	const struct rtmsg *header = nlmsg_data(message);

	route_address(addr, header->rtm_family, netlink_find(message, sizeof(*header), type));
}

static void read_answer(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *header = nlmsg_data(message);
	struct route_answer *answer = context;

	answer->ifindex = netlink_number(netlink_find(message, sizeof(*header), RTA_OIF));
	answer->table = netlink_number(netlink_find(message, sizeof(*header), RTA_TABLE));
	answer->length = header->rtm_dst_len + (header->rtm_family == AF_INET ? 96 : 0);
	answer->local = header->rtm_type == RTN_LOCAL;
	read_addr(message, RTA_PREFSRC, &answer->source);
	read_addr(message, RTA_SRC, &answer->source);
	read_addr(message, RTA_GATEWAY, &answer->gateway);
}

static void put_addr(struct nlmsghdr *request, __u16 type, const union ps_addr *addr)
{
	if (ps_addr_is_ipv4(addr))
		nla_put_u32(request, type, addr->words[3]);
	else
		nla_put(request, type, sizeof(*addr), addr);
}

int route_lookup(struct netlink *route, const struct route_query *query,
		 struct route_answer *answer)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(buffer, RTM_GETROUTE, 0, sizeof(struct rtmsg));
	struct rtmsg *header = nlmsg_data(request);
	bool ipv4 = ps_addr_is_ipv4(&query->peer);

	header->rtm_family = ipv4 ? AF_INET : AF_INET6;
	header->rtm_flags = (ipv4 ? RTM_F_LOOKUP_TABLE : 0) | (query->match ? RTM_F_FIB_MATCH : 0);
	header->rtm_dst_len = ipv4 ? 32 : 128;
	put_addr(request, RTA_DST, &query->peer);
	if (query->source) {
		header->rtm_src_len = header->rtm_dst_len;
		put_addr(request, RTA_SRC, query->source);
	}
	if (query->ifindex)
		nla_put_u32(request, RTA_OIF, query->ifindex);
	if (query->iif)
		nla_put_u32(request, RTA_IIF, query->iif);

	*answer = (struct route_answer){ 0 };
	return netlink_talk(route, request, read_answer, answer, NULL);
}
