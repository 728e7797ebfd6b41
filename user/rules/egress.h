/* SPDX-License-Identifier: GPL-2.0-only */
/* What egress.c, which judges a subnet's lookups, hands to egress_causes.c. */
#ifndef PLANESTAT_RULES_EGRESS_H
#define PLANESTAT_RULES_EGRESS_H

#include "rules/paths.h"

/* One subnet, and what its lookups have shown. */
struct egress {
	const struct facts *facts;
	const struct ps_subnet *subnet;
	struct word name;
	__u16 planes;
	bool rdma;
	address_list own; /* the plane's addresses of its family */
	struct lookup worst;
	enum severity severity; /* of @worst; SEVERITY_INFO while nothing is wrong */
	char ports[160]; /* that it rightly leaves by */
	const char *note;
	bool explained; /* by another check */
};

/* Whether @lookup is to an address that belongs to the subnet. */
bool egress_concerns(const struct egress *s, const struct lookup *lookup);

/* The plane's address that is best placed to reach @peer, or NULL. */
const struct address *egress_address(const struct egress *s, const union ps_addr *peer);

/* Whether a route within the subnet sent @lookup astray, and not the lack of one. */
bool egress_is_diverted(const struct egress *s, const struct lookup *lookup);

/* The route within the subnet that discards @lookup, or NULL. */
const struct route *egress_barrier(const struct egress *s, const struct lookup *lookup);

/* Adds the finding for @s->worst. */
void egress_report(struct audit *audit, const struct egress *s);

#endif
