// SPDX-License-Identifier: GPL-2.0-only
/* The cause of each offence. It is observed where its process's habitat shows one, and otherwise inferred. */
#include "lib/addr.h"
#include "rules/advice.h"

static bool knows_everything(const struct habitat *h)
{
	return habitat_knows(h, PART_CONF) && habitat_knows(h, PART_DEVICES) &&
	       habitat_knows(h, PART_NODES) && habitat_knows(h, PART_LIBRARIES);
}

/* /proc has the environment that a process started with, and nothing that it set later. */
static void infer_nccl_fallback(struct advice *a)
{
	advice_infer(a, "NCCL fell back to TCP.");
	if (knows_everything(a->h)) {
		advice_infer(
			a,
			"Nothing in its devices, libraries or starting environment explains it, so the program changed a setting itself, or followed a peer.");
		advice_act(a, "With NCCL_DEBUG=INFO, its log says why.");
	} else {
		advice_infer(
			a,
			"It does so when it can open no RDMA device: NCCL_IB_DISABLE is set, NCCL_IB_HCA matches nothing, or the container lacks /dev/infiniband or libibverbs.");
		advice_act(
			a,
			"Give the job its RDMA devices; planestat preflight, run in its place, says what it lacks.");
	}
	/* NCCL does not fall back for that, but it would stop the restarted job. */
	if (memlock_is_low(a)) {
		append(a->f->cause, " Its locked-memory limit (memlock), %s, is too low for RDMA.",
		       text_bytes(a->h->memlock).s);
		advice_act(a, "Set LimitMEMLOCK=infinity on slurmd or the container runtime.");
	}
	advise_nccl_rdma(a);
}

static void explain_nccl_fallback(struct advice *a)
{
	struct picks picks;

	if (!diagnose_nccl_fallback(a))
		infer_nccl_fallback(a);
	nccl_bootstrap(a->h, &picks);
	if (picks.n && interface_defect(a->model, picks.at->interface))
		advise_interfaces(a, SET_NCCL_SOCKET_IFNAME);
	if (a->settings.values[SET_NCCL_NET][0])
		advice_act(a, "NCCL_NET makes the next fallback an error.");
}

/* Gloo has only TCP. Each rank listens on one address, and tells it to the others. */
static void explain_gloo(struct advice *a)
{
	const struct offence *offence = a->f->offence;
	struct word missing;
	struct picks picks;

	gloo_interfaces(a->h, &picks, &missing);
	if (!habitat_knows(a->h, PART_SETTINGS) ||
	    !diagnose_picks(a, "Gloo", &picks, SET_GLOO_SOCKET_IFNAME)) {
		if (picks.n && habitat_knows(a->h, PART_SETTINGS))
			advice_infer(
				a,
				"Gloo should take %s here (%s), so another rank advertised an address on %s, or the program chose its own device.",
				picks.at->interface->name, picks.at->why, offence->netdev);
		else
			advice_infer(
				a,
				"Unless GLOO_SOCKET_IFNAME is set, Gloo takes the address that the host name resolves to.");
		advise_interfaces(a, SET_GLOO_SOCKET_IFNAME);
	}
	if (offence->nr_peers && !addr_is_absent(&offence->local))
		append(a->f->cause, " Its sockets are from %s to %s.", addr_text(&offence->local).s,
		       addr_text(offence->peers).s);
	advice_act(
		a,
		"Every rank needs the setting, with a whole name: NCCL's ^ and = are not understood.");
}

static void explain_fallback(struct advice *a, enum ps_opening library)
{
	if (library == PS_OPENING_NCCL) {
		explain_nccl_fallback(a);
	} else if (library == PS_OPENING_OPEN_MPI && !diagnose_mpi_fallback(a)) {
		advice_infer(
			a,
			"Open MPI is using its TCP transport, which takes every interface unless told otherwise: it was asked for, or UCX is missing or found no RDMA device.");
		advice_set(a, OMPI_MCA_pml, "ucx");
		advise_ucx_devices(a);
	} else if (library == PS_OPENING_UCX && !diagnose_ucx_fallback(a)) {
		advice_infer(
			a,
			"UCX is using its TCP transport: UCX_TLS or UCX_NET_DEVICES allows it, or a peer could open no RDMA device.");
		advice_set(a, UCX_TLS, "^tcp");
		advise_ucx_devices(a);
	}
}

