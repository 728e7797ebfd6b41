// SPDX-License-Identifier: GPL-2.0-only
#include "lib/text.h"
#include "sources/files.h"
#include "sources/links.h"
#include "sources/rdma.h"

#define DEVICES "/sys/class/infiniband"
#define PORT DEVICES "/%s/ports/%u"
#define STATE_ACTIVE 4

/* Where drivers keep their byte counts; the first that a port has is used. */
static const struct {
	const char *tx, *rx;
	unsigned int unit;
} byte_counters[] = {
	{ "counters/port_xmit_data", "counters/port_rcv_data", 4 }, /* at any link width */
	{ "hw_counters/tx_bytes", "hw_counters/rx_bytes", 1 },
};

static __u32 find_netdev(const struct node *node, const struct rdma_port *port, const char *parent)
{
	char name[PS_NETDEV_NAME + 1];
	const struct link *link;

	/* The first RoCE GID is the netdev's own; InfiniBand's have none. */
	files_read(name, sizeof(name), PORT "/gid_attrs/ndevs/0", port->device, port->number);
	link = node_link_named(node, *parent ? parent : name);
	if (link)
		return link->ifindex;

	vec_for_each(sibling, &node->links)
		if (port->bus.pci[0] && !strcmp(sibling->bus.pci, port->bus.pci) &&
		    sibling->kind == LINK_PLAIN && sibling->dev_port + 1 == port->number)
			return sibling->ifindex;
	return 0;
}

static void read_device(struct node *node, const char *device)
{
	CLEANUP(closedirp) DIR *dir = files_list(DEVICES "/%s/ports", device);
	char parent[PS_NETDEV_NAME + 1];
	const struct dirent *entry;
	__u64 number, value;

	/* Only a software device has this file. */
	files_read(parent, sizeof(parent), DEVICES "/%s/parent", device);

	while ((entry = files_next(dir))) {
		struct rdma_port *port;

		if (text_parse_number(entry->d_name, &number))
			continue;
		port = vec_push(&node->rdma_ports);
		copy_name(port->device, device);
		port->number = number;
		port->soft = *parent;
		if (!port->soft)
			bus_read(&port->bus, "infiniband", device);
		port->ifindex = find_netdev(node, port, parent);
		port->active = !files_read_number(&value, PORT "/state", device, port->number) &&
			       value == STATE_ACTIVE;
		/* A port that is down reports a placeholder. */
		if (port->active && !files_read_number(&value, PORT "/rate", device, port->number))
			port->gbps = value;
	}
}

static int by_name(const void *a, const void *b)
{
	const struct rdma_port *x = a, *y = b;

	return strverscmp(x->device, y->device) ?: COMPARE(x->number, y->number);
}

void rdma_read_ports(struct node *node)
{
	CLEANUP(closedirp) DIR *dir = files_list(DEVICES);
	const struct dirent *entry;

	while ((entry = files_next(dir)))
		read_device(node, entry->d_name);
	vec_sort(&node->rdma_ports, by_name);
}

__u64 rdma_fingerprint(void)
{
	CLEANUP(closedirp) DIR *dir = files_list(DEVICES);
	const struct dirent *entry;
	__u64 sum = 0;

	/* The inode tells a device from an earlier one of the same name. */
	while ((entry = files_next(dir))) {
		__u64 hash = entry->d_ino;

		for (const char *c = entry->d_name; *c; c++)
			hash = hash * 131 + (unsigned char)*c;
		sum += hash;
	}
	return sum;
}

int rdma_read_bytes(const char *device, __u32 port, struct ps_bytes *bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(byte_counters); i++) {
		__u64 tx, rx;
		int err = files_read_number(&tx, PORT "/%s", device, port, byte_counters[i].tx) ?:
				  files_read_number(&rx, PORT "/%s", device, port,
						    byte_counters[i].rx);

		if (!err)
			*bytes = (struct ps_bytes){ tx * byte_counters[i].unit,
						    rx * byte_counters[i].unit };
		if (err != -ENOENT)
			return err;
	}
	return -ENOENT;
}
