// SPDX-License-Identifier: GPL-2.0-only
/* Why a leg failed, by what its own node shows. The causes are those that a job would be given. */
#include "lib/addr.h"
#include "model/rails.h"
#include "rules/advice.h"
#include "rules/bench.h"
#include "rules/remedies.h"

static bool explain_memlock(struct advice *a, const struct mishap *m)
{
	const struct ps_request asked = { .verb = PS_VERB_CREATE_QP };

	if (!m->unpinned || !habitat_knows(a->h, PART_LIMITS) || a->h->ipc_lock ||
	    !verbs_hit_memlock(&asked, m->unpinned, a->h->memlock, m->pinned_bytes))
		return false;
	diagnose_memlock(a, a->h->memlock);
	return true;
}

static bool explain_gid(struct advice *a, const struct mishap *m, const struct habitat_hca *hca)
{
	const struct habitat_gid *best;

	if (!hca || m->end->gid_index == PS_UNKNOWN ||
	    !diagnose_gid(a, hca, m->end->gid_index, false))
		return false;
	best = best_gid(a->model, a->h, hca);
	/* Such a GID does work within one switch, so only the map can make this certain. */
	a->f->cause_observed = a->f->severity == SEVERITY_FAULT;
	if (best)
		snprintf(a->f->fix, sizeof(a->f->fix), "Leave out -x, or use -x %u there.",
			 best->index);
	return true;
}

/* Each GID may be its port's best, and the two still not go together. */
static bool explain_unlike(struct advice *a, const struct mishap *m)
{
	bool local = addr_is_link_local(&m->own);

	if (addr_is_absent(&m->peer) || addr_is_link_local(&m->peer) ||
	    (!local && ps_addr_is_ipv4(&m->own) == ps_addr_is_ipv4(&m->peer)))
		return false;
	advice_observe(a,
		       "The port has only %s, which is %s and cannot be paired with the peer's %s.",
		       addr_text(&m->own).s, local ? "link-local" : "of another family",
		       addr_text(&m->peer).s);
	advice_act(a, "Give both ports an address of one family on the plane.");
	return true;
}

static bool explain_unrouted(struct advice *a, const struct mishap *m)
{
	const struct habitat_route *bound = habitat_route(a->h, &m->peer, &m->own);
	const struct habitat_route *unbound = habitat_route(a->h, &m->peer, NULL);
	int theirs = rail_of_peer(a->model, &m->peer);
	address_list ports = { 0 };

	if (!m->from || !bound || bound->netdev[0] || addr_is_link_local(&m->peer))
		return false;
	advice_observe(a, "From %s (%s) there is no route to %s", m->from->netdev,
		       addr_prefix_text(&m->own, m->from->length).s, addr_text(&m->peer).s);
	if (theirs >= 0)
		append(a->f->cause, ", which is on the subnet of %s",
		       model_port_name(a->model, theirs));
	append(a->f->cause, ".");
	if (unbound && unbound->netdev[0])
		advice_observe(a, "An unbound socket would use %s, but %s keeps to its own port.",
			       unbound->netdev, m->rdma ? "a queue pair" : "this test");
	if (theirs >= 0)
		advice_act(
			a,
			"If the two should be one rail, put the maps' ports in the same order. Otherwise keep jobs on their rails with NCCL_CROSS_NIC=0 and PXN, and put \"cross_rail: forbid\" in the map; or route the rail by its gateway:");
	else
		advice_act(a, "Route the port by its gateway:");
	*vec_push(&ports) = *m->from;
	remedy_gateways(a->f, m->facts, &ports);
	vec_free(&ports);
	return true;
}

static void explain_set_up(struct advice *a, const struct habitat_hca *hca)
{
	if (hca && !hca_opens(a->h, hca) && diagnose_verbs(a))
		return;
	advice_observe(a, "The test could not be set up, which says nothing of the network.");
	advice_act(
		a,
		"Mend what the evidence names; planestat preflight checks the devices and libraries.");
}

static enum trouble_kind explain(struct advice *a, const struct mishap *m, enum trouble_kind kind)
{
	const struct habitat_hca *hca = m->rdma ? habitat_hca(a->h, m->end->device, m->end->port) :
						  NULL;

	if (explain_memlock(a, m))
		return TROUBLE_MEMLOCK;
	if (kind == TROUBLE_DOWN || (kind == TROUBLE_SILENT && m->down)) {
		advice_observe(a, "The port has no link, or on InfiniBand no subnet manager.");
		advice_act(a,
			   "Check its cable and its switch port; planestat audit there says more.");
		return TROUBLE_DOWN;
	}
	if ((kind == TROUBLE_GID || kind == TROUBLE_SILENT) && explain_gid(a, m, hca))
		return TROUBLE_GID;
	if (kind == TROUBLE_SILENT && hca && !hca->infiniband && explain_unlike(a, m))
		return TROUBLE_GID;
	if (kind == TROUBLE_SILENT && hca && diagnose_pkey(a, hca, m->pkey_index))
		return TROUBLE_PKEY;
	if (kind == TROUBLE_SILENT && !(hca && hca->infiniband) && explain_unrouted(a, m))
		return TROUBLE_UNROUTED;
	if (kind == TROUBLE_SET_UP)
		explain_set_up(a, hca);
	return kind;
}

void mishap_explain(const struct mishap *m, struct trouble *trouble)
{
	static const struct {
		const char *cause, *fix;
	} usual[TROUBLES] = {
		[TROUBLE_MISSING] = { "Its driver is not loaded, it has another name, or its card has left the bus.",
				      "Run planestat audit there." },
		[TROUBLE_GPU] = { "GPUDirect RDMA needs dma-buf, which takes NVIDIA's open driver and Linux 5.12, or else the nvidia_peermem module.",
				  "Run modprobe nvidia_peermem, or install the open driver; planestat audit says which is missing." },
		[TROUBLE_MTU_PATH] = { "Something between the two ports has a smaller MTU than they do, so pings pass and transfers stall.",
				       "Raise the MTU of every switch port and router on the path to that of the two ends." },
		[TROUBLE_GID] = { "The port has no GID that could be used.",
				  "Leave out -x, and give its netdev an address on the plane." },
		[TROUBLE_CORRUPT] = { "The links check every packet, so the fault is in an HCA, its PCIe path or the memory.",
				      "Take both nodes out of service, and run planestat bench --loopback on each." },
	};
	struct finding f = { 0 };
	CLEANUP(freep) struct advice *a = must(calloc(1, sizeof(*a)));

	a->model = m->facts->model;
	a->h = m->habitat;
	a->f = &f;
	trouble->kind = explain(a, m, trouble->kind);
	trouble->inferred = !f.cause_observed;
	copy_name(trouble->cause, f.cause[0] ? f.cause : usual[trouble->kind].cause ?: "");
	copy_name(trouble->fix, f.cause[0] ? f.fix : usual[trouble->kind].fix ?: "");
}
