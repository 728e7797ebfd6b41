// SPDX-License-Identifier: GPL-2.0-only
/*
 * Traffic per port and plane, for debugfs.
 *
 * By itself the module reads each netdev's counters and its own misroute
 * counts. An agent knows more, from its packet hooks and the RDMA counters, so
 * while its figures are fresh they are shown instead.
 */
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/netdevice.h>
#include <linux/slab.h>
#include "planestat.h"

static struct ps_traffic pushed[PS_MAX_PORTS + PS_MAX_PLANES];
static u64 pushed_until; /* in jiffies, or 0 */

int ps_traffic_set(const void *data, size_t size)
{
	int err = 0;

	spin_lock(&ps_lock);
	if (size == sizeof(*pushed) * (ps_tables->nr_ports + ps_tables->nr_planes)) {
		memcpy(pushed, data, size);
		pushed_until = get_jiffies_64() + msecs_to_jiffies(PS_TRAFFIC_LIFE_MS);
	} else {
		err = -EINVAL;
	}
	spin_unlock(&ps_lock);
	return err;
}

void ps_traffic_forget(void)
{
	lockdep_assert_held(&ps_lock);
	pushed_until = 0;
}

static struct ps_bytes netdev_bytes(const struct ps_port *port)
{
	struct ps_bytes bytes = PS_UNKNOWN_BYTES;
	struct rtnl_link_stats64 stats;
	struct net_device *dev;

	if (!port->netdev[0])
		return (struct ps_bytes){ 0 };

	/* As /proc/net/dev reads them: no RTNL, and no sleeping in a driver. */
	rcu_read_lock();
	dev = dev_get_by_index_rcu(&init_net, port->ifindex);
	if (dev) {
		dev_get_stats(dev, &stats);
		bytes = (struct ps_bytes){ stats.tx_bytes, stats.rx_bytes };
	}
	rcu_read_unlock();
	return bytes;
}

static void count_alone(struct ps_report *report)
{
	const struct ps_tables *t = &report->tables;
	unsigned int i;

	for (i = 0; i < report->nr_counts; i++) {
		const struct ps_port_count *count = &report->counts[i];
		int row = ps_find_device(t, count->device, count->port);

		if (row >= 0)
			report->ports[row].misrouted.flows = count->misrouted_qps;
	}

	for (i = 0; i < t->nr_ports; i++) {
		struct ps_traffic *port = &report->ports[i];
		struct ps_traffic *plane = &report->planes[ps_rdma_plane(t, ps_all_served(t, i))];

		port->ip = netdev_bytes(&t->ports[i]);
		if (t->ports[i].device[0])
			port->rdma = PS_UNKNOWN_BYTES;
		port->misrouted.bytes = PS_UNKNOWN;

		ps_spread_ip(t, i, port->ip, report->planes);
		ps_add_bytes(&plane->rdma, port->rdma);
		ps_add_misrouted(&plane->misrouted, port->misrouted);
	}
	for (i = 0; i < t->nr_planes; i++)
		report->planes[i].misrouted.bytes = PS_UNKNOWN;
	ps_blank_absent(t, report->planes);
}

/* The caller frees the report with kvfree(). */
struct ps_report *ps_report_new(void)
{
	struct ps_report *report = kvzalloc(sizeof(*report), GFP_KERNEL);
	const struct ps_tables *t;

	if (!report)
		return NULL;

	spin_lock(&ps_lock);
	t = ps_tables;
	report->tables = *t;
	report->nr_counts = ps_devices_count(report->counts, PS_MAX_PORTS);
	report->from_agent = get_jiffies_64() < pushed_until;
	if (report->from_agent) {
		memcpy(report->ports, pushed, t->nr_ports * sizeof(*pushed));
		memcpy(report->planes, pushed + t->nr_ports, t->nr_planes * sizeof(*pushed));
	}
	spin_unlock(&ps_lock);

	if (!report->from_agent)
		count_alone(report);
	return report;
}
