// SPDX-License-Identifier: GPL-2.0-only
/* What stands between a process and the compute plane's RDMA devices. Each is told, so that one restart does. */
#include "rules/advice.h"

static void diagnose_reach(struct advice *a, const struct habitat_hca *hca)
{
	struct word node = { "" };

	append(node.s, "/dev/infiniband/uverbs%u", hca->uverbs);
	switch (hca->reach) {
	case REACH_NO_UVERBS:
		a->f->blame = BLAME_NODE;
		advice_observe(a, "The kernel offers %s to no process: it has no uverbs node.",
			       hca->device);
		advice_act(a, "On the node: modprobe ib_uverbs.");
		break;
	case REACH_NO_NODE:
		advice_observe(a, "%s (%s) is missing in the job's container or mount namespace.",
			       node.s, hca->device);
		advice_act(
			a,
			"Pass the RDMA devices in: --device /dev/infiniband, or in a pod the RDMA device plugin's resource.");
		break;
	case REACH_HOST_MODE:
		a->f->blame = BLAME_NODE;
		advice_observe(a, "%s (%s) is denied to user %u by its mode on the node.", node.s,
			       hca->device, a->h->uid);
		advice_act(
			a,
			"Install rdma-core's udev rules, or until then: chmod a+rw /dev/infiniband/uverbs* ;");
		break;
	case REACH_MODE:
		advice_observe(a, "%s (%s) is denied to user %u by its mode.", node.s, hca->device,
			       a->h->uid);
		advice_act(
			a,
			"Put the user in the devices' group, or where they are made: chmod a+rw /dev/infiniband/uverbs* ;");
		break;
	case REACH_CGROUP:
		advice_observe(a, "%s (%s) is there, but the job's device cgroup denies it.",
			       node.s, hca->device);
		advice_act(
			a,
			"Pass the devices in with --device /dev/infiniband or the RDMA device plugin: a bind mount grants no access.");
		break;
	default:
		advice_observe(a, "%s (%s) is denied: it is on a file system mounted nodev.",
			       node.s, hca->device);
		advice_act(a, "Mount /dev/infiniband without nodev.");
	}
}

static void diagnose_libraries(struct advice *a, const struct habitat_hca *rail)
{
	if (!a->h->has_verbs) {
		advice_observe(a, "libibverbs.so.1 is missing from the job's image.");
		advice_act(
			a,
			"Add rdma-core and its providers to the image (Debian and Ubuntu: libibverbs1 ibverbs-providers; RHEL: libibverbs).");
	} else {
		advice_observe(
			a,
			"The job's libibverbs has no provider for %s: lib%s-rdmav*.so, or its file in /etc/libibverbs.d, is missing.",
			rail->device, rail->provider);
		advice_act(
			a,
			"Add rdma-core's providers to the image (Debian and Ubuntu: ibverbs-providers).");
	}
}

/* A job may be given only some of the rails, so nothing is wrong while it can open one. */
bool diagnose_verbs(struct advice *a)
{
	const struct habitat_hca *rail = NULL;
	bool permitted = false, driven = false;
	const struct habitat *h = a->h;

	habitat_for_each(hca, h, hcas) {
		if (!hca_is_rail(a->model, hca))
			continue;
		rail = rail ?: hca;
		permitted |= hca_is_permitted(hca);
		driven |= !habitat_knows(h, PART_LIBRARIES) ||
			  (h->has_verbs && !hca->lacks_provider);
	}
	if (!rail && habitat_knows(h, PART_DEVICES)) {
		a->f->blame = BLAME_NODE;
		advice_observe(
			a,
			"No RDMA port of the compute plane was up on this node when the job looked.");
		advice_act(
			a,
			"Check its links and driver, then restart the job. If that plane is meant to run TCP, say \"transport: tcp\" in the map.");
		return true;
	}
	if (rail && !permitted)
		diagnose_reach(a, rail);
	if (rail && !driven)
		diagnose_libraries(a, rail);
	return rail && (!permitted || !driven);
}

