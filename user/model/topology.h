/* SPDX-License-Identifier: GPL-2.0-only */
/* Where GPUs and NICs sit in the PCIe tree, and which belong together. */
#ifndef PLANESTAT_MODEL_TOPOLOGY_H
#define PLANESTAT_MODEL_TOPOLOGY_H

#include "model/inventory.h"

/* Deeper than any real tree. It also ends a walk through a damaged snapshot's loop. */
#define PCI_DEPTH 16

/* The nearest first. */
enum pci_distance {
	PCI_SAME_SWITCH,
	PCI_SAME_TREE, /* through several switches, but not the CPU */
	PCI_SAME_HOST_BRIDGE,
	PCI_SAME_NUMA_NODE,
	PCI_THROUGH_CPU, /* on NUMA nodes that are not known */
	PCI_OTHER_NUMA_NODE,
};

/* A device and the bridges above it, from the root down. */
struct pci_chain {
	const struct pci_device *at[PCI_DEPTH];
	unsigned int n;
};

struct pci_chain pci_chain(const struct inventory *inventory, const struct pci_device *device);

/* How many bridges, from the root down, are above both. */
unsigned int pci_shared(const struct pci_chain *a, const struct pci_chain *b);

/* The upstream port of the switch that @device is plugged into, or NULL. */
const struct pci_device *pci_switch(const struct inventory *inventory,
				    const struct pci_device *device);

enum pci_distance pci_distance(const struct inventory *inventory, const struct pci_device *a,
			       const struct pci_device *b);

/* What a link carries, at @mts megatransfers a second on each lane. */
__u64 pci_link_mbps(__u64 mts, __u64 width);

/* "same switch" */
const char *pci_distance_name(enum pci_distance distance);

/* The GPU nearest to @nic, or NULL if there is none. */
const struct pci_device *pci_nearest_gpu(const struct inventory *inventory,
					 const struct pci_device *nic);

struct gpu_pair {
	const struct pci_device *gpu;
	const struct pci_device
		*nic; /* of the nearest rail; without one, NULL and no more is set */
	unsigned int row;
	enum pci_distance distance;
};

typedef VEC(struct gpu_pair) gpu_pairs;

/* Adds each GPU, in PCI order. Rails that are equally near are shared out evenly. */
void gpus_pair(gpu_pairs *pairs, const struct inventory *inventory, const struct model *model);

#endif
