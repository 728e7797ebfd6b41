// SPDX-License-Identifier: GPL-2.0-only
/* Whether a job's ranks would find each other: the addresses that they advertise, meet at and route to. */
#include "lib/addr.h"
#include "rules/forecast.h"

static __u16 inband_planes(const struct model *model)
{
	return model->s.tables.by_role[PS_ROLE_INBAND];
}

/* On a workstation, a job that can reach no other node has lost nothing. */
static bool is_clustered(const struct forecast *forecast)
{
	return compute_planes(forecast->model) || forecast->model->s.map_path[0] ||
	       forecast_has_peers(forecast);
}

/* A pod's address is routed throughout its cluster, whatever the map says. */
static bool is_in_pod(const struct habitat *h)
{
	return habitat_get(h, SET_KUBERNETES_SERVICE_HOST);
}

/* Docker's and Podman's default networks, which are the same on every node. */
static bool is_runtimes_default(const union ps_addr *addr)
{
	union ps_addr docker = { .bytes = { [10] = 0xff, 0xff, 172, 17 } };
	union ps_addr podman = { .bytes = { [10] = 0xff, 0xff, 10, 88 } };

	return addr_within(addr, &docker, 96 + 16) || addr_within(addr, &podman, 96 + 16);
}

static bool is_container_private(const struct forecast *forecast,
				 const struct habitat_interface *interface)
{
	return interface->contained && !is_in_pod(forecast->h) &&
	       (!interface_planes(forecast->model, interface) ||
		(!forecast->model->s.map_path[0] && is_runtimes_default(&interface->addr)));
}

static void advise_advertising(struct advice *a)
{
	if (habitat_get(a->h, SET_NCCL_COMM_ID))
		advice_act(
			a,
			"Give NCCL_COMM_ID the first rank's address on the in-band plane, or unset it.");
	advise_interfaces(a, SET_NCCL_SOCKET_IFNAME);
	if (!a->settings.values[SET_NCCL_SOCKET_IFNAME][0])
		advice_act(
			a,
			"Give the job an interface that other nodes reach, and name it in NCCL_SOCKET_IFNAME.");
	else if (!habitat_get(a->h, SET_OMPI_MCA_btl_tcp_if_exclude))
		advise_interfaces(a, SET_OMPI_MCA_btl_tcp_if_include);
}

static void judge_no_bootstrap(struct forecast *forecast, struct advice *a)
{
	const struct habitat *h = forecast->h;
	enum variable variable = habitat_get(h, SET_NCCL_COMM_ID) ? SET_NCCL_COMM_ID :
								    SET_NCCL_SOCKET_IFNAME;

	if (h->more_interfaces || (variable == SET_NCCL_COMM_ID && !h->names[NAME_COMM_ID].known)) {
		model_blind(forecast->model, "NCCL's bootstrap interface: %s",
			    h->more_interfaces ? "there are too many addresses to list" :
						 "NCCL_COMM_ID could not be resolved");
		return;
	}
	if (habitat_get(h, variable))
		advice_observe(a, "%s matches no interface that is up and has an address.",
			       setting_text(h, variable).text);
	else
		advice_observe(a, "No interface is up with an address.");
	diagnose_nccl_selector(a, SET_NCCL_SOCKET_IFNAME);
	advise_advertising(a);
	forecast_raise(forecast, a, "bootstrap-wrong", SEVERITY_FAULT,
		       "NCCL would find no interface, and would not start");
}

