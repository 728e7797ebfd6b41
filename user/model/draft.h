/* SPDX-License-Identifier: GPL-2.0-only */
/* A plane map that is being drafted from a good node. */
#ifndef PLANESTAT_MODEL_DRAFT_H
#define PLANESTAT_MODEL_DRAFT_H

#include "model/facts.h"
#include "model/infer.h"

/* One name in a plane's ports. A bond's guess has one for each member. */
struct draft_port {
	char pattern[MAP_PATTERN];
	char known_as[2 * PS_NETDEV_NAME + PS_DEVICE_NAME + 8]; /* on this node */
	struct guess guess;
};

struct draft_key {
	enum ps_role role; /* of its plane; PS_ROLE_NONE at the top */
	const char *key;
	char value[TEXT_MAX / 2];
	const char *comment; /* or NULL */
	bool suggested; /* it is written as a comment */
};

/* There is one plane for each role. All zeroes is empty. */
struct draft {
	VEC(struct draft_port) ports; /* by role, and then by PCI address */
	VEC(struct draft_key) keys;
};

void draft_free(struct draft *draft);

/* Adds the ports, from facts with an inferred map. */
void draft_ports(struct draft *draft, const struct facts *facts);

/* Adds the subnets and the settings, from the same facts compiled against those ports. */
void draft_keys(struct draft *draft, const struct facts *facts);

/* The key lasts until the next is added. */
struct draft_key *draft_add(struct draft *draft, enum ps_role role, const char *key,
			    const char *format, ...) PRINTF(4, 5);

/* Whether it has a plane with @role; or with PS_ROLE_NONE, any spare. */
bool draft_has(const struct draft *draft, enum ps_role role);

#endif
