/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The inventory's sources. Those that reach a driver, a device or a daemon may hang, so each is
 * called in an errand, on a record of its own that starts out unknown.
 */
#ifndef PLANESTAT_SOURCES_INVENTORY_PARTS_H
#define PLANESTAT_SOURCES_INVENTORY_PARTS_H

#include "lib/text.h"
#include "model/inventory.h"

/* These may hang. */
void netdev_read_details(struct netdev_details *net, const struct ps_port *names, bool nic);
void netdev_read_upper(struct upper_details *upper);
void transceiver_read(struct transceiver *transceiver, __u32 ifindex);
void rdma_read_details(struct rdma_details *rdma, const struct ps_port *names,
		       struct inventory *lists);
void smp_read(struct neighbour *neighbour, __u64 *mtu, const struct ps_port *names);
void bmc_read(struct bmc *bmc);

/* Fills in the neighbour of each of @inventory's ports, which need only their netdevs' names. */
void lldp_read(struct inventory *inventory);

/* Adds the GPUs, the functions of @inventory's ports, and the bridges above both. */
void pci_read(struct inventory *inventory);

/* These read only what the kernel already holds. */
void host_read(struct host_details *host);
void gpudirect_read(struct gpudirect *gpudirect, const char *kernel);
void port_read_driver(struct port_details *port);
void bmc_read_routes(struct inventory *inventory, const struct model *model);

/* As sysfs writes one. */
void guid_format(char text[GUID_TEXT], __u64 guid);

struct directory {
	char s[160];
};

#define directory_of(...)                        \
	({                                       \
		struct directory made_ = { "" }; \
		append(made_.s, __VA_ARGS__);    \
		made_;                           \
	})

/* The link to a port's bus device. */
struct directory port_directory(const struct port_details *port);

/* The number in the file @name of @directory, or PS_UNKNOWN. */
__u64 attribute_number(const char *directory, const char *name);

/* The name of the driver of the device at @directory, or "". */
void attribute_driver(char *driver, size_t size, const char *directory);

/*
 * Adds up two files of error counts. Old errors are no fault, so if there are any it looks again
 * a moment later, for @fresh ones.
 */
void attribute_errors(__u64 *errors, __u64 *fresh, const char *directory, const char *first,
		      const char *second);

#define attribute_text(to, directory, name) files_read(to, sizeof(to), "%s/%s", directory, name)

#endif
