/* SPDX-License-Identifier: GPL-2.0-only */
/* What a net_watch knows of the netdevs, and its handlers of each kind of notification. */
#ifndef PLANESTAT_SOURCES_CHANGES_LINKS_H
#define PLANESTAT_SOURCES_CHANGES_LINKS_H

#include "lib/addr.h"
#include "sources/changes_outage.h"
#include "sources/netlink.h"

struct known_link {
	struct event_subject subject;
	__u32 ifindex, master, parent, mtu, carrier_downs;
	bool enabled, up;
	bool watched; /* it is a port or leads to one, or once did */
	bool settling; /* newly watched: the addresses that a dump finds on it are not news */
	bool stale; /* the dump in progress has not listed it */
	__u64 changes;
	struct outages outages;
};

struct known_address {
	union ps_addr addr;
	__u32 length, ifindex;
	bool stale;
};

struct known_net {
	VEC(struct known_link) links;
	VEC(struct known_address) addresses; /* of the watched links */
};

/* NULL unless it is watched. */
struct known_link *watched_link(const struct known_net *net, __u32 ifindex);

/* Watches a port, and what is on top of it. Returns whether that is new. */
bool known_net_watch(struct known_net *net, __u32 ifindex);

/* Around a dump of the addresses, and perhaps the @links: whatever it does not list has gone. */
void known_net_mark(struct known_net *net, bool links);
void known_net_sweep(struct known_net *net);

void known_net_link(struct known_net *net, const struct nlmsghdr *message);
void known_net_address(struct known_net *net, const struct nlmsghdr *message);

/* changes_routes.c */
void known_net_route(const struct known_net *net, const struct nlmsghdr *message);
void known_net_rule(const struct known_net *net, const struct nlmsghdr *message);

/* Reads an address attribute of @family, and turns @length into one out of 128. */
bool prefix_from(union ps_addr *addr, __u32 *length, int family, const struct nlattr *attr);

#endif
