// SPDX-License-Identifier: GPL-2.0-only
/* An RDMA port's standard counters and its driver's statistics, with no module. */
#include <rdma/rdma_netlink.h>
#include "sources/counter_names.h"
#include "sources/files.h"
#include "sources/netlink.h"
#include "sources/probe.h"
#include "sources/rdma.h"

#define PORT "/sys/class/infiniband/%s/ports/%u"

static const char *const standard_files[PS_STANDARD_COUNTERS] = {
	[PS_RDMA_BYTES] = "port_xmit_data",	   [PS_RDMA_BYTES + 1] = "port_rcv_data",
	[PS_XMIT_WAIT] = "port_xmit_wait",	   [PS_LINK_DOWNED] = "link_downed",
	[PS_SYMBOL_ERRORS] = "symbol_error",	   [PS_RCV_ERRORS] = "port_rcv_errors",
	[PS_XMIT_DISCARDS] = "port_xmit_discards",
};

/* A file that cannot be read backs off by itself, and costs the others nothing. */
static int read_standard(struct probe *probe, unsigned int first, unsigned int end)
{
	const struct ps_port *port = &probe->target.port;
	__u64 ms = probe->reading.ms;

	for (unsigned int i = first; i < end; i++) {
		if (ms < probe->backoff[i].until_ms)
			continue;
		if (files_reread_number(&probe->files[i], &probe->reading.raw[i],
					PORT "/counters/%s", port->device, port->rdma_port,
					standard_files[i]))
			ps_back_off(&probe->backoff[i], ms, 1000);
		else
			probe->backoff[i] = (struct ps_backoff){ 0 };
	}
	return 0;
}

int probe_data(struct probe *probe)
{
	const struct ps_port *port = &probe->target.port;
	__u64 *raw = probe->reading.raw;

	/* sysfs does not give the width, but only wide counters come with this one. */
	if (!probe->files[PS_RDMA_BYTES].open)
		probe->narrow = !files_exist(PORT "/counters/unicast_xmit_packets", port->device,
					     port->rdma_port);
	probe->reading.narrow = probe->narrow;
	read_standard(probe, PS_RDMA_BYTES, PS_XMIT_WAIT);
	for (unsigned int i = PS_RDMA_BYTES; i < PS_XMIT_WAIT; i++)
		if (raw[i] != PS_UNKNOWN)
			raw[i] *= PS_DATA_WORD;
	return 0;
}

int probe_errors(struct probe *probe)
{
	return read_standard(probe, PS_XMIT_WAIT, PS_STANDARD_COUNTERS);
}

static void add_statistic(struct reading *reading, int counter, __u64 value)
{
	if (counter >= 0)
		reading->raw[counter] =
			value + (reading->raw[counter] == PS_UNKNOWN ? 0 : reading->raw[counter]);
}

static void find_statistic_files(struct probe *probe)
{
	const struct ps_port *port = &probe->target.port;
	CLEANUP(closedirp)
	DIR *dir = files_list(PORT "/hw_counters", port->device, port->rdma_port);
	const struct dirent *entry;

	while ((entry = files_next(dir))) {
		struct statistic_file found = { .counter = device_counter_named(entry->d_name) };

		copy_name(found.name.s, entry->d_name);
		if (found.counter >= 0)
			*vec_push(&probe->statistic_files) = found;
	}
}

static int read_statistic_files(struct probe *probe)
{
	const struct ps_port *port = &probe->target.port;
	__u64 value;

	if (!probe->statistic_files.n)
		find_statistic_files(probe);
	vec_for_each(each, &probe->statistic_files)
		if (!files_reread_number(&each->file, &value, PORT "/hw_counters/%s", port->device,
					 port->rdma_port, each->name.s))
			add_statistic(&probe->reading, each->counter, value);
	return 0;
}

void probe_close_files(struct probe *probe)
{
	for (int i = 0; i < PS_STANDARD_COUNTERS; i++)
		files_drop(&probe->files[i]);
	vec_for_each(each, &probe->statistic_files)
		files_drop(&each->file);
	vec_free(&probe->statistic_files);
}

struct search {
	const char *name;
	int index;
};

static void find_index(const struct nlmsghdr *message, void *context)
{
	struct search *search = context;

	if (!strcmp(netlink_string(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_NAME)),
		    search->name))
		search->index = netlink_number(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX));
}

int rdma_device_index(struct netlink *socket, const char *name)
{
	struct search search = { name, -ENODEV };
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(
		buffer, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_DUMP, 0);

	netlink_talk(socket, request, find_index, &search, NULL);
	return search.index;
}

static void read_statistics(const struct nlmsghdr *message, void *reading)
{
	const struct nlattr *table = netlink_find(message, 0, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS),
			    *entry;

	if (table)
		nla_for_each_nested(entry, table)
			add_statistic(reading,
				      device_counter_named(netlink_string(netlink_find_nested(
					      entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME))),
				      netlink_number(netlink_find_nested(
					      entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE)));
}

/* One request has the driver read them all; on mlx5, each file would have it do so again. */
int probe_device(struct probe *probe)
{
	CLEANUP(netlink_close) struct netlink *socket = NULL;
	struct nlmsghdr *request;
	NETLINK_REQUEST(buffer);
	int err;

	if (!files_are_live())
		return read_statistic_files(probe);
	socket = netlink_open(NETLINK_RDMA, 0);
	if (!socket)
		return -errno;
	if (!probe->device_index) {
		int index = rdma_device_index(socket, probe->target.port.device);

		if (index < 0)
			return index;
		probe->device_index = index + 1;
	}

	request = netlink_request(buffer, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_STAT_GET),
				  0, 0);
	nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, probe->device_index - 1);
	nla_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, probe->target.port.rdma_port);
	err = netlink_talk(socket, request, read_statistics, &probe->reading, NULL);
	if (err)
		probe->device_index = 0;
	return err;
}
