/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Netdevs. The live system is asked over netlink, since reading thousands of
 * netdevs' files contends for RTNL; a --root tree has only the files.
 */
#ifndef PLANESTAT_SOURCES_LINKS_H
#define PLANESTAT_SOURCES_LINKS_H

#include <planestat/traffic.h>
#include "model/node.h"
#include "sources/netlink.h"

/* @route is a NETLINK_ROUTE socket, or NULL under --root. */
int links_read(struct netlink *route, struct node *node, struct error *error);

/* Starts a dump of every netdev, without its statistics, which would reach its driver. */
struct nlmsghdr *links_request(void *buffer);

struct netdev_count {
	char netdev[PS_NETDEV_NAME];
	struct ps_count count[PS_DIRECTIONS];
};

typedef VEC(struct netdev_count) netdev_counts;

/* A netdev's own counters, or unknown. The first call fills @all, which needs no RTNL. */
int links_count(netdev_counts *all, const char *netdev, struct ps_count count[PS_DIRECTIONS]);

/* Opens a socket that links_changed() reads. */
struct netlink *links_watch(void);

/* Whether a link, an address or a default route has changed. */
bool links_changed(struct netlink *watch);

/* links_sysfs.c */
void links_read_files(struct node *node);
int links_count_files(const char *netdev, struct ps_count count[PS_DIRECTIONS]);

/* Fills in the bus of a device in /sys/class/@class. */
void bus_read(struct bus *bus, const char *class, const char *name);

/* Fills in the physical function of the device at /sys/@directory/@name, if it has one. */
void bus_read_physfn(struct bus *bus, const char *directory, const char *name);
bool is_pci_address(const char *name);

/* contained.c: adds the NICs of other namespaces to a node whose links have been read. */
void contained_read(struct netlink *route, struct node *node);

#endif
