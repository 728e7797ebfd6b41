// SPDX-License-Identifier: GPL-2.0-only
/* Routes and rules, in the words of ip-route(8) and ip-rule(8). */
#include <netinet/in.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include "sources/changes_links.h"

#define FIELD(name) netlink_find(message, sizeof(*header), name)

/* " from 192.0.2.0/24", or nothing. */
static void add_prefix(struct history_event *event, const char *word, int family, __u32 length,
		       const struct nlattr *attr)
{
	union ps_addr addr;

	if (prefix_from(&addr, &length, family, attr))
		append(event->text, " %s %s", word, addr_prefix_text(&addr, length).s);
}

static void add_address(struct history_event *event, const char *word, int family,
			const struct nlattr *attr)
{
	union ps_addr addr;
	__u32 length = 0;

	if (prefix_from(&addr, &length, family, attr))
		append(event->text, " %s %s", word, addr_text(&addr).s);
}

static void add_number(struct history_event *event, const char *word, const struct nlattr *attr)
{
	if (netlink_number(attr))
		append(event->text, " %s %llu", word, netlink_number(attr));
}

/* The first watched netdev among a multipath route's. */
static const struct known_link *watched_hop(const struct known_net *net, const struct nlattr *attr)
{
	const struct rtnexthop *hop = attr ? nla_data(attr) : NULL;
	int left = attr ? nla_len(attr) : 0;
	const struct known_link *link = NULL;

	while (!link && left >= (int)sizeof(*hop) && RTNH_OK(hop, left)) {
		link = watched_link(net, hop->rtnh_ifindex);
		left -= RTNH_ALIGN(hop->rtnh_len);
		hop = RTNH_NEXT(hop);
	}
	return link;
}

/* What the kernel keeps for itself, beside each address and link. */
static bool is_housekeeping(const struct rtmsg *header, const struct nlattr *destination)
{
	struct in6_addr addr;

	return header->rtm_table == RT_TABLE_LOCAL || (header->rtm_flags & RTM_F_CLONED) ||
	       (netlink_copy(&addr, sizeof(addr), destination) && IN6_IS_ADDR_LINKLOCAL(&addr));
}

void known_net_route(const struct known_net *net, const struct nlmsghdr *message)
{
	const struct rtmsg *header = nlmsg_data(message);
	__u32 ifindex = netlink_number(FIELD(RTA_OIF));
	const struct known_link *link = watched_link(net, ifindex) ?:
						watched_hop(net, FIELD(RTA_MULTIPATH));
	int family = header->rtm_family;
	struct history_event event;

	if ((!link && header->rtm_dst_len) || is_housekeeping(header, FIELD(RTA_DST)))
		return;
	event = event_now("route", link ? &link->subject : NULL);
	if (header->rtm_dst_len)
		append(event.text, "route");
	else
		append(event.text, "%sdefault route", family == AF_INET6 ? "IPv6 " : "");
	add_prefix(&event, "to", family, header->rtm_dst_len, FIELD(RTA_DST));
	add_address(&event, "via", family, FIELD(RTA_GATEWAY));
	vec_for_each(known, &net->links)
		if (known == link || known->ifindex == ifindex)
			append(event.text, " dev %s", known->subject.netdev);
	if (FIELD(RTA_MULTIPATH))
		append(event.text, " (multipath)");
	if (header->rtm_type != RTN_UNICAST)
		append(event.text, " (not forwarding)");
	add_address(&event, "src", family, FIELD(RTA_PREFSRC));
	add_number(&event, "metric", FIELD(RTA_PRIORITY));
	if (header->rtm_table != RT_TABLE_MAIN)
		add_number(&event, "table", FIELD(RTA_TABLE));
	append(event.text, " %s",
	       message->nlmsg_type == RTM_DELROUTE  ? "removed" :
	       message->nlmsg_flags & NLM_F_REPLACE ? "replaced" :
						      "added");
	event_post(EVENTS_ROUTE, &event);
}

/* The one watched netdev with an address that a rule's source covers, or NULL. */
static const struct known_link *source_link(const struct known_net *net, int family, __u32 length,
					    const struct nlattr *attr)
{
	struct ps_subnet source;
	__u32 ifindex = 0;
	union ps_addr addr;

	if (!prefix_from(&addr, &length, family, attr))
		return NULL;
	source = addr_subnet(&addr, length);
	vec_for_each(address, &net->addresses) {
		struct ps_subnet own = addr_subnet(&address->addr, length);

		if (!addr_equal(&own.prefix, &source.prefix))
			continue;
		if (ifindex && ifindex != address->ifindex)
			return NULL;
		ifindex = address->ifindex;
	}
	return watched_link(net, ifindex);
}

void known_net_rule(const struct known_net *net, const struct nlmsghdr *message)
{
	const struct fib_rule_hdr *header = nlmsg_data(message);
	const struct known_link *link =
		source_link(net, header->family, header->src_len, FIELD(FRA_SRC));
	struct history_event event = event_now("rule", link ? &link->subject : NULL);

	if (link)
		append(event.text, "source rule for %s", link->subject.netdev);
	else
		append(event.text, "%srule", header->family == AF_INET6 ? "IPv6 " : "");
	append(event.text, " %s: priority %llu%s",
	       message->nlmsg_type == RTM_DELRULE ? "removed" : "added",
	       netlink_number(FIELD(FRA_PRIORITY)), header->flags & FIB_RULE_INVERT ? " not" : "");
	add_prefix(&event, "from", header->family, header->src_len, FIELD(FRA_SRC));
	add_prefix(&event, "to", header->family, header->dst_len, FIELD(FRA_DST));
	if (FIELD(FRA_IIFNAME))
		append(event.text, " iif %s", netlink_string(FIELD(FRA_IIFNAME)));
	if (FIELD(FRA_OIFNAME))
		append(event.text, " oif %s", netlink_string(FIELD(FRA_OIFNAME)));
	add_number(&event, "fwmark", FIELD(FRA_FWMARK));
	add_number(&event, "lookup", FIELD(FRA_TABLE));
	add_number(&event, "goto", FIELD(FRA_GOTO));
	if (header->action >= FR_ACT_BLACKHOLE)
		append(event.text, " (not forwarding)");
	event_post(EVENTS_RULE, &event);
}