static void judge_bootstrap(struct forecast *forecast)
{
	const struct habitat_interface *interface;
	const char *defect, *selector = habitat_get(forecast->h, SET_NCCL_SOCKET_IFNAME);
	FORECAST_ADVICE(a, forecast);
	enum severity severity;
	struct picks picks;

	nccl_bootstrap(a.h, &picks);
	if (!picks.n) {
		judge_no_bootstrap(forecast, &a);
		return;
	}
	interface = picks.at->interface;
	defect = interface_defect(a.model, interface);
	a.f->netdev = interface->name;
	if (is_container_private(forecast, interface)) {
		advice_observe(&a,
			       "%s (%s) is the container's own address, behind this node's NAT.",
			       interface->name, addr_text(&interface->addr).s);
		advice_act(&a, "Run the container on the host's network: --network host.");
		if (is_clustered(forecast))
			forecast_raise(
				forecast, &a, "bootstrap-wrong", SEVERITY_WARNING,
				"NCCL would advertise an address that other nodes cannot reach");
		return;
	}
	if (!defect && (interface_planes(a.model, interface) || interface->contained ||
			!interface_on(a.model, a.h, inband_planes(a.model))))
		return;
	/* A workstation is told only of a choice that looks like an accident. */
	if (!is_clustered(forecast) && !(selector && *selector == '^') && !interface->inward)
		return;
	if (is_clustered(forecast))
		severity = defect ? SEVERITY_FAULT : SEVERITY_WARNING;
	else
		severity = defect && interface->bridge ? SEVERITY_WARNING : SEVERITY_INFO;

	advice_observe(&a, "NCCL takes the first interface that it keeps, %s (%s): %s. It %s.",
		       interface->name, addr_text(&interface->addr).s, picks.at->why,
		       defect ?: "is in no plane");
	if (selector && *selector == '^')
		advice_observe(
			&a,
			"%s replaces NCCL's own exclusions, and keeps all that it does not name.",
			setting_text(a.h, SET_NCCL_SOCKET_IFNAME).text);
	diagnose_nccl_selector(&a, SET_NCCL_SOCKET_IFNAME);
	advise_advertising(&a);
	forecast_raise(forecast, &a, "bootstrap-wrong", severity,
		       "NCCL would advertise %s, which other nodes %s reach", interface->name,
		       defect ? "cannot" : "may not");
}

/* Whether NCCL's own sockets are on the rails, as they are for TCP, and by default over IPoIB. */
static bool nccl_is_on_rails(const struct forecast *forecast)
{
	struct picks picks;

	nccl_bootstrap(forecast->h, &picks);
	return picks.n && (interface_planes(forecast->model, picks.at->interface) &
			   compute_planes(forecast->model));
}

/* The job may not use Gloo at all, or only for a few small messages. */
static void judge_gloo(struct forecast *forecast)
{
	const struct habitat *h = forecast->h;
	bool wanted = forecast_has_peers(forecast) || habitat_get(h, SET_GLOO_SOCKET_IFNAME);
	FORECAST_ADVICE(a, forecast);
	struct word missing;
	struct picks picks;
	const char *defect;

	if (!gloo_interfaces(h, &picks, &missing)) {
		advice_observe(&a, "%s names \"%s\", which is no interface with an address.",
			       setting_text(h, SET_GLOO_SOCKET_IFNAME).text, missing.s);
		advice_observe(
			&a, "Gloo takes whole names: NCCL's prefixes, ^ and = are not understood.");
		advise_interfaces(&a, SET_GLOO_SOCKET_IFNAME);
		forecast_raise(forecast, &a, "gloo-wrong", SEVERITY_FAULT, "Gloo would not start");
		return;
	}
	if (!picks.n && wanted && !h->more_interfaces)
		model_blind(forecast->model,
			    "Gloo's interface: the host name could not be resolved");
	if (!picks.n || !is_clustered(forecast))
		return;

	a.f->netdev = picks.at->interface->name;
	defect = interface_defect(a.model, picks.at->interface);
	if (defect && (wanted || h->names[NAME_HOST].n)) {
		advice_observe(&a, "Gloo takes %s: %s. It %s.", a.f->netdev, picks.at->why, defect);
		advise_interfaces(&a, SET_GLOO_SOCKET_IFNAME);
		forecast_raise(forecast, &a, "gloo-wrong",
			       wanted ? SEVERITY_WARNING : SEVERITY_INFO,
			       "Gloo would advertise %s, which other nodes cannot reach",
			       a.f->netdev);
	} else if (!defect && nccl_is_on_rails(forecast) &&
		   !habitat_get(h, SET_GLOO_SOCKET_IFNAME) &&
		   diagnose_picks(&a, "Gloo", &picks, SET_GLOO_SOCKET_IFNAME)) {
		forecast_raise(
			forecast, &a, "gloo-wrong", SEVERITY_INFO,
			"Gloo would follow the host name, and not join NCCL on the compute plane");
	}
}

static void advise_rendezvous(struct advice *a, bool here)
{
	const struct habitat_interface *inband =
		interface_on(a->model, a->h, inband_planes(a->model));
	const struct ps_subnet *subnet =
		plane_subnet(a->model, ps_first_plane(inband_planes(a->model)), NULL);

	advice_act(a, "Give the launcher the first node's in-band address with --master_addr%s%s.",
		   subnet ? ", in " : "",
		   subnet ? addr_prefix_text(&subnet->prefix, subnet->length).s : "");
	if (here && inband)
		advice_set(a, MASTER_ADDR, "%s", addr_text(&inband->addr).s);
}

