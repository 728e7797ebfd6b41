// SPDX-License-Identifier: GPL-2.0-only
/* Lists what each library would take, and why. It judges nothing. */
#include "lib/addr.h"
#include "rules/forecast.h"

static struct choice *choose(struct forecast *forecast, const char *library, const char *role,
			     const char *name)
{
	struct choice *choice = vec_push(&forecast->choices);

	choice->library = library;
	choice->role = role;
	copy_name(choice->name, name);
	return choice;
}

static void list_picks(struct forecast *forecast, const char *library, const char *role,
		       const struct picks *picks)
{
	for (const struct pick *pick = picks->at; pick < picks->at + picks->n; pick++) {
		struct choice *choice = choose(forecast, library, role, pick->interface->name);

		choice->addr = pick->interface->addr;
		choice->planes = interface_planes(forecast->model, pick->interface);
		copy_name(choice->why, pick->why);
	}
}

static void list_nccl_hca(struct forecast *forecast, const struct habitat_hca *hca,
			  const struct selection *selection)
{
	const struct habitat *h = forecast->h;
	struct choice *choice = choose(forecast, "NCCL", "hca", hca_name(hca).text);
	const struct habitat_gid *gid = habitat_gid(h, hca, nccl_gid(h, hca));
	const char *selector = habitat_get(h, SET_NCCL_IB_HCA) ?: "";

	choice->planes = hca_planes(forecast->model, hca);
	copy_name(choice->why, *selector ? selection_text("NCCL_IB_HCA", selector, selection).text :
					   "by default, every active port");
	if (hca->infiniband)
		append(choice->why, "; partition key index %lld",
		       habitat_number(h, SET_NCCL_IB_PKEY, 0));
	else if (hca->keys_known)
		append(choice->why, "; GID index %lld", nccl_gid(h, hca));
	if (gid) {
		choice->addr = gid->addr;
		append(choice->why, ", RoCE v%u", gid->version);
	}
	if (!hca_opens(h, hca))
		append(choice->why, "; but it cannot be opened");
}

static void list_nccl(struct forecast *forecast)
{
	static const char *const names[] = { "none", "IB", "plugin", "Socket" };
	static const char *const reasons[] = {
		[TRANSPORT_NONE] = "NCCL_NET names one that would not start",
		[TRANSPORT_RDMA] = "it can open an RDMA port",
		[TRANSPORT_PLUGIN] = "a plugin comes first, and chooses its own devices",
		[TRANSPORT_TCP] = "it has no RDMA port, or may use none",
	};
	const struct habitat *h = forecast->h;
	enum transport transport = nccl_transport(h);
	struct choice *choice = choose(forecast, "NCCL", "transport", names[transport]);
	struct picks picks;

	copy_name(choice->why, reasons[transport]);
	if (h->plugin[0])
		append(choice->why, "; it finds %s%s", h->plugin,
		       nccl_plugin_is_tcp(h) ? ", whose provider would be tcp" : "");
	habitat_for_each(hca, h, hcas) {
		struct selection selection = nccl_hca(h, hca);

		if (selection.kept)
			list_nccl_hca(forecast, hca, &selection);
	}
	if (!habitat_knows(h, PART_INTERFACES))
		return;
	nccl_bootstrap(h, &picks);
	list_picks(forecast, "NCCL", "bootstrap", &picks);
	nccl_interfaces(h, &picks);
	list_picks(forecast, "NCCL", "socket", &picks);
}

static void list_gloo(struct forecast *forecast)
{
	const struct habitat_interface *rail =
		interface_on(forecast->model, forecast->h, compute_planes(forecast->model));
	struct choice *last;
	struct word missing;
	struct picks picks;

	gloo_interfaces(forecast->h, &picks, &missing);
	list_picks(forecast, "Gloo", "socket", &picks);
	last = &forecast->choices.at[forecast->choices.n - 1];
	if (picks.n && rail && !(last->planes & compute_planes(forecast->model)))
		append(last->why, "; for bulk data, set GLOO_SOCKET_IFNAME=%s", rail->name);
}

static void list_ucx_hcas(struct forecast *forecast)
{
	const struct habitat *h = forecast->h;

	habitat_for_each(hca, h, hcas) {
		struct choice *choice;

		if (!ucx_allows_rdma(h) || !ucx_takes_hca(h, hca) || !hca_opens(h, hca))
			continue;
		choice = choose(forecast, "UCX", "hca", hca_name(hca).text);
		choice->planes = hca_planes(forecast->model, hca);
		copy_name(choice->why, habitat_get(h, SET_UCX_NET_DEVICES) ?
					       "UCX_NET_DEVICES allows it" :
					       "by default, every active port");
	}
}

static void list_rendezvous(struct forecast *forecast)
{
	const struct resolved *master = &forecast->h->names[NAME_MASTER];
	struct choice *choice;

	if (!master->n)
		return;
	choice = choose(forecast, "PyTorch", "rendezvous", master->name);
	choice->addr = master->addrs[0];
	choice->planes = address_planes(forecast->model, forecast->h, master->addrs);
	copy_name(choice->why, "MASTER_ADDR names it");
}

void forecast_list_choices(struct forecast *forecast)
{
	const struct habitat *h = forecast->h;
	bool has_interfaces = habitat_knows(h, PART_INTERFACES);
	struct picks picks;

	list_nccl(forecast);
	if (has_interfaces)
		list_gloo(forecast);
	list_ucx_hcas(forecast);
	if (!has_interfaces)
		return;
	ucx_interfaces(h, &picks);
	list_picks(forecast, "UCX", "socket", &picks);
	mpi_interfaces(h, &picks);
	list_picks(forecast, "Open MPI", "socket", &picks);
	list_rendezvous(forecast);
}
