// SPDX-License-Identifier: GPL-2.0-only
/* NUMA nodes, the PCIe switches in each, and the GPUs and NICs under those. */
#include "model/topology.h"
#include "rules/ports.h"
#include "views/hardware.h"

/* A line of the tree. */
struct branch {
	const struct pci_device *device, *under; /* its switch, or NULL */
};

struct tree {
	struct output *out;
	const struct facts *facts;
	gpu_pairs pairs;
	VEC(struct branch) branches;
};

static void add_branch(struct tree *tree, const struct pci_device *device)
{
	for (int depth = 0; device && depth < PCI_DEPTH; depth++) {
		struct branch branch = { device, pci_switch(&tree->facts->inventory, device) };

		vec_for_each(known, &tree->branches)
			if (known->device == device)
				return;
		*vec_push(&tree->branches) = branch;
		device = branch.under;
	}
}

/* Returns the row of the port that names a function, or -1. */
static int row_of(const struct model *model, const struct pci_device *nic)
{
	for (int row = 0; row < model->s.tables.nr_ports; row++)
		if (!strcmp(model->s.ports[row].pci, nic->address))
			return row;
	return -1;
}

static const char *rail_name(const struct model *model, unsigned int row)
{
	return or_null(model->s.tables.ports[row].device) ?: port_name(model, row);
}

static void show_line(struct output *out, const char *name, const struct pci_device *device,
		      const char *note)
{
	output_row(out);
	output_text(out, NULL, "TOPOLOGY", name);
	output_text(out, NULL, "ADDRESS", device ? device->address : "");
	output_text(out, NULL, "PCIE", device ? pcie_text(device->mts, device->width).s : "");
	output_text(out, NULL, "PLANE, OR NEAREST RAIL", note);
}

static void show_device(const struct tree *tree, const struct pci_device *device,
			const char *prefix)
{
	const struct model *model = tree->facts->model;
	int row = device->kind == PCI_KIND_NIC ? row_of(model, device) : -1;
	char name[160] = "", note[160] = "";

	append(name, "%s%s", prefix, device->kind == PCI_KIND_BRIDGE ? "switch" : "");
	vec_for_each(pair, &tree->pairs) {
		if (pair->gpu != device)
			continue;
		append(name, "GPU %td", pair - tree->pairs.at);
		if (pair->nic)
			append(note, "%s (%s)", rail_name(model, pair->row),
			       pci_distance_name(pair->distance));
	}
	if (row >= 0) {
		append(name, "%s", rail_name(model, row));
		for (unsigned int plane = 1; plane < model->s.tables.nr_planes; plane++)
			if (ps_all_served(&model->s.tables, row) & PS_PLANE_BIT(plane))
				append_item(note, ",", model_plane_name(model, plane));
		if (model->s.ports[row].spare)
			append(note, "spare");
	}
	show_line(tree->out, name, device, note);
}

static const struct branch *next_child(const struct tree *tree, const struct branch *from,
				       const struct pci_device *under, __u64 numa)
{
	for (; from < tree->branches.at + tree->branches.n; from++)
		if (from->under == under && (under || from->device->numa == numa))
			return from;
	return NULL;
}

static void show_children(const struct tree *tree, const struct pci_device *under, __u64 numa,
			  const char *indent)
{
	const struct branch *child = next_child(tree, tree->branches.at, under, numa), *next;

	for (; child; child = next) {
		struct word prefix = { "" }, deeper = { "" };

		next = next_child(tree, child + 1, under, numa);
		append(prefix.s, "%s%s", indent, next ? "|- " : "`- ");
		append(deeper.s, "%s%s", indent, next ? "|  " : "   ");
		show_device(tree, child->device, prefix.s);
		show_children(tree, child->device, numa, deeper.s);
	}
}

static int by_place(const void *a, const void *b)
{
	const struct pci_device *x = ((const struct branch *)a)->device;
	const struct pci_device *y = ((const struct branch *)b)->device;

	return COMPARE(x->numa, y->numa) ?: strcmp(x->address, y->address);
}

static void show_tree(struct tree *tree)
{
	const struct facts *facts = tree->facts;

	vec_for_each(device, &facts->inventory.pci) {
		int row = row_of(facts->model, device);

		if (device->kind == PCI_KIND_GPU ||
		    (row >= 0 && !facts->model->s.ports[row].internal &&
		     !port_is_derived(&facts->inventory, facts->model, row)))
			add_branch(tree, device);
	}
	vec_sort(&tree->branches, by_place);
	vec_for_each(branch, &tree->branches) {
		__u64 numa = branch->device->numa;
		struct word title = { "NUMA node " };

		if (branch != next_child(tree, tree->branches.at, NULL, numa))
			continue;
		append(title.s, numa == PS_UNKNOWN ? "unknown" : "%llu", numa);
		show_line(tree->out, title.s, NULL, "");
		show_children(tree, NULL, numa, "");
	}
	vec_free(&tree->branches);
}

static void show_pair(struct output *out, const struct facts *facts, const struct gpu_pair *pair)
{
	const struct pci_device *above = pci_switch(&facts->inventory, pair->gpu);
	const struct ps_port *rail = pair->nic ? &facts->model->s.tables.ports[pair->row] : NULL;

	output_row(out);
	output_text(out, "gpu", NULL, pair->gpu->address);
	output_number(out, "numa_node", NULL, pair->gpu->numa);
	output_text(out, "switch", NULL, above ? above->address : NULL);
	output_number(out, "pcie_mts", NULL, pair->gpu->mts);
	output_number(out, "pcie_width", NULL, pair->gpu->width);
	output_text(out, "rail.pci", NULL, rail ? pair->nic->address : NULL);
	output_text(out, "rail.netdev", NULL, rail ? or_null(rail->netdev) : NULL);
	output_text(out, "rail.device", NULL, rail ? or_null(rail->device) : NULL);
	output_text(out, "distance", NULL, rail ? pci_distance_name(pair->distance) : NULL);
}

void show_topology(struct output *out, const struct facts *facts)
{
	struct tree tree = { out, facts };

	gpus_pair(&tree.pairs, &facts->inventory, facts->model);
	if (tree.pairs.n)
		output_line(out, "%s", "");
	output_list(out, "topology");
	if (out->json)
		vec_for_each(pair, &tree.pairs)
			show_pair(out, facts, pair);
	else if (tree.pairs.n)
		show_tree(&tree);
	output_list_end(out);
	vec_free(&tree.pairs);
}
