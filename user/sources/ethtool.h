/* SPDX-License-Identifier: GPL-2.0-only */
/* The three ways to ask a NIC's driver. Each takes RTNL, and may hang. */
#ifndef PLANESTAT_SOURCES_ETHTOOL_H
#define PLANESTAT_SOURCES_ETHTOOL_H

#include "sources/netlink.h"

/* @fd is any socket, and @command a struct that begins with an ETHTOOL_G* number. */
int ethtool_ioctl(int fd, const char *netdev, void *command);

/* Starts an ETHTOOL_MSG_* request in @buffer. Returns NULL if the kernel takes none. */
struct nlmsghdr *ethtool_request(struct netlink *generic, void *buffer, __u8 command, __u32 ifindex,
				 __u32 flags);

/* Passes @netdev's IEEE settings to @handler, which finds each with dcb_find(). */
int dcb_read(const char *netdev, netlink_handler *handler, void *context);
const struct nlattr *dcb_find(const struct nlmsghdr *message, __u16 type);

#endif