static void explain_on_tcp_plane(struct advice *a, enum ps_opening library)
{
	enum variable variable = SET_NCCL_SOCKET_IFNAME;
	struct picks picks;

	if (library == PS_OPENING_OPEN_MPI) {
		variable = SET_OMPI_MCA_btl_tcp_if_include;
		mpi_interfaces(a->h, &picks);
	} else if (library == PS_OPENING_UCX) {
		variable = SET_UCX_NET_DEVICES;
		ucx_interfaces(a->h, &picks);
	} else {
		nccl_interfaces(a->h, &picks);
	}
	if (habitat_knows(a->h, PART_CONF) && habitat_knows(a->h, PART_INTERFACES) &&
	    diagnose_picks(a, opening_name(library), &picks, variable))
		return;

	if (!interface_on(a->model, a->h, compute_planes(a->model))) {
		a->f->blame = BLAME_NODE;
		advice_observe(
			a, "No port of the compute plane is up, with an address, on this node.");
		advice_act(a, "Check its links and driver, then restart the job.");
		return;
	}
	advice_infer(
		a,
		"%s, here or on a peer, was left to choose its interfaces, or was told to use %s.",
		opening_name(library), a->f->offence->netdev);
	advise_interfaces(a, variable);
}

/* With no signature: NCCL, if it has reason to be using TCP there, and otherwise Gloo. */
static enum ps_opening library_of(const struct advice *a)
{
	const struct offence *offence = a->f->offence;
	const struct habitat *h = a->h;
	bool tcp = nccl_transport(h) == TRANSPORT_TCP;
	struct picks picks;

	if (offence->opening == PS_OPENING_NCCL || offence->opening == PS_OPENING_OPEN_MPI ||
	    offence->opening == PS_OPENING_UCX || offence->opening == PS_OPENING_GLOO)
		return offence->opening;
	if (!habitat_knows(h, PART_CONF) || offence->verdict.code == PS_GPU_TCP_FALLBACK ||
	    offence->inference == INFERRED_FROM_FRAMING)
		return PS_OPENING_NCCL;
	if (rail_planes(a->model))
		return tcp ? PS_OPENING_NCCL : PS_OPENING_GLOO;
	nccl_interfaces(h, &picks);
	for (size_t i = 0; i < picks.n; i++)
		if (!(interface_planes(a->model, picks.at[i].interface) & compute_planes(a->model)))
			return PS_OPENING_NCCL;
	return PS_OPENING_GLOO;
}

static void explain_collective_tcp(struct advice *a)
{
	const struct offence *offence = a->f->offence;
	enum ps_opening library = library_of(a);

	if (offence->hidden && !offence->opening) {
		advice_infer(a, "Which library it is, and why, shows only in its own settings.");
		advice_act(a, "Run planestat findings as root, or as the job's user.");
		return;
	}
	if (library == PS_OPENING_GLOO && offence->opening != PS_OPENING_GLOO)
		advice_infer(a,
			     "NCCL has no reason to use TCP there, so this is most likely Gloo.");
	if (library == PS_OPENING_GLOO)
		explain_gloo(a);
	else if (PS_PLANE_BIT(offence->verdict.expected) & a->model->s.tables.tcp_planes)
		explain_on_tcp_plane(a, library);
	else
		explain_fallback(a, library);
}