static bool diagnose_efa(struct advice *a, bool blocked)
{
	const struct habitat *h = a->h;

	if (!h->plugin[0] && habitat_knows(h, PART_LIBRARIES)) {
		advice_observe(a, "NCCL drives EFA only through a plugin, and finds none.");
		advice_act(a, "Add aws-ofi-nccl and libfabric to the image, on its library path.");
		return true;
	}
	if (!list_allows(habitat_get(h, SET_FI_PROVIDER), "efa")) {
		advice_observe(a, "%s keeps libfabric from EFA.",
			       setting_text(h, SET_FI_PROVIDER).text);
		blocked = true;
	}
	if (blocked && h->plugin[0])
		advice_observe(
			a,
			"So the plugin, %s, loads but its provider is tcp, with no EFA device in use.",
			h->plugin);
	return blocked;
}

static bool diagnose_nccl_verbs(struct advice *a)
{
	const struct habitat *h = a->h;
	bool found = false, selected = false, opens = false;

	if (habitat_number(h, SET_NCCL_IB_DISABLE, 0)) {
		advice_observe(a, "%s turns NCCL's RDMA off.",
			       setting_text(h, SET_NCCL_IB_DISABLE).text);
		found = true;
	}
	if (nccl_plugin_is_tcp(h) && nccl_transport(h) == TRANSPORT_TCP) {
		advice_observe(a, "NCCL loads the plugin %s, whose provider is tcp.", h->plugin);
		found = true;
	}

	habitat_for_each(hca, h, hcas)
		opens |= hca_is_rail(a->model, hca) && hca_is_permitted(hca);
	habitat_for_each(hca, h, hcas)
		selected |= hca_is_rail(a->model, hca) && nccl_hca(h, hca).kept &&
			    (!opens || hca_is_permitted(hca));
	if (selected || !habitat_get(h, SET_NCCL_IB_HCA) || !habitat_knows(h, PART_DEVICES) ||
	    a->f->blame == BLAME_NODE)
		return found;
	advice_observe(a, "%s matches no working port of the compute plane that the job has.",
		       setting_text(h, SET_NCCL_IB_HCA).text);
	diagnose_nccl_selector(a, SET_NCCL_IB_HCA);
	return true;
}

bool diagnose_nccl_fallback(struct advice *a)
{
	bool found = diagnose_verbs(a), efa = false;
	const struct habitat *h = a->h;

	habitat_for_each(hca, h, hcas)
		efa |= hca_is_efa(hca) && hca_is_rail(a->model, hca);
	found |= efa ? diagnose_efa(a, found) : diagnose_nccl_verbs(a);

	if (habitat_get(h, SET_NCCL_NET) && nccl_allows_net(h, "Socket")) {
		advice_observe(a, "%s asks for TCP.", setting_text(h, SET_NCCL_NET).text);
		found = true;
	} else if (nccl_transport(h) == TRANSPORT_NONE && (efa || !nccl_allows_net(h, "IB"))) {
		advice_observe(a, "%s names no transport that NCCL has here.",
			       setting_text(h, SET_NCCL_NET).text);
		found = true;
	}
	if (found)
		advise_nccl_rdma(a);
	return found;
}

bool diagnose_ucx_fallback(struct advice *a)
{
	bool found = diagnose_verbs(a), taken = false, any = false;
	const struct habitat *h = a->h;

	if (!ucx_allows_rdma(h)) {
		advice_observe(a, "%s leaves UCX no RDMA transport.",
			       setting_text(h, SET_UCX_TLS).text);
		found = true;
	}
	habitat_for_each(hca, h, hcas) {
		any |= hca_is_rail(a->model, hca);
		taken |= hca_is_rail(a->model, hca) && ucx_takes_hca(h, hca);
	}
	if (any && !taken) {
		advice_observe(a, "%s names no RDMA port of the compute plane.",
			       setting_text(h, SET_UCX_NET_DEVICES).text);
		found = true;
	}
	if (found && any) {
		advice_set(a, UCX_TLS, "^tcp");
		advise_ucx_devices(a);
	}
	return found;
}

bool diagnose_mpi_fallback(struct advice *a)
{
	bool found = diagnose_ucx_fallback(a);

	if (mpi_shuns_ucx(a->h)) {
		advice_observe(a, "%s keeps Open MPI from UCX, which leaves it its TCP transport.",
			       setting_text(a->h, SET_OMPI_MCA_pml).text);
		advice_act(
			a,
			"Drop any --mca pml from mpirun's command line, which would override the setting.");
		found = true;
	}
	if (found)
		advise_ucx_devices(a);
	if (a->settings.values[SET_UCX_NET_DEVICES][0])
		advice_set(a, OMPI_MCA_pml, "ucx");
	return found;
}
