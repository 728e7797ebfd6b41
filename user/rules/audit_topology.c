// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PCIe paths between GPUs and NICs. A healthy server has slow links and ACS redirects
 * elsewhere, so nothing off those paths is judged.
 */
#include <linux/pci_regs.h>
#include "rules/audit_hardware.h"

/* An idle GPU drops its link to one of the first three generations. */
#define IDLE_MTS 8000

#define ACS_REDIRECTS (PCI_ACS_RR | PCI_ACS_CR)

struct walk {
	const struct inventory *inventory;
	VEC(const struct pci_device *) judged; /* the lower end of each link */
};

/* From a port to a GPU, less the bridges that are above both. */
struct path {
	const struct audited *port;
	const struct pci_device *gpu; /* or NULL */
	struct pci_chain of_nic, of_gpu;
	unsigned int shared;
};

struct pcie {
	__u64 mts, width;
};

/* As the tree has it. */
static const char *nic_name(const struct audited *port)
{
	return port->details->device[0] ? port->details->device : port->name;
}

static __u64 generation_mts(__u64 generation)
{
	return generation > 2 ? 1000ULL << generation : 2500 * generation;
}

static __u64 pcie_mbps(struct pcie link)
{
	return pci_link_mbps(link.mts, link.width);
}

/* The functions of one card share its link. */
static bool is_new_link(struct walk *walk, const struct pci_device *device)
{
	vec_for_each(known, &walk->judged)
		if (!strncmp((*known)->address, device->address, strcspn(device->address, ".")))
			return false;
	*vec_push(&walk->judged) = device;
	return true;
}

/* What a NIC's link should be, whatever its slot can do: as the map says, or as other rails have. */
static struct pcie nic_standard(const struct audited *port)
{
	struct pcie best = { 0, 0 };

	vec_for_each(other, port->all) {
		if (!port->compute || !other->function || !are_alike(port, other) ||
		    !are_same_model(port, other) ||
		    !pcie_text(other->function->mts, other->function->width).s[0])
			continue;
		best.mts = MAX(best.mts, other->function->mts);
		best.width = MAX(best.width, other->function->width);
	}
	return best;
}

static struct pcie expected_link(const struct path *path, const struct pci_device *device,
				 struct pcie both_ends)
{
	const struct design *design = &path->port->design;
	struct pcie rails;

	if (device != path->port->function)
		return both_ends;
	rails = nic_standard(path->port);
	return (struct pcie){ generation_mts(design->pcie_generation) ?:
									MAX(both_ends.mts, rails.mts),
			      design->pcie_width ?: MAX(both_ends.width, rails.width) };
}

static void fail_link(const struct path *path, const struct pci_device *device, struct pcie wanted,
		      struct pcie both_ends)
{
	const struct audited *port = path->port;
	struct pcie found = { device->mts, device->width };
	__u64 mbps = details_mbps(port->details);
	bool slot = both_ends.mts && found.mts >= both_ends.mts && found.width >= both_ends.width;
	bool limits = mbps == PS_UNKNOWN || pcie_mbps(found) < mbps;
	struct finding *f = port_fail(port, "pcie-link", "pcie-downtrained",
				      port->compute && limits ? SEVERITY_FAULT : SEVERITY_WARNING);

	append(f->summary, "%s %s: PCIe %s, expected %s",
	       device == port->function ? nic_name(port) :
	       device == path->gpu	? "GPU" :
					  "bridge",
	       device->address, pcie_text(found.mts, found.width).s,
	       pcie_text(wanted.mts, wanted.width).s);
	append(f->evidence, "the link above %s", device->address);
	if (path->gpu)
		append(f->evidence, ", between GPU %s and %s,", path->gpu->address, nic_name(port));
	append(f->evidence, " carries at most about %llu Gb/s", pcie_mbps(found) / 1000);
	if (mbps != PS_UNKNOWN)
		append(f->evidence, "; the port runs at %s", speed_text(mbps).s);
	f->cause_observed = slot;
	append(f->cause, "%s",
	       slot ? "The card or its slot can do no more, or the firmware limits the slot." :
		      "The link failed to train fully: the card, a riser or a cable is badly seated or failing.");
	append(f->fix, "%s",
	       slot ? "Check the slot's speed and bifurcation in the firmware, or move the card." :
		      "Reseat it, power the node off and on, and audit again.");
}