static void explain_collective_rdma(struct advice *a)
{
	const struct offence *offence = a->f->offence;
	const struct habitat *h = a->h;
	const struct habitat_hca *hca = habitat_hca(h, offence->device, 0);
	bool nccl = (h->uses & USES_NCCL) || habitat_get(h, SET_NCCL_IB_HCA);
	bool ucx = (h->uses & USES_UCX) || habitat_get(h, SET_UCX_NET_DEVICES);
	/* A program that brings its own verbs is using a port that we would say it cannot. */
	bool found = rail_planes(a->model) && (!hca || hca_opens(h, hca)) && diagnose_verbs(a);

	if (hca && habitat_knows(h, PART_CONF)) {
		/* NCCL makes ordinary queue pairs, so one known only from counters is UCX's. */
		bool by_nccl = nccl && nccl_hca(h, hca).kept &&
			       !(ucx && offence->inference == INFERRED_FROM_COUNTERS);

		if (by_nccl)
			found |= diagnose_nccl_hcas(a);
		else if (ucx && ucx_takes_hca(h, hca))
			found |= diagnose_ucx_hcas(a);
	}
	if (!found && (nccl || ucx) && habitat_knows(h, PART_CONF))
		advice_infer(a,
			     "Its settings leave out %s, so the program named that device itself.",
			     offence->device);
	else if (!found)
		advice_infer(
			a,
			"The job was pointed at %s, or took every RDMA device, as NCCL and UCX do unless told which.",
			offence->device);
	advise_nccl_hcas(a);
	advise_ucx_devices(a);
}

static void explain_address(struct advice *a, const char *action)
{
	const struct offence *offence = a->f->offence;
	const struct ps_subnet *subnet = plane_subnet(a->model, offence->verdict.expected, NULL);
	struct finding *f = a->f;

	if (offence->owner.kernel || offence->verdict.code == PS_MANAGEMENT_ON_COMPUTE)
		f->blame = BLAME_NODE;
	advice_infer(a,
		     "The server is reached by a name or an address that is not on the %s plane.",
		     f->expected_plane);
	advice_act(a, "%s the server's address on the %s plane%s%s.", action, f->expected_plane,
		   subnet ? ", in " : "",
		   subnet ? addr_prefix_text(&subnet->prefix, subnet->length).s : "");
}

static void explain_route(struct advice *a)
{
	const struct offence *offence = a->f->offence;

	a->f->blame = BLAME_NODE;
	if (!offence->nr_peers) {
		advice_infer(a, "Routing sends traffic for the %s plane by %s.",
			     a->f->expected_plane, offence->netdev);
		advice_act(
			a,
			"Run planestat findings as root to see the peer, and the route that it needs.");
	} else if (!offence->bytes.tx) {
		a->f->blame = BLAME_FABRIC;
		advice_infer(
			a,
			"This node sent none of it: the peer's routes, or its ARP entry for this node, lead to %s.",
			offence->netdev);
		advice_act(a, "Check the routes and neighbours of %s.",
			   addr_text(offence->peers).s);
	} else {
		diagnose_egress(a, offence->peers, offence->verdict.expected, offence->netdev);
	}
}

void explain_offence(const struct model *model, struct finding *f)
{
	const struct ps_verdict *v = &f->offence->verdict;
	bool to_right_plane = v->peer_plane == v->expected;
	struct habitat habitat;
	struct advice a = { model, &habitat, f };

	model_habitat(model, f->offence->owner.pid, &habitat);
	f->blame = BLAME_JOB;
	if (v->code == PS_GPU_LEAK_RDMA) {
		explain_collective_rdma(&a);
	} else if (v->code == PS_GPU_TCP_FALLBACK ||
		   (v->code == PS_GPU_LEAK_TCP && !to_right_plane)) {
		explain_collective_tcp(&a);
	} else if (to_right_plane || v->code == PS_WRONG_EGRESS) {
		explain_route(&a);
	} else if (v->code == PS_STORAGE_LEAK) {
		explain_address(&a, "Mount or connect by");
	} else {
		explain_address(&a, "Point the client at");
		advice_act(&a, "Have the service listen only there.");
	}
	advice_finish(&a, "Restart the job");
}
