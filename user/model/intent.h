/* SPDX-License-Identifier: GPL-2.0-only */
/* What the map says that a plane should be like, beyond its ports and subnets. */
#ifndef PLANESTAT_MODEL_INTENT_H
#define PLANESTAT_MODEL_INTENT_H

#include <planestat/traffic.h>
#include "lib/base.h"

/* Each number is PS_UNKNOWN where the map is silent. */
struct intent {
	__u64 mtu;
	__u64 pkey; /* InfiniBand's partition key, without the membership bit */
	bool routed; /* its RoCE peers are beyond a router, so a GID must be routable */
	bool rails_apart; /* cross_rail: forbid */
	bool shared_subnet; /* its ports share a prefix, and their users bind to a netdev */
};

#define NO_INTENT ((struct intent){ .mtu = PS_UNKNOWN, .pkey = PS_UNKNOWN })

#endif
