/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How a network namespace routes: its tables, and the kernel's answers to the questions that the
 * audit has. The records hold no pointers and name no planes, so another map can judge them later.
 * A netdev is its ifindex, or 0 for none; an absent address is all zeroes; a length is out of 128,
 * so that IPv4's default route is ::ffff:0.0.0.0/96.
 */
#ifndef PLANESTAT_MODEL_ROUTING_H
#define PLANESTAT_MODEL_ROUTING_H

#include "model/model.h"

/* A route with several next hops has a record for each. */
struct route {
	union ps_addr prefix, gateway;
	__u32 length, ifindex, table, metric;
	__u32 type, protocol; /* RTN_* and RTPROT_* */
	bool multipath;
};

struct route_rule {
	union ps_addr from, to; /* of the rule's family, even if it matches all */
	__u32 from_length, to_length;
	__u32 priority, table; /* the table is 0 unless it looks in one */
	char iif[PS_NETDEV_NAME], oif[PS_NETDEV_NAME];
	bool selective; /* it is inverted, or also matches on a mark, user, port or class */
};

/* The values in force on a netdev with an address: its own, or those of "all" if they are higher. */
struct netconf {
	__u32 ifindex;
	__u32 arp_ignore, arp_announce, arp_filter, rp_filter;
	bool forwards_ipv4, forwards_ipv6;
};

enum lookup_kind {
	LOOKUP_UNBOUND, /* to each region of a plane's subnet, and to the rest of the world */
	LOOKUP_SERVER, /* unbound too, to a server that this host uses */
	LOOKUP_SOURCE, /* bound to an address */
	LOOKUP_DEVICE, /* bound to a rail's netdev too, as RoCE is: to peers beyond its link */
	LOOKUP_CROSS_RAIL, /* the same, to a peer on another rail's link */
	LOOKUP_FORWARD, /* for a packet that arrives from one plane's peer, to another's */
};

/* One "ip route get". Of many with like answers, only the first are kept. */
struct lookup {
	/* The question: */
	enum lookup_kind kind;
	union ps_addr to, from;
	__u32 home; /* the netdev that @from is on; if it is unbound, the VRF that it was asked in */
	/* The addresses that @to stands for: its prefix of this length, less any longer ones. */
	__u32 stands_for;
	/* The answer: */
	__u32 ifindex; /* 0 if no route leads anywhere */
	union ps_addr gateway;
	__u32 length, table; /* of the route that matched */
	bool local; /* @to is this host */
};

/* A peer, in a prefix that several ports share, whose MAC answers for other addresses too. */
struct arp_entry {
	union ps_addr addr;
	__u32 ifindex;
	char mac[18];
};

/* A socket that waits on a management service's port. */
struct listener {
	union ps_addr addr; /* all zeroes, or 0.0.0.0, for every address */
	__u32 port, protocol; /* PS_SERVICE_TCP or _UDP */
};

enum server_kind { SERVER_DNS, SERVER_TIME, SERVER_STORAGE };

/* A server that this host is set up to use. */
struct used_server {
	enum server_kind kind;
	union ps_addr addr; /* absent if only DNS could tell */
	char name[64]; /* as it is configured, or a storage client's kind: "nfs", "lustre" */
	char netdev[PS_DEVICE_NAME]; /* or RDMA device, that a storage client is tied to; or "" */
};

enum probe_outcome {
	PROBE_NOT_SENT,
	PROBE_CONNECTED,
	PROBE_REFUSED,
	PROBE_UNREACHABLE,
	PROBE_TIMED_OUT,
};

/* One attempt to connect to an endpoint of the map. */
struct probe_result {
	union ps_addr to, from;
	__u32 port;
	enum probe_outcome outcome;
	char error[64]; /* in the system's words, or "" */
};

/* All zeroes is empty. */
struct routing {
	char unread[128]; /* why the kernel was not asked, or "" */
	bool failed; /* it should have answered */
	bool more_routes; /* than are kept */
	bool routes_guests; /* to containers, virtual machines or tunnels */
	bool by_other_map; /* than the one that is being applied, so the kernel was asked other questions */
	bool listeners_read, probed;
	VEC(struct route) routes; /* not those of containers, nor the local table */
	VEC(struct route_rule) rules;
	VEC(struct netconf) netconfs;
	VEC(struct lookup) lookups;
	VEC(struct arp_entry) arp;
	VEC(struct listener) listeners;
	VEC(struct used_server) servers;
	VEC(struct probe_result) probes;
};

void routing_free(struct routing *routing);

/* Or NULL. */
const struct netconf *routing_netconf(const struct routing *routing, __u32 ifindex);

/* Whether @route has the table and the prefix that @lookup matched. */
bool route_answers(const struct route *route, const struct lookup *lookup);

/* The longest of the map's subnets that holds @addr, or NULL. */
const struct ps_subnet *subnet_around(const struct ps_tables *t, const union ps_addr *addr);

/* Of @planes, those whose jobs use RDMA. */
__u16 rdma_planes(const struct ps_tables *t, __u16 planes);

#endif
