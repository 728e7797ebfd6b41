// SPDX-License-Identifier: GPL-2.0-only
#include <sys/socket.h>
#include <linux/if.h>
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "sources/changes_links.h"

/* A VLAN on a bridge on a bond is as deep as stacks go in practice. */
#define MAX_DEPTH 4

#define FIELD(name) netlink_find(message, sizeof(*header), name)

static struct known_link *find_link(const struct known_net *net, __u32 ifindex)
{
	if (ifindex)
		vec_for_each(link, &net->links)
			if (link->ifindex == ifindex)
				return link;
	return NULL;
}

struct known_link *watched_link(const struct known_net *net, __u32 ifindex)
{
	struct known_link *link = find_link(net, ifindex);

	return link && link->watched ? link : NULL;
}

static bool is_on(const struct known_link *upper, const struct known_link *lower)
{
	return lower->master == upper->ifindex || upper->parent == lower->ifindex;
}

static bool watch(struct known_net *net, struct known_link *link, bool settling)
{
	if (!link || link->watched)
		return false;
	link->watched = true;
	link->settling = settling;
	vec_for_each(upper, &net->links)
		if (is_on(upper, link))
			watch(net, upper, settling);
	return true;
}

bool known_net_watch(struct known_net *net, __u32 ifindex)
{
	return watch(net, find_link(net, ifindex), true);
}

/* A port's GIDs follow the addresses of every netdev on top of it. */
static void touch(struct known_net *net, struct known_link *link, int depth)
{
	link->changes++;
	if (depth < MAX_DEPTH)
		vec_for_each(lower, &net->links)
			if (lower->watched && is_on(link, lower))
				touch(net, lower, depth + 1);
}

static void remove_address(struct known_net *net, struct known_address *address)
{
	struct known_link *link = find_link(net, address->ifindex);

	if (link) {
		event_postf(EVENTS_ADDRESS, "address", &link->subject, "%s address %s removed",
			    link->subject.netdev,
			    addr_prefix_text(&address->addr, address->length).s);
		touch(net, link, 0);
	}
	*address = net->addresses.at[--net->addresses.n];
}

static void remove_link(struct known_net *net, struct known_link *link)
{
	if (link->watched) {
		for (size_t i = net->addresses.n; i--;)
			if (net->addresses.at[i].ifindex == link->ifindex)
				remove_address(net, &net->addresses.at[i]);
		event_postf(EVENTS_PORT, "link-change", &link->subject, "%s removed",
			    link->subject.netdev);
		touch(net, link, 0);
	}
	*link = net->links.at[--net->links.n];
}

static void post_master(const struct known_net *net, const struct known_link *link,
			const char *verb, __u32 ifindex)
{
	const struct known_link *master = find_link(net, ifindex);

	if (master)
		event_postf(EVENTS_PORT, "link-change", &link->subject, "%s %s %s",
			    link->subject.netdev, verb, master->subject.netdev);
}

static void post_differences(struct known_net *net, const struct known_link *old,
			     struct known_link *link)
{
	/* The kernel folds a quick flap into one notification, but counts each loss of carrier. */
	int missed = (int)(link->carrier_downs - old->carrier_downs) - (old->up && !link->up);
	const struct event_subject *subject = &link->subject;

	if (strcmp(old->subject.netdev, subject->netdev))
		event_postf(EVENTS_PORT, "link-change", subject, "%s renamed to %s",
			    old->subject.netdev, subject->netdev);
	if (old->mtu != link->mtu)
		event_postf(EVENTS_PORT, "link-change", subject, "%s MTU changed from %u to %u",
			    subject->netdev, old->mtu, link->mtu);
	if (old->master != link->master) {
		post_master(net, link, "left", old->master);
		post_master(net, link, "joined", link->master);
	}
	/* Some drivers drop the carrier as they are turned on or off. */
	if (missed > 0 && old->enabled && (old->up || link->enabled))
		outages_missed(&link->outages, subject, missed);
	if (old->up && !link->up)
		outage_begin(&link->outages, subject,
			     link->enabled ? ": no carrier" : ": turned off on this node");
	if (!old->up && link->up)
		outage_end(&link->outages, subject);
	if (old->up != link->up || old->master != link->master || missed > 0)
		touch(net, link, 0);
}