static void check_link(const struct path *path, const struct pci_device *device,
		       const struct pci_device *above, bool of_gpu)
{
	struct audit *audit = path->port->audit;
	struct word found = pcie_text(device->mts, device->width);
	struct pcie both_ends = { 0, 0 }, wanted;

	if (above && pcie_text(above->max_mts, above->max_width).s[0] &&
	    pcie_text(device->max_mts, device->max_width).s[0])
		both_ends = (struct pcie){ MIN(device->max_mts, above->max_mts),
					   MIN(device->max_width, above->max_width) };
	wanted = expected_link(path, device, both_ends);

	if (!found.s[0])
		audit_skip(audit, "pcie-link", device->address, "it does not report its link");
	else if (device->width < wanted.width ||
		 (device->mts < wanted.mts && !(of_gpu && device->mts <= IDLE_MTS)))
		fail_link(path, device, wanted, both_ends);
	else if (device->mts < wanted.mts)
		audit_skip(
			audit, "pcie-link", device->address,
			"it has all its lanes, but an idle GPU lowers its speed; audit it under load");
	else if (!both_ends.mts &&
		 (device->mts < device->max_mts || device->width < device->max_width))
		audit_skip(audit, "pcie-link", device->address,
			   "it could do more, but the other end of its link is hidden");
	else
		audit_pass(audit, "pcie-link", device->address, "%s", found.s);
}

/* A link runs from a root or downstream port to an endpoint or an upstream port: see pci_switch(). */
static void check_links(struct walk *walk, const struct path *path, const struct pci_chain *chain)
{
	for (unsigned int depth = path->shared; depth < chain->n; depth++) {
		const struct pci_device *device = chain->at[depth];
		const struct pci_device *above = depth ? chain->at[depth - 1] : NULL;
		bool end = depth + 1 == chain->n;

		/* The last hop inside an AMD GPU is not a wire. */
		if ((!end && depth % 2 == 0) || (above && above->vendor == PCI_VENDOR_AMD))
			continue;
		if (is_new_link(walk, device))
			check_link(path, device, above, chain == &path->of_gpu);
	}
}

struct redirects {
	char bridges[256], option[256];
	bool unknown;
};

static void note_redirect(struct redirects *found, const struct path *path,
			  const struct pci_device *bridge)
{
	/* Requests that the NIC has already translated may go straight across. */
	bool direct = (bridge->acs & PCI_ACS_DT) && path->port->function->ats == ANSWER_YES;

	found->unknown |= bridge->acs == PS_UNKNOWN;
	if (bridge->acs == PS_UNKNOWN || !(bridge->acs & ACS_REDIRECTS) || direct)
		return;
	append_item(found->bridges, ", ", bridge->address);
	append_item(found->option, ";", bridge->address);
}

static struct redirects find_redirects(const struct path *path)
{
	struct redirects found = { "" };

	for (unsigned int depth = path->shared; depth + 1 < path->of_gpu.n; depth++)
		note_redirect(&found, path, path->of_gpu.at[depth]);
	for (unsigned int depth = path->shared; depth + 1 < path->of_nic.n; depth++)
		note_redirect(&found, path, path->of_nic.at[depth]);
	if (path->shared + 1 == MAX(path->of_gpu.n, path->of_nic.n))
		note_redirect(&found, path, path->of_gpu.at[path->shared - 1]);
	return found;
}

static void fail_acs(const struct path *path, const struct redirects *found)
{
	const struct audited *port = path->port;
	bool isolates = port->audit->facts->inventory.host.virtual_machine == ANSWER_YES ||
			!strncmp(path->gpu->driver, "vfio", strlen("vfio"));
	struct finding *f =
		port_fail(port, "acs", "acs-redirect",
			  isolates && port->design.acs != WISH_NO ? SEVERITY_INFO : SEVERITY_FAULT);

	f->cause_observed = true;
	append(f->summary, "ACS redirects peer traffic between GPU %s and %s", path->gpu->address,
	       nic_name(port));
	append(f->evidence, "request or completion redirect is on at %s", found->bridges);
	append(f->cause,
	       "GPUDirect then goes through the CPU, which is slow, or fails with the IOMMU on.");
	if (isolates)
		append(f->fix,
		       "Virtual machines may need ACS. Turn on ATS in the NIC, and state \"acs: true\" in the map.");
	else
		append(f->fix,
		       "Turn ACS off in the firmware, or boot with pci=disable_acs_redir=%s (setpci's change is lost at reboot).",
		       found->option);
}

static void check_acs(const struct path *path)
{
	const struct audited *port = path->port;
	const struct ps_tables *t = &port->audit->facts->model->s.tables;
	bool peer_to_peer = port->design.gpudirect ?
				    port->design.gpudirect == WISH_YES :
				    port->compute && (port->planes & ~t->tcp_planes);
	struct redirects found;

	if (!path->gpu || !peer_to_peer)
		return;
	if (!path->shared) {
		audit_pass(port->audit, "acs", port->name, "its path crosses the CPU anyway");
		return;
	}
	found = find_redirects(path);
	if (port->design.acs == WISH_YES)
		audit_pass(port->audit, "acs", port->name, "the map allows redirects");
	else if (found.bridges[0])
		fail_acs(path, &found);
	else if (found.unknown)
		audit_skip(port->audit, "acs", port->name,
			   "only root may read the bridges' settings");
	else
		audit_pass(port->audit, "acs", port->name, "no redirect on the way to its GPU");
}

