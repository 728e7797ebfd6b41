/* SPDX-License-Identifier: GPL-2.0-only */
/* How the kernel routes. */
#ifndef PLANESTAT_MODEL_ROUTING_H
#define PLANESTAT_MODEL_ROUTING_H

struct routing {
	int unused;
};

#endif
