// SPDX-License-Identifier: GPL-2.0-only
#include "model/topology.h"

struct pci_chain pci_chain(const struct inventory *inventory, const struct pci_device *device)
{
	const struct pci_device *upward[PCI_DEPTH];
	struct pci_chain chain = { .n = 0 };

	for (; device && chain.n < PCI_DEPTH; device = inventory_pci(inventory, device->parent))
		upward[chain.n++] = device;
	for (unsigned int i = 0; i < chain.n; i++)
		chain.at[i] = upward[chain.n - 1 - i];
	return chain;
}

unsigned int pci_shared(const struct pci_chain *a, const struct pci_chain *b)
{
	unsigned int n = 0;

	while (n + 1 < MIN(a->n, b->n) && a->at[n] == b->at[n])
		n++;
	return n;
}

/*
 * Only root may read a port's type, but its depth tells: a root port comes first, and then each
 * switch's upstream and downstream ports in turn. An AMD GPU has a switch of its own inside.
 */
const struct pci_device *pci_switch(const struct inventory *inventory,
				    const struct pci_device *device)
{
	struct pci_chain chain = pci_chain(inventory, device);

	for (int depth = (int)chain.n - 2; depth > 0; depth--)
		if (depth % 2 &&
		    (device->kind != PCI_KIND_GPU || chain.at[depth]->vendor != device->vendor))
			return chain.at[depth];
	return NULL;
}

enum pci_distance pci_distance(const struct inventory *inventory, const struct pci_device *a,
			       const struct pci_device *b)
{
	struct pci_chain x = pci_chain(inventory, a), y = pci_chain(inventory, b);

	if (pci_shared(&x, &y))
		return pci_switch(inventory, a) == pci_switch(inventory, b) ? PCI_SAME_SWITCH :
									      PCI_SAME_TREE;
	if (a->numa != b->numa && a->numa != PS_UNKNOWN && b->numa != PS_UNKNOWN)
		return PCI_OTHER_NUMA_NODE;
	if (a->root[0] && !strcmp(a->root, b->root))
		return PCI_SAME_HOST_BRIDGE;
	return a->numa == b->numa && a->numa != PS_UNKNOWN ? PCI_SAME_NUMA_NODE : PCI_THROUGH_CPU;
}

/* Before the third generation, two bits in ten are coding. */
__u64 pci_link_mbps(__u64 mts, __u64 width)
{
	return mts * width * (mts < 8000 ? 104 : 128) / 130;
}

const char *pci_distance_name(enum pci_distance distance)
{
	static const char *const names[] = {
		[PCI_SAME_SWITCH] = "same switch",
		[PCI_SAME_TREE] = "several switches",
		[PCI_SAME_HOST_BRIDGE] = "same host bridge",
		[PCI_SAME_NUMA_NODE] = "same NUMA node",
		[PCI_THROUGH_CPU] = "through the CPU",
		[PCI_OTHER_NUMA_NODE] = "other NUMA node",
	};

	return names[distance];
}

const struct pci_device *pci_nearest_gpu(const struct inventory *inventory,
					 const struct pci_device *nic)
{
	const struct pci_device *best = NULL;

	vec_for_each(gpu, &inventory->pci)
		if (gpu->kind == PCI_KIND_GPU &&
		    (!best ||
		     pci_distance(inventory, gpu, nic) < pci_distance(inventory, best, nic)))
			best = gpu;
	return best;
}

void gpus_pair(gpu_pairs *pairs, const struct inventory *inventory, const struct model *model)
{
	const struct ps_tables *t = &model->s.tables;
	unsigned int uses[PS_MAX_PORTS] = { 0 };

	vec_for_each(gpu, &inventory->pci) {
		struct gpu_pair best = { .gpu = gpu };

		if (gpu->kind != PCI_KIND_GPU)
			continue;
		for (unsigned int row = 0; row < t->nr_ports; row++) {
			struct gpu_pair pair = { gpu, NULL, row };

			if ((ps_all_served(t, row) & t->by_role[PS_ROLE_COMPUTE]) &&
			    !port_is_derived(inventory, model, row))
				pair.nic = inventory_pci(inventory, model->s.ports[row].pci);
			if (!pair.nic)
				continue;
			pair.distance = pci_distance(inventory, gpu, pair.nic);
			if (!best.nic || (COMPARE(pair.distance, best.distance) ?:
						  COMPARE(uses[row], uses[best.row])) < 0)
				best = pair;
		}
		uses[best.row]++;
		*vec_push(pairs) = best;
	}
}
