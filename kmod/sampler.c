// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples the ports in the tables: the standard RDMA counters in two queries,
 * and link-level pause in one. A query can hang for a minute, so each device
 * has a worker of its own, and everything else reads the last values.
 */
#include <linux/ethtool.h>
#include <linux/moduleparam.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <linux/timekeeping.h>
#include <rdma/ib_verbs.h>
#include "compat/compat.h"
#include "planestat.h"

#define SHORTEST_PERIOD_MS 100
#define LONGEST_PERIOD_MS 2000 /* within what a reader takes for fresh */

static unsigned int sample_ms = 1000;
module_param(sample_ms, uint, 0444);
MODULE_PARM_DESC(sample_ms, "Time between samples of a port, from 100 to 2000 ms");

static void sample_pause(struct work_struct *work);

static DECLARE_DELAYED_WORK(pause_work, sample_pause);
static struct workqueue_struct *workers;

/* Under ps_lock. An entry belongs to the row with its ifindex. */
static struct ps_pause pauses[PS_MAX_PORTS];

u64 ps_now_ms(void)
{
	return ktime_to_ms(ktime_get());
}

/* A port that the tables lack may be one that manages an NVSwitch. */
bool ps_port_is_sampled(const struct ps_device *device, u32 port)
{
	int row = ps_find_device(ps_tables, device->name, port);

	lockdep_assert_held(&ps_lock);
	return device->ibdev->ops.process_mad && row >= 0 &&
	       !(ps_tables->ports[row].flags & PS_PORT_INTERNAL);
}

static void sample_group(struct ps_device *device, u32 number, enum ps_pma_group group)
{
	unsigned int first = group == PS_PMA_DATA ? PS_RDMA_BYTES : PS_XMIT_WAIT;
	unsigned int end = group == PS_PMA_DATA ? PS_XMIT_WAIT : PS_STANDARD_COUNTERS;
	struct ps_rdma_port *port = &device->ports[number];
	struct ps_backoff *backoff = &port->backoff[group];
	u64 counters[PS_STANDARD_COUNTERS];
	unsigned int i;

	if (ps_now_ms() < backoff->until_ms)
		return;
	if (ps_pma_read(device, number, group, counters)) {
		ps_back_off(backoff, ps_now_ms(), sample_ms);
		return;
	}
	*backoff = (struct ps_backoff){ 0 };

	spin_lock(&ps_lock);
	for (i = first; i < end; i++)
		ps_meter_count(&port->meters[i], i, counters[i], port->width == PS_WIDTH_32);
	port->sampled_ms[group] = ps_now_ms();
	spin_unlock(&ps_lock);
}

static void sample_device(struct work_struct *work)
{
	struct ps_device *device = container_of(to_delayed_work(work), struct ps_device, sampler);
	u32 port;

	for (port = 1; port <= device->nr_ports; port++) {
		bool wanted;

		spin_lock(&ps_lock);
		wanted = ps_port_is_sampled(device, port);
		spin_unlock(&ps_lock);
		if (wanted) {
			sample_group(device, port, PS_PMA_DATA);
			sample_group(device, port, PS_PMA_ERRORS);
		}
	}
	queue_delayed_work(workers, &device->sampler, msecs_to_jiffies(sample_ms));
}

void ps_sampler_add(struct ps_device *device)
{
	INIT_DELAYED_WORK(&device->sampler, sample_device);
	if (device->ibdev->ops.process_mad)
		queue_delayed_work(workers, &device->sampler, 0);
}

/* For a listed device whose ports have just entered the tables. */
void ps_sampler_hurry(struct ps_device *device)
{
	u32 port;

	lockdep_assert_held(&ps_lock);
	for (port = 1; port <= device->nr_ports; port++)
		if (!device->ports[port].sampled_ms[PS_PMA_DATA] &&
		    ps_port_is_sampled(device, port))
			mod_delayed_work(workers, &device->sampler, 0);
}

void ps_sampler_remove(struct ps_device *device)
{
	cancel_delayed_work_sync(&device->sampler);
}