void known_net_link(struct known_net *net, const struct nlmsghdr *message)
{
	const struct ifinfomsg *header = nlmsg_data(message);
	const char *kind =
		netlink_string(netlink_find_nested(FIELD(IFLA_LINKINFO), IFLA_INFO_KIND));
	struct known_link *link = find_link(net, header->ifi_index), old;

	/* A bridge announces its ports' comings and goings under its own family. */
	if (header->ifi_family != AF_UNSPEC)
		return;
	if (message->nlmsg_type == RTM_DELLINK) {
		if (link)
			remove_link(net, link);
		return;
	}

	link = link ?: vec_push(&net->links);
	old = *link;
	copy_name(link->subject.netdev, netlink_string(FIELD(IFLA_IFNAME)));
	link->ifindex = header->ifi_index;
	link->enabled = header->ifi_flags & IFF_UP;
	link->up = (header->ifi_flags & IFF_RUNNING) && (header->ifi_flags & IFF_LOWER_UP);
	link->master = netlink_number(FIELD(IFLA_MASTER));
	link->mtu = netlink_number(FIELD(IFLA_MTU)) ?: old.mtu;
	link->carrier_downs = netlink_number(FIELD(IFLA_CARRIER_DOWN_COUNT)) ?: old.carrier_downs;
	link->stale = false;
	/* Not macvlans, which come and go with pods. */
	if (!strcmp(kind, "vlan") && !FIELD(IFLA_LINK_NETNSID))
		link->parent = netlink_number(FIELD(IFLA_LINK));

	if (link->watched) {
		watch(net, find_link(net, link->master), false);
		post_differences(net, &old, link);
	} else if (watched_link(net, link->parent)) {
		watch(net, link, false);
		event_postf(EVENTS_PORT, "link-change", &link->subject, "%s added",
			    link->subject.netdev);
	}
}

bool prefix_from(union ps_addr *addr, __u32 *length, int family, const struct nlattr *attr)
{
	union ps_addr raw;

	if ((family != AF_INET && family != AF_INET6) ||
	    !netlink_copy(&raw, family == AF_INET ? 4 : sizeof(raw), attr))
		return false;
	*addr = addr_from(family, &raw);
	*length += family == AF_INET ? 96 : 0;
	return true;
}

void known_net_address(struct known_net *net, const struct nlmsghdr *message)
{
	const struct ifaddrmsg *header = nlmsg_data(message);
	struct known_address new = { .length = header->ifa_prefixlen,
				     .ifindex = header->ifa_index };
	struct known_link *link = watched_link(net, new.ifindex);

	if (!link || !prefix_from(&new.addr, &new.length, header->ifa_family,
				  FIELD(IFA_LOCAL) ?: FIELD(IFA_ADDRESS)))
		return;
	/* These only follow the link's state, though each has a GID. */
	if (header->ifa_scope >= RT_SCOPE_LINK) {
		touch(net, link, 0);
		return;
	}

	/* Each renewal of a lease is announced as a new address. */
	vec_for_each(address, &net->addresses) {
		if (address->ifindex != new.ifindex || address->length != new.length ||
		    !addr_equal(&address->addr, &new.addr))
			continue;
		address->stale = false;
		if (message->nlmsg_type == RTM_DELADDR)
			remove_address(net, address);
		return;
	}
	*vec_push(&net->addresses) = new;
	if (message->nlmsg_type == RTM_DELADDR) {
		remove_address(net, &net->addresses.at[net->addresses.n - 1]);
	} else if (!link->settling || !(message->nlmsg_flags & NLM_F_MULTI)) {
		event_postf(EVENTS_ADDRESS, "address", &link->subject, "%s address %s added",
			    link->subject.netdev, addr_prefix_text(&new.addr, new.length).s);
		touch(net, link, 0);
	}
}

void known_net_mark(struct known_net *net, bool links)
{
	vec_for_each(link, &net->links)
		link->stale = links;
	vec_for_each(address, &net->addresses)
		address->stale = true;
}

void known_net_sweep(struct known_net *net)
{
	for (size_t i = net->addresses.n; i--;)
		if (net->addresses.at[i].stale)
			remove_address(net, &net->addresses.at[i]);
	for (size_t i = net->links.n; i--;) {
		net->links.at[i].settling = false;
		if (net->links.at[i].stale)
			remove_link(net, &net->links.at[i]);
	}
}
