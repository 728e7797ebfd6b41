/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks the kernel how it would route a packet, in the socket's network namespace. Needs no privileges. */
#ifndef PLANESTAT_SOURCES_ROUTE_H
#define PLANESTAT_SOURCES_ROUTE_H

#include <planestat/tables.h>
#include "sources/netlink.h"

struct route_query {
	union ps_addr peer;
	const union ps_addr *source; /* for a bound socket, or NULL */
	__u32 ifindex; /* for one bound to a netdev or a VRF, or 0 */
	__u32 iif; /* for a packet to be forwarded, the netdev that it came in by; or 0 */
	bool match; /* ask which route matches. With none, IPv4 would assume the peer on a bound link. */
};

struct route_answer {
	__u32 ifindex, table;
	__u32 length; /* with @match: of the route's prefix, out of 128 */
	union ps_addr source, gateway; /* all zeroes if there is none */
	bool local; /* the peer is this node */
};

/* Returns 0, or a negative errno such as -ENETUNREACH. */
int route_lookup(struct netlink *route, const struct route_query *query,
		 struct route_answer *answer);

/* Reads an address of @family from @attr, which may be NULL. Returns whether there was one. */
bool route_address(union ps_addr *addr, int family, const struct nlattr *attr);

#endif
