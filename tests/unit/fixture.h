/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds nodes and maps in memory, and compiles the one against the other. */
#ifndef PLANESTAT_TESTS_UNIT_FIXTURE_H
#define PLANESTAT_TESTS_UNIT_FIXTURE_H

#include <kselftest_harness.h>
#undef ARRAY_SIZE
#include "lib/addr.h"
#include "model/model.h"
#include "sources/mapfile.h"

static inline union ps_addr address(const char *text)
{
	unsigned int length;
	union ps_addr addr;

	if (addr_parse_prefix(text, &addr, &length))
		abort();
	return addr;
}

/* A NIC if it has a PCI address. The pointer lasts until the next link is added. */
static inline struct link *add_link(struct node *node, const char *name, enum link_kind kind,
				    const char *pci)
{
	struct link *link = vec_push(&node->links);

	copy_name(link->name, name);
	link->ifindex = node->links.n;
	link->kind = kind;
	link->up = true;
	link->bus.present = pci;
	copy_name(link->bus.pci, pci ?: "");
	return link;
}

static inline __u32 index_of(const struct node *node, const char *netdev)
{
	return node_link_named(node, netdev)->ifindex;
}

static inline struct rdma_port *add_rdma(struct node *node, const char *device, const char *netdev)
{
	struct rdma_port *port = vec_push(&node->rdma_ports);

	copy_name(port->device, device);
	port->number = 1;
	port->active = true;
	port->gbps = 400;
	if (netdev) {
		port->ifindex = index_of(node, netdev);
		port->bus = node_link_named(node, netdev)->bus;
	}
	return port;
}

static inline void add_address(struct node *node, const char *netdev, const char *prefix)
{
	struct address *added = vec_push(&node->addresses);

	addr_parse_prefix(prefix, &added->addr, &added->length);
	added->ifindex = index_of(node, netdev);
}

/* With no @yaml, the map is inferred. */
static inline struct model *compile(const struct node *node, const char *yaml)
{
	CLEANUP(fclosep) FILE *file = tmpfile();
	CLEANUP(map_free) struct map map;
	struct model *model = model_new();
	struct word path = { "" };
	struct error error;

	map_init(&map);
	if (yaml) {
		fputs(yaml, file);
		fflush(file);
		append(path.s, "/proc/self/fd/%d", fileno(file));
		if (mapfile_read(path.s, &map, &error))
			exit(log_failure(&error));
	} else {
		map_infer(&map, node);
	}
	model_compile(model, &map, node);
	return model;
}

static inline int row_of(const struct model *model, const char *name)
{
	const struct ps_tables *t = &model->s.tables;

	for (int i = 0; i < t->nr_ports; i++)
		if (!strcmp(t->ports[i].netdev, name) || !strcmp(t->ports[i].device, name))
			return i;
	return -1;
}

/* Management, storage and two rails, each with an RDMA device. */
static inline struct node four_ports(void)
{
	struct node node = { 0 };

	add_link(&node, "mgmt0", LINK_PLAIN, "0000:01:00.0")->default_route = true;
	add_link(&node, "stor0", LINK_PLAIN, "0000:02:00.0");
	add_link(&node, "rail0", LINK_PLAIN, "0000:1a:00.0");
	add_link(&node, "rail1", LINK_PLAIN, "0000:1b:00.0");
	add_rdma(&node, "mlx5_0", "mgmt0");
	add_rdma(&node, "mlx5_1", "stor0");
	add_rdma(&node, "mlx5_2", "rail0");
	add_rdma(&node, "mlx5_10", "rail1");
	return node;
}

#define FOUR_PLANES                                                 \
	"planes:\n"                                                 \
	"  oob: {subnets: [192.0.2.224/27]}\n"                      \
	"  inband: {ports: [mgmt0], subnets: [192.0.2.0/24]}\n"     \
	"  storage: {ports: [stor0], subnets: [198.51.100.0/24]}\n" \
	"  compute: {ports: [rail0, rail1], subnets: [203.0.113.0/24]}\n"

/* The planes of that map. */
enum { OOB = 1, INBAND, STORAGE, COMPUTE };

#endif
