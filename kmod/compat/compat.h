/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels, as trials.c finds them. */
#ifndef PLANESTAT_COMPAT_H
#define PLANESTAT_COMPAT_H

#include <linux/netdevice.h>
#include "features.h"

/* From Linux 6.15, some drivers expect their netdev's own lock around an ethtool call. */
#ifdef HAVE_NETDEV_LOCK_OPS
#include <net/netdev_lock.h>
#else
static inline void netdev_lock_ops(struct net_device *dev)
{
}

static inline void netdev_unlock_ops(struct net_device *dev)
{
}
#endif

#endif
