/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a program first on a netdev's tc hook: by tcx where the kernel has it,
 * and otherwise as a clsact filter. Nothing of anyone else's is ever changed.
 *
 * "First" overlooks planestat's other programs, which pass every packet on. So
 * the agent and a recording never displace each other.
 */
#ifndef PLANESTAT_SOURCES_TC_H
#define PLANESTAT_SOURCES_TC_H

#include <planestat/maps.h>
#include "sources/netlink.h"

struct tc_program {
	int fd;
	__u32 id;
};

struct tc_program tc_identify(int fd);

/* A link's header as tc sees it, and how much of that is never on the wire. */
struct tc_framing {
	__u32 header, padding;
};

struct tc_framing tc_framing(__u32 link_type);

enum tc_outcome {
	TC_KEPT, /* it, or the program that it replaced, was already first */
	TC_ATTACHED, /* it is first now, but packets may have gone uncounted */
	TC_BEHIND, /* it runs, but after a filter that it cannot precede */
};

/* Returns an enum tc_outcome, or a negative errno. */
int tc_ensure(struct netlink *route, __u32 ifindex, enum ps_direction dir,
	      const struct tc_program *program, struct error *error);

/* Removes our hooks, even from a netdev that has left for another namespace. */
void tc_remove(struct netlink *route, __u32 ifindex);

/*
 * A short stay on a netdev, by one visitor at a time. Its tcx links are not pinned, and die with
 * the process. Its filters do not: the next visitor, tc_ensure() or tc_remove() clears them.
 */
struct tc_visit {
	__u32 ifindex;
	int lock;
	int links[PS_DIRECTIONS];
};

int tc_visit_begin(struct tc_visit *visit, __u32 ifindex, struct error *error);

/* As tc_ensure(). */
int tc_visit_ensure(struct netlink *route, struct tc_visit *visit, enum ps_direction dir,
		    const struct tc_program *program, struct error *error);

/* Does nothing to a visit that has ended, or failed to begin. */
void tc_visit_end(struct netlink *route, struct tc_visit *visit);

#endif
