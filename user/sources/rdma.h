/* SPDX-License-Identifier: GPL-2.0-only */
/* RDMA devices, from sysfs and RDMA netlink. Neither needs privileges. */
#ifndef PLANESTAT_SOURCES_RDMA_H
#define PLANESTAT_SOURCES_RDMA_H

#include "model/model.h"

/* Adds the RDMA ports to a node whose links have been read. */
void rdma_read_ports(struct node *node);

/* Changes when a device comes, goes or is renamed. Asks no driver. */
__u64 rdma_fingerprint(void);

/* Reads a port's byte counters. This asks the firmware, and may hang. */
int rdma_read_bytes(const char *device, __u32 port, struct ps_bytes *bytes);

/*
 * rdma_qps.c: adds @device's queue pairs, or every device's if it is NULL. They
 * have a peer only where rdma_cm knows one, and no verdict. Each costs a
 * firmware query, so with @if_used a device is passed over unless a process or
 * rdma_cm has it open.
 */
int rdma_read_qps(const char *device, bool if_used, qp_list *qps, struct error *error);

#endif
