// SPDX-License-Identifier: GPL-2.0-only
/*
 * An InfiniBand port's neighbour, by directed-route Gets that go one hop and need no subnet
 * manager. libibmad's own queries print their failures, so these go through libibumad.
 */
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include "sources/files.h"
#include "sources/inventory_parts.h"

/* A switch answers in well under a millisecond, unless it wants a management key. */
#define TIMEOUT_MS 200
#define PERMISSIVE_LID 0xffff

struct channel {
	int fd, agent;
	unsigned int port, queries;
};

static int get(struct channel *channel, int hops, unsigned int attribute, unsigned int modifier,
	       __u8 data[IB_SMP_DATA_SIZE])
{
	CLEANUP(freep) void *umad = must(calloc(1, umad_size() + IB_MAD_SIZE));
	ib_portid_t to = { .drpath = {
				   hops, { 0, channel->port }, PERMISSIVE_LID, PERMISSIVE_LID } };
	ib_rpc_t rpc = { .mgtclass = IB_SMI_DIRECT_CLASS,
			 .method = IB_MAD_METHOD_GET,
			 .attr = { attribute, modifier },
			 .dataoffs = IB_SMP_DATA_OFFS,
			 .datasz = IB_SMP_DATA_SIZE,
			 .trid = ++channel->queries };
	int length = mad_build_pkt(umad, &rpc, &to, NULL, NULL);

	if (length < 0 || umad_send(channel->fd, channel->agent, umad, length, TIMEOUT_MS, 0) < 0)
		return -EIO;
	length = IB_MAD_SIZE;
	if (umad_recv(channel->fd, umad, &length, 2 * TIMEOUT_MS) < 0 || umad_status(umad) ||
	    mad_get_field(umad_get_mad(umad), 0, IB_DRSMP_STATUS_F))
		return -ETIMEDOUT;
	memcpy(data, (__u8 *)umad_get_mad(umad) + IB_SMP_DATA_OFFS, IB_SMP_DATA_SIZE);
	return 0;
}

static void ask(struct channel *channel, struct neighbour *neighbour, __u64 *mtu)
{
	__u8 data[IB_SMP_DATA_SIZE];

	/* sysfs does not have the MTU that the subnet manager chose. */
	if (!get(channel, 0, IB_ATTR_PORT_INFO, channel->port, data)) {
		unsigned int code = mad_get_field(data, 0, IB_PORT_NEIGHBOR_MTU_F);

		*mtu = code >= 1 && code <= 5 ? 128U << code : PS_UNKNOWN;
	}
	if (get(channel, 1, IB_ATTR_NODE_INFO, 0, data)) {
		copy_name(neighbour->unread,
			  "the switch does not answer; it may want a management key");
		return;
	}
	copy_name(neighbour->source, "smp");
	guid_format(neighbour->id, mad_get_field64(data, 0, IB_NODE_GUID_F));
	append(neighbour->port, "%u", mad_get_field(data, 0, IB_NODE_LOCAL_PORT_F));
	if (!get(channel, 1, IB_ATTR_NODE_DESC, 0, data))
		append(neighbour->name, "%.*s", IB_SMP_DATA_SIZE, data);
	text_printable(neighbour->name);
}

void smp_read(struct neighbour *neighbour, __u64 *mtu, const struct ps_port *names)
{
	struct channel channel = { .port = names->rdma_port };
	__u64 version;

	if (files_read_number(&version, "/sys/class/infiniband_mad/abi_version")) {
		copy_name(neighbour->unread, "ib_umad is not loaded");
		return;
	}
	channel.fd = umad_open_port(names->device, (int)channel.port);
	channel.agent = channel.fd < 0 ? -1 :
					 umad_register(channel.fd, IB_SMI_DIRECT_CLASS, 1, 0, NULL);
	if (channel.agent >= 0)
		ask(&channel, neighbour, mtu);
	else
		copy_name(neighbour->unread, geteuid() ? "asking the switch needs root" :
							 "the port cannot send management packets");
	if (channel.fd >= 0)
		umad_close_port(channel.fd);
}