static bool has_pause_stats(const struct net_device *dev)
{
	return dev && dev->ethtool_ops && dev->ethtool_ops->get_pause_stats;
}

/* Calls the driver as ethtool does. Counts that it does not set stay unknown. */
static void read_pause(u32 ifindex, struct ethtool_pause_stats *stats)
{
	struct net_device *dev;
	bool wanted;

	rcu_read_lock();
	wanted = has_pause_stats(dev_get_by_index_rcu(&init_net, ifindex));
	rcu_read_unlock();

	/* A sample is not worth making anyone queue for RTNL behind it. */
	if (!wanted || !rtnl_trylock())
		return;
	dev = __dev_get_by_index(&init_net, ifindex);
	if (has_pause_stats(dev) && netif_running(dev) && netif_device_present(dev)) {
		const struct ethtool_ops *ops = dev->ethtool_ops;

		netdev_lock_ops(dev);
		if (!ops->begin || !ops->begin(dev)) {
			ops->get_pause_stats(dev, stats);
			if (ops->complete)
				ops->complete(dev);
		}
		netdev_unlock_ops(dev);
	}
	rtnl_unlock();
}

static struct ps_pause *pause_entry(u32 ifindex)
{
	struct ps_pause *spare = NULL;
	unsigned int i;

	for (i = 0; i < PS_MAX_PORTS; i++) {
		if (pauses[i].ifindex == ifindex)
			return &pauses[i];
		if (!spare &&
		    (!pauses[i].ifindex || ps_find_netdev(ps_tables, pauses[i].ifindex) < 0))
			spare = &pauses[i];
	}
	if (spare)
		*spare = (struct ps_pause){ .ifindex = ifindex };
	return spare;
}

static void sample_pause(struct work_struct *work)
{
	unsigned int row;

	for (row = 0; row < PS_MAX_PORTS; row++) {
		struct ethtool_pause_stats stats = { .tx_pause_frames = ETHTOOL_STAT_NOT_SET,
						     .rx_pause_frames = ETHTOOL_STAT_NOT_SET };
		struct ps_pause *pause;
		u32 ifindex;
		bool done;

		spin_lock(&ps_lock);
		done = row >= ps_tables->nr_ports;
		ifindex = ps_tables->ports[row].ifindex;
		spin_unlock(&ps_lock);
		if (done)
			break;

		read_pause(ifindex, &stats);
		if (stats.tx_pause_frames == ETHTOOL_STAT_NOT_SET ||
		    stats.rx_pause_frames == ETHTOOL_STAT_NOT_SET)
			continue;

		spin_lock(&ps_lock);
		pause = pause_entry(ifindex);
		if (pause) {
			ps_meter_count(&pause->frames[0], PS_PAUSE_FRAMES, stats.tx_pause_frames,
				       false);
			ps_meter_count(&pause->frames[1], PS_PAUSE_FRAMES, stats.rx_pause_frames,
				       false);
			pause->sampled_ms = ps_now_ms();
		}
		spin_unlock(&ps_lock);
	}
	queue_delayed_work(workers, &pause_work, msecs_to_jiffies(sample_ms));
}

/* Copies out up to PS_MAX_PORTS, and returns how many. */
unsigned int ps_pauses_read(struct ps_pause *out)
{
	unsigned int i, n = 0;

	lockdep_assert_held(&ps_lock);
	for (i = 0; i < PS_MAX_PORTS; i++)
		if (pauses[i].ifindex)
			out[n++] = pauses[i];
	return n;
}

int ps_sampler_init(void)
{
	if (sample_ms < SHORTEST_PERIOD_MS || sample_ms > LONGEST_PERIOD_MS)
		return -EINVAL;
	workers = alloc_workqueue("planestat", WQ_UNBOUND | WQ_SYSFS, 0);
	if (!workers)
		return -ENOMEM;
	queue_delayed_work(workers, &pause_work, 0);
	return 0;
}

void ps_sampler_exit(void)
{
	cancel_delayed_work_sync(&pause_work);
	destroy_workqueue(workers);
}
