// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether a job's data would take the compute plane. NCCL is always judged. UCX and Open MPI are
 * judged only by settings of their own, since most jobs use neither.
 */
#include "lib/addr.h"
#include "rules/forecast.h"

static void place(struct advice *a, __u16 actual)
{
	a->f->expected_plane = model_plane_name(a->model, ps_first_plane(compute_planes(a->model)));
	a->f->actual_plane = model_plane_name(a->model, ps_ip_plane(&a->model->s.tables, actual));
}

static const struct habitat_interface *first_stray(const struct model *model,
						   const struct picks *picks)
{
	for (size_t i = 0; i < picks->n; i++)
		if (!(interface_planes(model, picks->at[i].interface) & compute_planes(model)))
			return picks->at[i].interface;
	return NULL;
}

static void raise_fallback(struct forecast *forecast, struct advice *a, const char *library,
			   const struct picks *picks)
{
	const struct habitat_interface *stray = first_stray(a->model, picks);
	const struct habitat_interface *used = stray ?: picks->n ? picks->at->interface : NULL;

	place(a, used ? interface_planes(a->model, used) : 0);
	a->f->netdev = used ? used->name : NULL;
	forecast_raise(forecast, a, ps_code_name(stray ? PS_GPU_LEAK_TCP : PS_GPU_TCP_FALLBACK),
		       SEVERITY_FAULT, "%s would fall back to TCP%s%s", library, used ? " on " : "",
		       used ? used->name : "");
}

/*
 * Left to itself, a library takes the port nearest each GPU, and that is seldom a storage one.
 * One that it cannot open is only the next fault in line.
 */
static void raise_stray(struct forecast *forecast, struct advice *a, const char *library,
			const struct habitat_hca *stray, bool asked)
{
	__u16 planes = hca_planes(a->model, stray);
	bool likely = hca_opens(a->h, stray) &&
		      (asked || (planes & ~a->model->s.tables.by_role[PS_ROLE_STORAGE]));

	place(a, planes);
	a->f->device = stray->device;
	forecast_raise(forecast, a, ps_code_name(PS_GPU_LEAK_RDMA),
		       likely ? SEVERITY_FAULT : SEVERITY_WARNING, "%s %s use %s, on %s", library,
		       likely ? "would" : "may", stray->device, planes_text(a->model, planes).s);
}

static void judge_nccl_fallback(struct forecast *forecast)
{
	enum transport transport = nccl_transport(forecast->h);
	FORECAST_ADVICE(a, forecast);
	struct picks picks;

	if (!diagnose_nccl_fallback(&a))
		return;
	nccl_interfaces(forecast->h, &picks);
	if (transport == TRANSPORT_TCP) {
		raise_fallback(forecast, &a, "NCCL", &picks);
		return;
	}
	/* A selector that has only the wrong ports is told with those. */
	if (transport == TRANSPORT_RDMA && nccl_stray_hca(a.model, a.h))
		return;
	place(&a, 0);
	forecast_raise(forecast, &a, "transport-missing", SEVERITY_FAULT,
		       "NCCL would find no transport for the compute plane");
}

static void judge_nccl_hcas(struct forecast *forecast)
{
	const struct habitat_hca *stray = nccl_stray_hca(forecast->model, forecast->h);
	const char *selector = habitat_get(forecast->h, SET_NCCL_IB_HCA) ?: "";
	unsigned int rails = 0, kept = 0;
	FORECAST_ADVICE(a, forecast);
	bool slip = false;

	if (stray) {
		if (nccl_transport(a.h) == TRANSPORT_RDMA)
			diagnose_verbs(&a);
		diagnose_nccl_hcas(&a);
		raise_stray(forecast, &a, "NCCL", stray, *selector);
		return;
	}
	habitat_for_each(hca, a.h, hcas) {
		struct selection selection = nccl_hca(a.h, hca);

		if (!hca_is_rail(a.model, hca) || !hca_is_permitted(hca) || hca_is_efa(hca))
			continue;
		rails++;
		kept += selection.kept;
		if (*selector == '^' && selection.by_prefix && !slip) {
			advice_observe(&a,
				       "With no = after the ^, %s is a prefix, and so excludes %s.",
				       selection.entry.s, hca->device);
			slip = true;
		}
	}
	if (!kept || kept == rails)
		return;
	advice_observe(&a, "%s leaves the others out.", setting_text(a.h, SET_NCCL_IB_HCA).text);
	slip |= diagnose_nccl_selector(&a, SET_NCCL_IB_HCA);
	advise_nccl_hcas(&a);
	forecast_raise(forecast, &a, "rails-unused", slip ? SEVERITY_WARNING : SEVERITY_INFO,
		       "NCCL would use %u of %u rails", kept, rails);
}

static void judge_ucx(struct forecast *forecast)
{
	const struct habitat *h = forecast->h;
	const struct habitat_hca *stray = ucx_stray_hca(forecast->model, h);
	FORECAST_ADVICE(a, forecast);
	struct picks picks;

	if (mpi_shuns_ucx(h) && diagnose_mpi_fallback(&a)) {
		mpi_interfaces(h, &picks);
		raise_fallback(forecast, &a, "Open MPI", &picks);
	} else if (!habitat_get(h, SET_UCX_TLS) && !habitat_get(h, SET_UCX_NET_DEVICES)) {
		return;
	} else if (stray && ucx_allows_rdma(h) && diagnose_ucx_hcas(&a)) {
		raise_stray(forecast, &a, "UCX", stray, habitat_get(h, SET_UCX_NET_DEVICES));
	} else if (diagnose_ucx_fallback(&a)) {
		ucx_interfaces(h, &picks);
		raise_fallback(forecast, &a, "UCX", &picks);
	}
}

