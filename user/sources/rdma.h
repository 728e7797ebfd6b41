/* SPDX-License-Identifier: GPL-2.0-only */
/* RDMA devices, from sysfs and RDMA netlink. Neither needs privileges. */
#ifndef PLANESTAT_SOURCES_RDMA_H
#define PLANESTAT_SOURCES_RDMA_H

#include "model/model.h"

/* Adds the RDMA ports to a node whose links have been read. */
void rdma_read_ports(struct node *node);

/* "InfiniBand", "Ethernet", "Unknown" or "". */
void rdma_read_link_layer(char *layer, size_t size, const char *device, __u32 port);

/* Changes when a device comes, goes or is renamed. Asks no driver. */
__u64 rdma_fingerprint(void);

/* Whether each device belongs to one network namespace, and is hidden from the others. */
bool rdma_is_exclusive(void);

/* rdma_counters.c: the number that RDMA netlink knows a device by, or -ENODEV. */
struct netlink;
int rdma_device_index(struct netlink *socket, const char *name);

/*
 * rdma_qps.c: adds @device's queue pairs, or every device's if it is NULL. They
 * have a peer only where rdma_cm knows one, and no verdict. Each costs a
 * firmware query, so with @if_used a device is passed over unless a process or
 * rdma_cm has it open.
 */
int rdma_read_qps(const char *device, bool if_used, qp_list *qps, struct error *error);

#endif
