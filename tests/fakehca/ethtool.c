// SPDX-License-Identifier: GPL-2.0-only
/*
 * ethtool's and DCB's view of a port. Real drivers rely on their callers for RTNL, so a caller
 * that comes without it gets a warning, which stops the lab.
 */
#include <linux/rtnetlink.h>
#include <net/dcbnl.h>
#include "fakehca.h"

#define QUEUES 16

static void get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	const struct fh_hca *hca = fh_netdev_port(netdev)->hca;

	scnprintf(info->driver, sizeof(info->driver), "%s%s", hca->ethernet->name,
		  hca->ib ? "[ib_ipoib]" : "");
	strscpy(info->bus_info, dev_name(hca->function), sizeof(info->bus_info));
}

static int get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *link)
{
	bool up = netif_carrier_ok(netdev);

	link->base.speed = up ? READ_ONCE(fh_netdev_port(netdev)->gbps) * 1000 : SPEED_UNKNOWN;
	link->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	link->base.port = PORT_FIBRE;
#ifdef HAVE_STAT_DESCS
	link->lanes = 4;
#endif
	return 0;
}

/* A bit for each time that a group is listed. */
static unsigned long instances(const struct fh_port *port, enum fh_repeat repeat)
{
	switch (repeat) {
	case FH_EACH_QUEUE:
		return GENMASK(QUEUES - 1, 0);
	case FH_EACH_PRIO:
		return GENMASK(FH_PRIOS - 1, 0);
	case FH_EACH_PFC_PRIO:
		return port->pfc;
	case FH_IF_GLOBAL_PAUSE:
		return port->global_pause;
	default:
		return 1;
	}
}

static u64 last_value(const struct fh_port *port, enum fh_counter counter, unsigned int prio)
{
	return port->last_ethtool[counter >= FH_PRIO_PAUSE_TX ? counter + prio : counter];
}

/* Returns how many statistics there are now, and fills whichever arrays are given. */
static int list_stats(const struct fh_port *port, u8 *names, u64 *values)
{
	const struct fh_eth_group *group;
	const struct fh_eth_stat *stat;
	unsigned int n;
	int count = 0;

	ASSERT_RTNL();
	for (group = port->hca->ethernet->groups; group->stats; group++) {
		unsigned long listed = instances(port, group->repeat);

		for (n = 0; listed >> n; n++) {
			for (stat = group->stats; listed & BIT(n) && stat->name; stat++, count++) {
				if (names)
					ethtool_sprintf(&names, stat->name, n);
				if (values)
					values[count] = last_value(port, stat->counter, n) +
							last_value(port, stat->plus, n);
			}
		}
	}
	return count;
}

/* get_ethtool_stats cannot return an error, so a failure shows here. */
static int get_sset_count(struct net_device *netdev, int set)
{
	struct fh_port *port = fh_netdev_port(netdev);

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	if (READ_ONCE(port->faults[FH_ETHTOOL]) == FH_FAIL) {
		fh_count_query(port->hca, FH_ETHTOOL);
		return -EIO;
	}
	return list_stats(port, NULL, NULL);
}

static void get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	if (set == ETH_SS_STATS)
		list_stats(fh_netdev_port(netdev), names, NULL);
}

/* Like mlx5, repeats the last values if the firmware does not answer. */
static void get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	struct fh_port *port = fh_netdev_port(netdev);
	int counter;

	if (!fh_query(port, FH_ETHTOOL))
		for (counter = 0; counter < FH_COUNTERS; counter++)
			port->last_ethtool[counter] = fh_read(port, counter);
	list_stats(port, NULL, values);
}

static void get_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause)
{
	ASSERT_RTNL();
	pause->rx_pause = fh_netdev_port(netdev)->global_pause;
	pause->tx_pause = pause->rx_pause;
}

/* A failure leaves what the caller put there. */
static void get_pause_stats(struct net_device *netdev, struct ethtool_pause_stats *stats)
{
	struct fh_port *port = fh_netdev_port(netdev);

	ASSERT_RTNL();
	if (fh_query(port, FH_PAUSE))
		return;
	stats->tx_pause_frames = fh_read(port, FH_PAUSE_TX);
	stats->rx_pause_frames = fh_read(port, FH_PAUSE_RX);
}

static u64 pfc_frames(struct fh_port *port, enum fh_counter counter)
{
	return port->hca->ethernet->stale_pfc ? port->last_ethtool[counter] :
						fh_read(port, counter);
}

static int ieee_getpfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct fh_port *port = fh_netdev_port(netdev);
	int err, prio;

	ASSERT_RTNL();
	err = fh_query(port, FH_PFC);
	if (err)
		return err;
	pfc->pfc_cap = FH_PRIOS;
	pfc->pfc_en = port->pfc;
	for (prio = 0; prio < FH_PRIOS; prio++) {
		pfc->requests[prio] = pfc_frames(port, FH_PRIO_PAUSE_TX + prio);
		pfc->indications[prio] = pfc_frames(port, FH_PRIO_PAUSE_RX + prio);
	}
	return 0;
}

static u8 getdcbx(struct net_device *netdev)
{
	return DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE;
}

static const struct dcbnl_rtnl_ops dcb_ops = { .ieee_getpfc = ieee_getpfc, .getdcbx = getdcbx };

/* Each port has its own table, since callers tell what a driver lacks by a NULL in it. */
void fh_ethtool_attach(struct fh_port *port, struct net_device *netdev)
{
	const struct fh_eth_driver *driver = port->hca->ethernet;
	struct ethtool_ops *ops = &port->ethtool_ops;

	netdev->ethtool_ops = ops;
	ops->get_drvinfo = get_drvinfo;
	ops->get_link = ethtool_op_get_link;
	ops->get_link_ksettings = get_link_ksettings;
#ifdef HAVE_STAT_DESCS
	ops->cap_link_lanes_supported = true;
#endif
	if (port->hca->ib)
		return;

	netdev->dcbnl_ops = &dcb_ops;
	fh_cable_attach(ops);
	ops->get_pauseparam = get_pauseparam;
	if (driver->pause_stats)
		ops->get_pause_stats = get_pause_stats;
	if (driver->groups) {
		ops->get_sset_count = get_sset_count;
		ops->get_strings = get_strings;
		ops->get_ethtool_stats = get_ethtool_stats;
	}
}
