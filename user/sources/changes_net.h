/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Posts an event for each change to the ports' netdevs, their bonds and VLANs, and the addresses,
 * routes and rules that concern them. It has a thread, since catching up needs RTNL.
 */
#ifndef PLANESTAT_SOURCES_CHANGES_NET_H
#define PLANESTAT_SOURCES_CHANGES_NET_H

#include "model/model.h"

struct net_watch;

struct net_watch *net_watch_start(const struct ps_tables *tables, struct error *error);
void net_watch_stop(struct net_watch *watch);

/* Follows the model's ports. */
void net_watch_set_ports(struct net_watch *watch, const struct ps_tables *tables);

/* A number that moves with each change to @netdev, to what is on top of it, or to an address. */
__u64 net_watch_changes(struct net_watch *watch, const char *netdev);

#endif
