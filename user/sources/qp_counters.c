// SPDX-License-Identifier: GPL-2.0-only
#include <rdma/rdma_netlink.h>
#include "sources/netlink.h"
#include "sources/qp_counters.h"
#include "sources/rdma.h"

#define FIELD(entry, name) netlink_find_nested(entry, RDMA_NLDEV_ATTR_##name)

static struct ps_bytes read_bytes(const struct nlattr *table)
{
	struct ps_bytes bytes = PS_UNKNOWN_BYTES;
	const struct nlattr *entry;

	if (!table)
		return bytes;
	nla_for_each_nested(entry, table) {
		const char *name = netlink_string(FIELD(entry, STAT_HWCOUNTER_ENTRY_NAME));
		__u64 value = netlink_number(FIELD(entry, STAT_HWCOUNTER_ENTRY_VALUE));

		if (!strcmp(name, "rdma_tx_bytes"))
			bytes.tx = value;
		else if (!strcmp(name, "rdma_rx_bytes"))
			bytes.rx = value;
	}
	return bytes;
}

static void read_sets(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *table = netlink_find(message, 0, RDMA_NLDEV_ATTR_STAT_COUNTER), *entry;
	qp_counter_list *list = context;

	if (!table)
		return;
	nla_for_each_nested(entry, table) {
		struct qp_counter set = {
			.id = netlink_number(FIELD(entry, STAT_COUNTER_ID)),
			.pid = netlink_number(FIELD(entry, RES_PID)),
			.bytes = read_bytes(FIELD(entry, STAT_HWCOUNTERS)),
		};

		if (set.bytes.tx != PS_UNKNOWN || set.bytes.rx != PS_UNKNOWN)
			*vec_push(list) = set;
	}
}

int qp_counters_read(const char *device, __u32 port, qp_counter_list *list, struct error *error)
{
	CLEANUP(netlink_close) struct netlink *socket = netlink_open(NETLINK_RDMA, 0);
	struct nlmsghdr *request;
	NETLINK_REQUEST(buffer);
	struct error cause;
	int index, err;

	if (!socket)
		return fail_errno(error, -errno, "cannot open RDMA netlink");
	index = rdma_device_index(socket, device);
	if (index < 0)
		return fail_errno(error, index, "cannot find %s", device);

	request = netlink_request(buffer, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_STAT_GET),
				  NLM_F_DUMP, 0);
	nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index);
	nla_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	nla_put_u32(request, RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
	err = netlink_talk(socket, request, read_sets, list, &cause);
	if (err)
		return fail(error, err, "cannot read the queue-pair counters of %s:%u: %s", device,
			    port, cause.text);
	return 0;
}
