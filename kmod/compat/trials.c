// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each part compiles only on a kernel that has what it names. Distributions and vendor OFED
 * backport freely, so a version number says nothing.
 */
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#ifdef TRY_NETDEV_LOCK_OPS
#include <net/netdev_lock.h>
static void trial(struct net_device *dev)
{
	netdev_lock_ops(dev);
}
#endif
