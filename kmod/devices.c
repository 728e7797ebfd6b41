// SPDX-License-Identifier: GPL-2.0-only
/* The ib_client: a record for each RDMA device, with its ports' counts. */
#include <linux/slab.h>
#include <rdma/ib_verbs.h>
#include "planestat.h"

static LIST_HEAD(devices);
static struct ib_client client;

/*
 * The client data would be quicker, but ib_core still returns it for a moment
 * after device_removed() has freed it.
 */
struct ps_device *ps_device_find(const struct ib_device *ibdev)
{
	struct ps_device *device;

	lockdep_assert_held(&ps_lock);
	list_for_each_entry(device, &devices, node)
		if (device->ibdev == ibdev)
			return device;
	return NULL;
}

struct ps_device *ps_device_named(const char *name)
{
	struct ps_device *device;

	lockdep_assert_held(&ps_lock);
	list_for_each_entry(device, &devices, node)
		if (!strcmp(device->name, name))
			return device;
	return NULL;
}

void ps_devices_hurry(void)
{
	struct ps_device *device;

	lockdep_assert_held(&ps_lock);
	list_for_each_entry(device, &devices, node)
		ps_sampler_hurry(device);
}

static void count_port(const struct ps_device *device, u32 number, struct ps_port_count *count)
{
	const struct ps_rdma_port *port = &device->ports[number];

	*count = (struct ps_port_count){
		.port = number,
		.flags = (ps_port_is_sampled(device, number) ? PS_COUNT_SAMPLED : 0) |
			 (READ_ONCE(port->width) == PS_WIDTH_32 ? PS_COUNT_NARROW : 0),
		.misrouted_qps = port->misrouted_qps,
		.changes = (u32)atomic_read(&port->changes),
		.data_ms = port->sampled_ms[PS_PMA_DATA],
		.errors_ms = port->sampled_ms[PS_PMA_ERRORS],
	};
	memcpy(count->device, device->name, PS_DEVICE_NAME);
	memcpy(count->counters, port->meters, sizeof(count->counters));
}

/* Returns how many ports' counts were written. */
unsigned int ps_devices_count(struct ps_port_count *counts, unsigned int room)
{
	const struct ps_device *device;
	unsigned int n = 0, port;

	lockdep_assert_held(&ps_lock);
	list_for_each_entry(device, &devices, node)
		for (port = 1; port <= device->nr_ports && n < room; port++)
			count_port(device, port, &counts[n++]);
	return n;
}

/* Counting these lets the agent ask the firmware for a port's state only when it has changed. */
static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct ps_device *device = container_of(handler, struct ps_device, events);

	switch (event->event) {
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_GID_CHANGE:
		if (event->element.port_num <= device->nr_ports)
			atomic_inc(&device->ports[event->element.port_num].changes);
		break;
	default:
		break;
	}
}

static int device_added(struct ib_device *ibdev)
{
	struct ps_device *device;

	device = kzalloc(struct_size(device, ports, ibdev->phys_port_cnt + 1), GFP_KERNEL);
	if (!device)
		return -ENOMEM;
	device->ibdev = ibdev;
	mutex_init(&device->query_lock);
	device->nr_ports = ibdev->phys_port_cnt;
	strscpy(device->name, dev_name(&ibdev->dev), sizeof(device->name));
	ib_set_client_data(ibdev, &client, device);
	INIT_IB_EVENT_HANDLER(&device->events, ibdev, device_event);
	ib_register_event_handler(&device->events);
	ps_sampler_add(device);

	spin_lock(&ps_lock);
	list_add_tail(&device->node, &devices);
	spin_unlock(&ps_lock);
	return 0;
}

static void device_removed(struct ib_device *ibdev, void *data)
{
	struct ps_device *device = data;

	/* Once it is off the list, no queue pair can join it, and nothing can hurry its sampler. */
	spin_lock(&ps_lock);
	list_del(&device->node);
	spin_unlock(&ps_lock);

	ib_unregister_event_handler(&device->events);
	ps_sampler_remove(device);
	ps_qps_forget(device);
	ps_record_forget(device);
	kfree(device->exchange);
	kfree(device);
}

static void device_renamed(struct ib_device *ibdev, void *data)
{
	struct ps_device *device = data;
	char name[PS_DEVICE_NAME];

	strscpy_pad(name, dev_name(&ibdev->dev), sizeof(name));

	spin_lock(&ps_lock);
	ps_tables_rename_device(device->name, name);
	memcpy(device->name, name, sizeof(name));
	spin_unlock(&ps_lock);

	ps_qps_rename(device);
}

static struct ib_client client = {
	.name = "planestat",
	.add = device_added,
	.remove = device_removed,
	.rename = device_renamed,
	.no_kverbs_req = 1, /* or EFA would be hidden */
};

int ps_devices_init(void)
{
	return ib_register_client(&client);
}

void ps_devices_exit(void)
{
	ib_unregister_client(&client);
}