static bool is_routed(const struct forecast *forecast)
{
	habitat_for_each(route, forecast->h, routes)
		if (!addr_is_absent(&route->gateway) &&
		    (ps_peer_planes(&forecast->model->s.tables, &route->to) &
		     rail_planes(forecast->model)))
			return true;
	return false;
}

static bool judge_gid(struct forecast *forecast, const struct habitat_hca *hca, const char *library,
		      long long index)
{
	FORECAST_ADVICE(a, forecast);

	if (!diagnose_gid(&a, hca, index, is_routed(forecast)))
		return false;
	a.f->device = hca->device;
	forecast_raise(forecast, &a, "gid-wrong", a.f->severity,
		       "%s would use GID index %lld, which is the wrong one", library, index);
	return true;
}

/* The rails are alike, so the first that is wrong speaks for all. */
static void judge_keys(struct forecast *forecast)
{
	const struct habitat *h = forecast->h;
	const char *ucx = habitat_get(h, SET_UCX_IB_GID_INDEX) ?: "auto";
	bool gid = false, pkey = false;

	habitat_for_each(hca, h, hcas) {
		bool nccl = nccl_hca(h, hca).kept;
		FORECAST_ADVICE(a, forecast);

		if (!hca_is_rail(forecast->model, hca))
			continue;
		if (!gid && nccl)
			gid = judge_gid(forecast, hca, "NCCL", nccl_gid(h, hca));
		if (!gid && strcasecmp(ucx, "auto") && ucx_takes_hca(h, hca))
			gid = judge_gid(forecast, hca, "UCX",
					habitat_number(h, SET_UCX_IB_GID_INDEX, 0));
		if (pkey || !nccl ||
		    !diagnose_pkey(&a, hca, habitat_number(h, SET_NCCL_IB_PKEY, 0)))
			continue;
		pkey = true;
		a.f->device = hca->device;
		forecast_raise(forecast, &a, "pkey-wrong", SEVERITY_FAULT,
			       "NCCL's queue pairs would not be in the plane's partition");
	}
}

static void judge_memlock(struct forecast *forecast)
{
	FORECAST_ADVICE(a, forecast);

	if (!memlock_is_low(&a))
		return;
	diagnose_memlock(&a, a.h->memlock);
	forecast_raise(forecast, &a, "memlock-low", SEVERITY_FAULT,
		       "the job could not register its memory");
}

static void judge_sockets(struct forecast *forecast, const char *library, enum variable variable,
			  void (*choose)(const struct habitat *h, struct picks *picks))
{
	const struct habitat_interface *stray;
	FORECAST_ADVICE(a, forecast);
	struct picks picks;

	choose(forecast->h, &picks);
	stray = first_stray(forecast->model, &picks);
	if (!stray || !diagnose_picks(&a, library, &picks, variable))
		return;
	place(&a, interface_planes(a.model, stray));
	a.f->netdev = stray->name;
	forecast_raise(forecast, &a, ps_code_name(PS_GPU_LEAK_TCP), SEVERITY_FAULT,
		       "%s would send data by %s, outside the compute plane", library, stray->name);
}

static void judge_tcp_plane(struct forecast *forecast)
{
	const struct habitat *h = forecast->h;
	const struct habitat_hca *stray = nccl_stray_hca(forecast->model, h);
	enum transport transport = nccl_transport(h);
	FORECAST_ADVICE(a, forecast);

	/* A vendor's plugin has settings of its own for the rails, and leaves NCCL's to the bootstrap. */
	if (transport == TRANSPORT_RDMA && stray && !h->plugin[0] && diagnose_nccl_hcas(&a)) {
		advice_set(&a, NCCL_IB_DISABLE, "1");
		raise_stray(forecast, &a, "NCCL", stray, true);
	} else if (transport == TRANSPORT_NONE) {
		advice_observe(&a, "%s names no transport that NCCL has here.",
			       setting_text(h, SET_NCCL_NET).text);
		advice_set(&a, NCCL_NET, "Socket");
		forecast_raise(forecast, &a, "transport-missing", SEVERITY_FAULT,
			       "NCCL would find no transport for the compute plane");
	}
	if (!habitat_knows(h, PART_INTERFACES))
		return;
	if (!h->plugin[0])
		judge_sockets(forecast, "NCCL", SET_NCCL_SOCKET_IFNAME, nccl_interfaces);
	if (habitat_get(h, SET_UCX_NET_DEVICES) || habitat_get(h, SET_UCX_TLS))
		judge_sockets(forecast, "UCX", SET_UCX_NET_DEVICES, ucx_interfaces);
	if (habitat_get(h, SET_OMPI_MCA_btl_tcp_if_include) || mpi_shuns_ucx(h))
		judge_sockets(forecast, "Open MPI", SET_OMPI_MCA_btl_tcp_if_include,
			      mpi_interfaces);
}

void forecast_transports(struct forecast *forecast)
{
	if (rail_planes(forecast->model)) {
		judge_nccl_fallback(forecast);
		judge_nccl_hcas(forecast);
		judge_ucx(forecast);
		judge_keys(forecast);
		judge_memlock(forecast);
	} else if (compute_planes(forecast->model)) {
		judge_tcp_plane(forecast);
	}
}
