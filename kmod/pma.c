// SPDX-License-Identifier: GPL-2.0-only
/* The standard port counters, a whole attribute at a time; sysfs makes a query for each one. */
#include <linux/slab.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>
#include "planestat.h"

/* An attribute follows this many reserved bytes, and its second byte selects the port. */
#define ATTRIBUTE_OFFSET 40

struct ps_exchange {
	struct ib_mad request, reply;
};

/* Returns the reply's attribute, which lasts while the caller holds query_lock; or NULL. */
static const void *query(struct ps_device *device, u32 port, __be16 attribute)
{
	const int answered = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	struct ps_exchange *mads = device->exchange;
	struct ib_device *ibdev = device->ibdev;
	size_t size = sizeof(mads->reply);
	u16 pkey_index = 0;
	int result;

	lockdep_assert_held(&device->query_lock);
	memset(mads, 0, sizeof(*mads));
	mads->request.mad_hdr = (struct ib_mad_hdr){
		.base_version = 1,
		.mgmt_class = IB_MGMT_CLASS_PERF_MGMT,
		.class_version = 1,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = attribute,
	};
	if (attribute != IB_PMA_CLASS_PORT_INFO)
		mads->request.data[ATTRIBUTE_OFFSET + 1] = port;

	result = ibdev->ops.process_mad(ibdev, IB_MAD_IGNORE_MKEY, port, NULL, NULL, &mads->request,
					&mads->reply, &size, &pkey_index);
	if (result < 0 || (result & answered) != answered || mads->reply.mad_hdr.status)
		return NULL;
	return mads->reply.data + ATTRIBUTE_OFFSET;
}

static int learn_width(struct ps_device *device, u32 port)
{
	const struct ib_class_port_info *info;

	if (device->ports[port].width != PS_WIDTH_UNKNOWN)
		return 0;
	info = query(device, port, IB_PMA_CLASS_PORT_INFO);
	if (!info)
		return -EIO;
	device->ports[port].width = info->capability_mask & (IB_PMA_CLASS_CAP_EXT_WIDTH |
							     IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF) ?
					    PS_WIDTH_64 :
					    PS_WIDTH_32;
	return 0;
}

static int read_group(struct ps_device *device, u32 port, enum ps_pma_group group, u64 *counters)
{
	const struct ib_pma_portcounters_ext *wide;
	const struct ib_pma_portcounters *basic;

	if (group == PS_PMA_DATA && learn_width(device, port))
		return -EIO;

	if (group == PS_PMA_DATA && device->ports[port].width == PS_WIDTH_64) {
		wide = query(device, port, IB_PMA_PORT_COUNTERS_EXT);
		if (!wide)
			return -EIO;
		counters[PS_RDMA_BYTES] = be64_to_cpu(wide->port_xmit_data) * PS_DATA_WORD;
		counters[PS_RDMA_BYTES + 1] = be64_to_cpu(wide->port_rcv_data) * PS_DATA_WORD;
		return 0;
	}

	basic = query(device, port, IB_PMA_PORT_COUNTERS);
	if (!basic)
		return -EIO;
	if (group == PS_PMA_DATA) {
		counters[PS_RDMA_BYTES] = (u64)be32_to_cpu(basic->port_xmit_data) * PS_DATA_WORD;
		counters[PS_RDMA_BYTES + 1] = (u64)be32_to_cpu(basic->port_rcv_data) * PS_DATA_WORD;
		return 0;
	}
	counters[PS_XMIT_WAIT] = be32_to_cpu(basic->port_xmit_wait);
	counters[PS_LINK_DOWNED] = basic->link_downed_counter;
	counters[PS_SYMBOL_ERRORS] = be16_to_cpu(basic->symbol_error_counter);
	counters[PS_RCV_ERRORS] = be16_to_cpu(basic->port_rcv_errors);
	counters[PS_XMIT_DISCARDS] = be16_to_cpu(basic->port_xmit_discards);
	return 0;
}

/**
 * ps_pma_read() - read one group of a port's standard counters, in one query
 * @device: which must not be removed meanwhile
 * @port: its number
 * @group: which counters
 * @counters: indexed by enum ps_counter; the other group's are left alone
 *
 * Sleeps for as long as the driver does, behind any other query to @device.
 *
 * Return: 0, -EOPNOTSUPP if the driver has no such counters, or -EIO.
 */
int ps_pma_read(struct ps_device *device, u32 port, enum ps_pma_group group, u64 *counters)
{
	int err = -ENOMEM;

	if (!device->ibdev->ops.process_mad)
		return -EOPNOTSUPP;

	mutex_lock(&device->query_lock);
	if (!device->exchange)
		device->exchange = kmalloc(sizeof(*device->exchange), GFP_KERNEL);
	if (device->exchange)
		err = read_group(device, port, group, counters);
	mutex_unlock(&device->query_lock);
	return err;
}
