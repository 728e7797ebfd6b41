/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a program first on a netdev's tc hook: by tcx where the kernel has it,
 * and otherwise as a clsact filter. Nothing of anyone else's is ever changed.
 */
#ifndef PLANESTAT_SOURCES_TC_H
#define PLANESTAT_SOURCES_TC_H

#include <planestat/maps.h>
#include "sources/netlink.h"

struct tc_program {
	int fd;
	__u32 id;
};

enum tc_outcome {
	TC_KEPT, /* it, or the program that it replaced, was already first */
	TC_ATTACHED, /* it is first now, but packets may have gone uncounted */
	TC_BEHIND, /* it runs, but after a filter that it cannot precede */
};

/* Returns an enum tc_outcome, or a negative errno. */
int tc_ensure(struct mnl_socket *route, __u32 ifindex, enum ps_direction dir,
	      const struct tc_program *program, struct error *error);

/* Removes our hooks, even from a netdev that has left for another namespace. */
void tc_remove(struct mnl_socket *route, __u32 ifindex);

#endif
