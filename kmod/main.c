// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include "planestat.h"

DEFINE_SPINLOCK(ps_lock);

static int __init ps_init(void)
{
	int err;

	err = ps_tables_init();
	if (err)
		return err;
	err = ps_sampler_init();
	if (err)
		goto err_tables;
	err = ps_devices_init();
	if (err)
		goto err_sampler;
	err = ps_probes_init();
	if (err)
		goto err_devices;
	err = ps_record_init();
	if (err)
		goto err_probes;
	err = ps_netlink_init();
	if (err)
		goto err_record;
	err = ps_debugfs_init();
	if (err)
		goto err_netlink;
	return 0;

err_netlink:
	ps_events_stop();
	ps_netlink_exit();
err_record:
	/* One family may have been answering before the other failed. */
	ps_events_stop();
	ps_trace_exit();
	ps_record_exit();
err_probes:
	ps_probes_exit();
err_devices:
	ps_devices_exit();
err_sampler:
	ps_sampler_exit();
err_tables:
	ps_tables_exit();
	return err;
}

static void __exit ps_exit(void)
{
	ps_debugfs_exit();
	/* Unloading destroys no queue pair, so it must send no such event. */
	ps_events_stop();
	ps_netlink_exit();
	ps_trace_exit();
	ps_record_exit();
	ps_probes_exit();
	ps_devices_exit();
	ps_sampler_exit();
	ps_tables_exit();
}

module_init(ps_init);
module_exit(ps_exit);

MODULE_DESCRIPTION("Per-plane traffic counts and misrouted RDMA queue pairs");
MODULE_LICENSE("GPL");
MODULE_VERSION(PLANESTAT_VERSION);
