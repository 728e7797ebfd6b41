// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>
#include "lib/text.h"
#include "sources/files.h"
#include "sources/links.h"
#include "sources/rdma.h"

#define DEVICES "/sys/class/infiniband"
#define PORT DEVICES "/%s/ports/%u"
#define STATE_ACTIVE 4

#define VPD_BYTES 1024
#define NVSWITCH_GBPS 100 /* of its management ports */

/* Reading VPD is slow, and its answer never changes. Only the survey's thread asks. */
static bool manages_nvswitch(const struct rdma_port *port)
{
	static struct {
		ino_t inode;
		char pci[PCI_NAME];
		bool answer;
	} known[PS_MAX_PORTS];
	CLEANUP(fclosep) FILE *file = files_open(DEVICES "/%s/device/vpd", port->device);
	char vpd[VPD_BYTES];
	struct stat info;
	size_t at = 0;

	if (!file || fstat(fileno(file), &info))
		return false;
	while (at < ARRAY_SIZE(known) - 1 && known[at].pci[0] &&
	       strcmp(known[at].pci, port->bus.pci))
		at++;
	if (known[at].inode != info.st_ino) {
		copy_name(known[at].pci, port->bus.pci);
		known[at].inode = info.st_ino;
		setvbuf(file, NULL, _IONBF, 0);
		known[at].answer = memmem(vpd, fread(vpd, 1, sizeof(vpd), file), "SW_MNG", 6);
	}
	return known[at].answer;
}

static bool is_vpd_forbidden(const struct rdma_port *port)
{
	CLEANUP(fclosep) FILE *file = files_open(DEVICES "/%s/device/vpd", port->device);

	return !file && errno == EACCES;
}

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

/* As libibumad has it, a port with a LID that names no link layer is InfiniBand. */
void rdma_read_link_layer(char *layer, size_t size, const char *device, __u32 port)
{
	__u64 lid;

	if (files_read(layer, size, PORT "/link_layer", device, port) == -ENOENT &&
	    !files_read_number(&lid, PORT "/lid", device, port))
		copy_string(layer, "InfiniBand", size);
}

static void read_device(struct node *node, const char *device)
{
	CLEANUP(closedirp) DIR *dir = files_list(DEVICES "/%s/ports", device);
	char parent[PS_NETDEV_NAME + 1], layer[16];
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
		port->standard = files_exist(PORT "/counters", device, port->number);
		rdma_read_link_layer(layer, sizeof(layer), device, port->number);
		port->infiniband = !strcmp(layer, "InfiniBand");
		port->ethernet = !strcmp(layer, "Ethernet");
		port->internal = port->infiniband && manages_nvswitch(port);
		port->active = !files_read_number(&value, PORT "/state", device, port->number) &&
			       value == STATE_ACTIVE;
		/* A port that is down reports a placeholder. */
		if (port->active && !files_read_number(&value, PORT "/rate", device, port->number))
			port->gbps = value;
		port->may_be_internal = port->infiniband && port->gbps <= NVSWITCH_GBPS &&
					is_vpd_forbidden(port);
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

bool rdma_is_exclusive(void)
{
	char shared[4];

	files_read(shared, sizeof(shared), "/sys/module/ib_core/parameters/netns_mode");
	return *shared == 'N';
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
