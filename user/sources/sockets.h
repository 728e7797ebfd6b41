/* SPDX-License-Identifier: GPL-2.0-only */
/* The connections that are open now, in every network namespace. For a thread that can wait. */
#ifndef PLANESTAT_SOURCES_SOCKETS_H
#define PLANESTAT_SOURCES_SOCKETS_H

#include "sources/descriptors.h"

struct found_socket {
	struct ps_tuple tuple; /* as the ports see it, after any NAT; a key of the owners map */
	__u32 pid; /* 0 for the kernel's own */
	bool accepted;
};

typedef VEC(struct found_socket) socket_list;

/* Adds those of a full @scan's sockets. */
void sockets_find(struct scan *scan, socket_list *found);

/* conntrack.c: turns a socket's own TCP tuple into the one on the wire, where NAT makes them differ. */
struct netlink;
void conntrack_translate(struct netlink *netfilter, struct ps_tuple *tuple);

#endif