/* As words that follow its address, or NULL. */
static const char *rendezvous_defect(const struct forecast *forecast, const union ps_addr *addr)
{
	const struct habitat_interface *own = habitat_interface_at(forecast->h, addr);
	const struct habitat_route *route = habitat_route(forecast->h, addr, NULL);

	if (own && own->loopback && !forecast->nr_peers)
		return NULL;
	if (own)
		return interface_defect(forecast->model, own);
	return route && !route->netdev[0] ? "has no route from here" : NULL;
}

static void judge_rendezvous(struct forecast *forecast)
{
	const struct resolved *master = &forecast->h->names[NAME_MASTER];
	const struct model *model = forecast->model;
	bool here = master->n && habitat_interface_at(forecast->h, master->addrs);
	__u16 planes = address_planes(model, forecast->h, master->addrs);
	const char *defect = master->n ? rendezvous_defect(forecast, master->addrs) :
					 "does not resolve";
	FORECAST_ADVICE(a, forecast);

	if (!master->name[0])
		return;
	if (!master->known) {
		model_blind(forecast->model, "where MASTER_ADDR is: %s could not be resolved",
			    master->name);
		return;
	}
	if (!defect && ((planes & (inband_planes(model) | compute_planes(model))) ||
			addr_is_loopback(master->addrs) ||
			!plane_subnet(model, ps_first_plane(inband_planes(model)), NULL) ||
			/* An inferred map knows only this node's own subnets. */
			(!planes && (is_in_pod(forecast->h) || (!here && !model->s.map_path[0])))))
		return;

	advice_observe(&a, "%s%s%s%s %s%s.", setting_text(a.h, SET_MASTER_ADDR).text,
		       master->n ? " (" : "", master->n ? addr_text(master->addrs).s : "",
		       master->n ? ")" : "", defect ?: "is on ",
		       defect ? "" : planes_text(model, planes).s);
	if (here)
		advice_observe(&a, "Some launchers take the first address of the first node.");
	advise_rendezvous(&a, here);
	a.f->actual_plane = model_plane_name(model, ps_first_plane(planes));
	forecast_raise(forecast, &a, "rendezvous-wrong", defect ? SEVERITY_FAULT : SEVERITY_WARNING,
		       "the rendezvous address is outside the in-band plane");
}

static void judge_peer(struct forecast *forecast, const union ps_addr *peer)
{
	const struct habitat_route *route = habitat_route(forecast->h, peer, NULL);
	const struct habitat_interface *out =
		route ? habitat_interface_named(forecast->h, route->netdev) : NULL;
	const struct ps_tables *t = &forecast->model->s.tables;
	__u16 expected = ps_peer_planes(t, peer) & t->hosted;
	__u16 actual = out ? interface_planes(forecast->model, out) : 0;
	FORECAST_ADVICE(a, forecast);

	if (!route || route->local)
		return;
	if (!route->netdev[0]) {
		a.f->blame = BLAME_NODE;
		advice_observe(&a, "The job's network namespace has no route to it.");
		advice_act(&a, "Add one, by the gateway of the plane that it is on.");
		forecast_raise(forecast, &a, "peer-unreachable", SEVERITY_FAULT,
			       "%s cannot be reached", addr_text(peer).s);
		return;
	}
	/* Beyond a container's veth, the node's own routes decide. */
	if (!expected || (expected & actual) || (out && out->contained && !actual))
		return;
	diagnose_egress(&a, peer, ps_first_plane(expected), route->netdev);
	a.f->netdev = route->netdev;
	a.f->expected_plane = model_plane_name(a.model, ps_first_plane(expected));
	a.f->actual_plane = model_plane_name(a.model, ps_ip_plane(t, actual));
	forecast_raise(forecast, &a,
		       ps_code_name(expected & t->tcp_planes ? PS_GPU_LEAK_TCP : PS_WRONG_EGRESS),
		       expected & t->tcp_planes ? SEVERITY_FAULT : SEVERITY_WARNING,
		       "traffic to %s would leave by %s", addr_text(peer).s, route->netdev);
}

void forecast_addresses(struct forecast *forecast)
{
	judge_bootstrap(forecast);
	judge_gloo(forecast);
	judge_rendezvous(forecast);
	for (size_t i = 0; i < forecast->nr_peers; i++)
		judge_peer(forecast, &forecast->peers[i]);
}
