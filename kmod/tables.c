// SPDX-License-Identifier: GPL-2.0-only
/*
 * The plane tables, kept true while no agent is there to reload them: a row
 * follows its device through a rename, and takes a new device by name.
 */
#include <linux/mm.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>
#include <net/netlink.h>
#include "planestat.h"

struct ps_tables *ps_tables;

#define terminated(name) (memchr(name, 0, sizeof(name)) != NULL)

static bool tables_fit(const struct ps_tables *t)
{
	unsigned int i;

	if (t->nr_planes > PS_MAX_PLANES || t->nr_ports > PS_MAX_PORTS ||
	    t->nr_vlans > PS_MAX_VLANS || t->nr_subnets > PS_MAX_SUBNETS ||
	    t->nr_services > PS_MAX_SERVICES || t->nr_allowances > PS_MAX_ALLOWANCES)
		return false;

	/* Plane sets are not checked, so any of the names may be printed. */
	for (i = 0; i < PS_MAX_PLANES; i++)
		if (!terminated(t->planes[i].name))
			return false;
	for (i = 0; i < t->nr_ports; i++)
		if (!terminated(t->ports[i].netdev) || !terminated(t->ports[i].device))
			return false;
	return true;
}

/* A netdev may have been renamed or replaced since user space looked. */
static void bind_netdev(struct ps_port *port)
{
	struct net_device *dev = __dev_get_by_index(&init_net, port->ifindex);

	if (!dev)
		dev = __dev_get_by_name(&init_net, port->netdev);
	port->ifindex = dev ? dev->ifindex : 0;
	if (dev)
		strscpy_pad(port->netdev, dev->name, sizeof(port->netdev));
}

/* @data is a struct ps_tables, perhaps unaligned. */
int ps_tables_replace(const void *data, struct netlink_ext_ack *extack)
{
	struct ps_tables *t = kvmalloc(sizeof(*t), GFP_KERNEL);
	unsigned int i;

	if (!t)
		return -ENOMEM;
	memcpy(t, data, sizeof(*t));

	if (!tables_fit(t)) {
		NL_SET_ERR_MSG(extack, "a table or a name is longer than its limit");
		kvfree(t);
		return -EINVAL;
	}

	/* RTNL keeps the notifier from missing a change to the new rows. */
	rtnl_lock();
	for (i = 0; i < t->nr_ports; i++)
		bind_netdev(&t->ports[i]);
	spin_lock(&ps_lock);
	swap(t, ps_tables);
	ps_traffic_forget();
	ps_devices_hurry();
	spin_unlock(&ps_lock);
	rtnl_unlock();

	kvfree(t);
	ps_qps_judge();
	return 0;
}

void ps_tables_rename_device(const char *from, const char *to)
{
	unsigned int i;

	lockdep_assert_held(&ps_lock);
	for (i = 0; i < ps_tables->nr_ports; i++) {
		struct ps_port *port = &ps_tables->ports[i];

		if (!strcmp(port->device, from))
			strscpy_pad(port->device, to, sizeof(port->device));
	}
}

static void netdev_present(const struct net_device *dev)
{
	int i = ps_find_netdev(ps_tables, dev->ifindex);

	if (i >= 0) {
		strscpy_pad(ps_tables->ports[i].netdev, dev->name, PS_NETDEV_NAME);
		return;
	}
	for (i = 0; i < ps_tables->nr_ports; i++) {
		struct ps_port *port = &ps_tables->ports[i];

		if (!port->ifindex && !strcmp(port->netdev, dev->name))
			port->ifindex = dev->ifindex;
	}
}

static void netdev_gone(const struct net_device *dev)
{
	int i = ps_find_netdev(ps_tables, dev->ifindex);

	if (i >= 0)
		ps_tables->ports[i].ifindex = 0;
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	const struct net_device *dev = netdev_notifier_info_to_dev(info);

	if (event != NETDEV_REGISTER && event != NETDEV_CHANGENAME && event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;

	spin_lock(&ps_lock);
	if (event == NETDEV_UNREGISTER)
		netdev_gone(dev);
	else
		netdev_present(dev);
	spin_unlock(&ps_lock);
	return NOTIFY_OK;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_event };

int ps_tables_init(void)
{
	int err;

	ps_tables = kvzalloc(sizeof(*ps_tables), GFP_KERNEL);
	if (!ps_tables)
		return -ENOMEM;
	err = register_netdevice_notifier_net(&init_net, &netdev_notifier);
	if (err)
		kvfree(ps_tables);
	return err;
}

void ps_tables_exit(void)
{
	unregister_netdevice_notifier_net(&init_net, &netdev_notifier);
	kvfree(ps_tables);
}
