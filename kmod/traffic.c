// SPDX-License-Identifier: GPL-2.0-only
/*
 * Traffic per port and plane, for debugfs.
 *
 * By itself the module has each netdev's counters, its samples and its misroute
 * counts. An agent knows more, from its packet hooks and the drivers' names, so
 * while its figures are fresh they are shown instead.
 */
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/netdevice.h>
#include <linux/slab.h>
#include "planestat.h"

static struct ps_traffic pushed[PS_MAX_PORTS + PS_MAX_PLANES];
static u64 pushed_until; /* in jiffies, or 0 */
static u64 pushed_counters[PS_MAX_PORTS][PS_LINK_COUNTERS];
static struct ps_pfc pushed_pfc[PS_MAX_PFC];
static unsigned int nr_pfc;

int ps_pause_set(const void *pfc, size_t pfc_size, const void *counters, size_t counters_size)
{
	int err = -EINVAL;

	spin_lock(&ps_lock);
	if (pfc_size <= sizeof(pushed_pfc) &&
	    counters_size == ps_tables->nr_ports * sizeof(*pushed_counters)) {
		memcpy(pushed_pfc, pfc, pfc_size);
		memcpy(pushed_counters, counters, counters_size);
		nr_pfc = pfc_size / sizeof(*pushed_pfc);
		err = 0;
	}
	spin_unlock(&ps_lock);
	return err;
}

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

static const struct ps_port_count *count_of(const struct ps_report *report, u32 row)
{
	const struct ps_port *port = &report->tables.ports[row];
	unsigned int i;

	for (i = 0; i < report->nr_counts; i++)
		if (report->counts[i].port == port->rdma_port &&
		    !strcmp(report->counts[i].device, port->device))
			return &report->counts[i];
	return NULL;
}

static bool is_fresh(u64 ms)
{
	return ms && ps_now_ms() - ms <= PS_STALE_MS;
}

/* One of the module's own samples; unknown if it is stale, or stuck at its highest value. */
static u64 sampled(const struct ps_report *report, u32 row, enum ps_counter counter)
{
	const struct ps_port_count *count = count_of(report, row);
	unsigned int i;

	if (counter >= PS_MODULE_COUNTERS)
		return PS_UNKNOWN;
	if (counter >= PS_PAUSE_FRAMES) {
		for (i = 0; i < report->nr_pauses; i++)
			if (report->pauses[i].ifindex == report->tables.ports[row].ifindex &&
			    is_fresh(report->pauses[i].sampled_ms))
				return report->pauses[i].frames[counter - PS_PAUSE_FRAMES].total;
		return PS_UNKNOWN;
	}
	if (!count || !is_fresh(counter < PS_XMIT_WAIT ? count->data_ms : count->errors_ms) ||
	    ps_is_saturated(counter, count->counters[counter].raw, count->flags & PS_COUNT_NARROW))
		return PS_UNKNOWN;
	return count->counters[counter].total;
}

static void count_alone(struct ps_report *report)
{
	const struct ps_tables *t = &report->tables;
	unsigned int i, counter;

	for (i = 0; i < t->nr_ports; i++) {
		const struct ps_port_count *count = count_of(report, i);
		struct ps_traffic *port = &report->ports[i];
		struct ps_traffic *plane = &report->planes[ps_rdma_plane(t, ps_all_served(t, i))];

		for (counter = 0; counter < PS_LINK_COUNTERS; counter++)
			report->counters[i][counter] = sampled(report, i, counter);
		port->ip = netdev_bytes(&t->ports[i]);
		if (t->ports[i].device[0])
			port->rdma = (struct ps_bytes){ report->counters[i][PS_RDMA_BYTES],
							report->counters[i][PS_RDMA_BYTES + 1] };
		if (t->ports[i].flags & PS_PORT_IPOIB)
			port->rdma = ps_without_ipoib(port->rdma, port->ip);
		port->misrouted =
			(struct ps_misrouted){ count ? count->misrouted_qps : 0, PS_UNKNOWN };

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
	report->nr_pauses = ps_pauses_read(report->pauses);
	report->from_agent = get_jiffies_64() < pushed_until;
	if (report->from_agent) {
		report->nr_pfc = nr_pfc;
		memcpy(report->pfc, pushed_pfc, nr_pfc * sizeof(*pushed_pfc));
		memcpy(report->counters, pushed_counters, t->nr_ports * sizeof(*pushed_counters));
		memcpy(report->ports, pushed, t->nr_ports * sizeof(*pushed));
		memcpy(report->planes, pushed + t->nr_ports, t->nr_planes * sizeof(*pushed));
	}
	spin_unlock(&ps_lock);

	if (!report->from_agent)
		count_alone(report);
	return report;
}