static void check_path(struct walk *walk, const struct audited *port, const struct pci_device *gpu)
{
	struct path path = { port, gpu, pci_chain(walk->inventory, port->function),
			     pci_chain(walk->inventory, gpu) };

	/* With no GPU, only the NIC's own link is known to matter. */
	path.shared = gpu ? pci_shared(&path.of_nic, &path.of_gpu) : path.of_nic.n - 1;
	check_links(walk, &path, &path.of_nic);
	if (port->compute)
		check_links(walk, &path, &path.of_gpu);
	check_acs(&path);
}

static void check_gpu_count(struct audit *audit, size_t found)
{
	__u64 wanted = audit->facts->map.gpus;
	struct finding *f;

	if (found == wanted) {
		audit_pass(audit, "gpus", "", "%zu", found);
		return;
	}
	f = audit_fail(audit, "gpus", "", "gpu-count",
		       found < wanted ? SEVERITY_FAULT : SEVERITY_WARNING);
	append(f->summary, "the node has %zu GPU%s, not %llu", found, found == 1 ? "" : "s",
	       wanted);
	append(f->evidence, "the PCI bus has %zu; the map says %llu", found, wanted);
	append(f->cause, "A GPU has fallen off the bus, or the map is for another kind of node.");
	append(f->fix, "Read the kernel's log, and power the node off and on.");
}

/* One NIC for many GPUs is a design. A rail each for most, and none for one, is not. */
static void check_nearest(struct audit *audit, const gpu_pairs *pairs, const struct gpu_pair *pair)
{
	const char *gpu = pair->gpu->address;
	unsigned int near = 0;
	struct finding *f;

	vec_for_each(other, pairs)
		near += other->distance <= PCI_SAME_TREE;
	if (pair->distance <= PCI_SAME_TREE || 2 * near <= pairs->n) {
		audit_pass(audit, "nearest-rail", gpu, "%s", pci_distance_name(pair->distance));
		return;
	}
	f = audit_fail(audit, "nearest-rail", gpu, "gpu-far-from-rail", SEVERITY_WARNING);
	append(f->summary, "GPU %s has no rail beside it", gpu);
	append(f->evidence,
	       "%u of %zu GPUs share a PCIe switch with a rail; this one's nearest is %s (%s)",
	       near, pairs->n, pair->nic->address, pci_distance_name(pair->distance));
	append(f->cause,
	       "Its NIC is missing, is in another slot, or is not in the map's compute plane.");
	append(f->fix,
	       "Look at the tree for a NIC under its switch, and correct the slot or the map.");
}

static void check_paths(const struct audited_list *ports, const gpu_pairs *pairs,
			const struct inventory *inventory)
{
	struct walk walk = { inventory };

	vec_for_each(port, ports) {
		bool paired = false;

		if (!port->fabric || !port->function)
			continue;
		vec_for_each(pair, pairs) {
			if (pair->nic && pair->row == port->row) {
				check_path(&walk, port, pair->gpu);
				paired = true;
			}
		}
		if (!paired)
			check_path(&walk, port, pci_nearest_gpu(inventory, port->function));
	}
	vec_free(&walk.judged);
}

void audit_topology(struct audit *audit)
{
	const struct facts *facts = audit->facts;
	bool computes = facts->model->s.tables.by_role[PS_ROLE_COMPUTE];
	gpu_pairs pairs = { 0 };
	AUDITED_LIST(ports, audit);

	gpus_pair(&pairs, &facts->inventory, facts->model);
	if (facts->inventory.host.pci_read != ANSWER_YES)
		audit_skip(audit, "gpus", "", "the PCI bus was not read")->blind =
			facts->inventory.host.pci_read == ANSWER_NO;
	else if (facts->map.gpus)
		check_gpu_count(audit, pairs.n);
	else if (!pairs.n && computes)
		audit_skip(audit, "gpus", "", "there is no GPU, so no path from one");

	vec_for_each(pair, &pairs) {
		if (pair->nic)
			check_nearest(audit, &pairs, pair);
		else if (computes)
			audit_skip(audit, "nearest-rail", pair->gpu->address,
				   "no rail is on the PCI bus");
	}
	check_paths(&ports, &pairs, &facts->inventory);
	if (pairs.n)
		check_gpudirect(&ports, audit);
	vec_free(&pairs);
}
