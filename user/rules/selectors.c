// SPDX-License-Identifier: GPL-2.0-only
/* Settings, or their absence, that let a library take a port outside the compute plane. */
#include "lib/addr.h"
#include "rules/advice.h"

#define NAMED 4

/* A list shared by unlike nodes rightly has names that match nothing here; a mark inside one is a slip. */
bool diagnose_nccl_selector(struct advice *a, enum variable variable)
{
	const char *list = habitat_get(a->h, variable) ?: "";
	struct word entry;

	list += *list == '^';
	for (list += *list == '='; list_next(&list, &entry);) {
		if (strchr("^=", *entry.s))
			advice_observe(
				a,
				"Only one leading ^ or = counts in %s, so \"%s\" matches nothing.",
				setting_name(variable), entry.s);
		else if (strpbrk(entry.s, "*?[ \"'"))
			advice_observe(
				a,
				"NCCL knows no wildcards, quotes or spaces, so \"%s\" matches nothing.",
				entry.s);
		else
			continue;
		return true;
	}
	return false;
}

/* If it may open none, it is judged by what it would take once it could. */
static bool is_stray(const struct model *model, const struct habitat *h,
		     const struct habitat_hca *hca)
{
	bool any = false;

	habitat_for_each(other, h, hcas)
		any |= hca_is_permitted(other);
	return (!any || hca_is_permitted(hca)) && !(hca_planes(model, hca) & compute_planes(model));
}

static bool nccl_takes_hca(const struct habitat *h, const struct habitat_hca *hca)
{
	return nccl_hca(h, hca).kept;
}

typedef bool taker(const struct habitat *h, const struct habitat_hca *hca);

/* A storage port is the lesser harm, so another is preferred. */
static const struct habitat_hca *find_stray(const struct model *model, const struct habitat *h,
					    taker *takes)
{
	const struct habitat_hca *first = NULL;

	habitat_for_each(hca, h, hcas) {
		if (!takes(h, hca) || !is_stray(model, h, hca))
			continue;
		if (hca_planes(model, hca) & ~model->s.tables.by_role[PS_ROLE_STORAGE])
			return hca;
		first = first ?: hca;
	}
	return first;
}

const struct habitat_hca *nccl_stray_hca(const struct model *model, const struct habitat *h)
{
	return find_stray(model, h, nccl_takes_hca);
}

const struct habitat_hca *ucx_stray_hca(const struct model *model, const struct habitat *h)
{
	return find_stray(model, h, ucx_takes_hca);
}

static void tell_strays(struct advice *a, const char *library, enum variable variable, taker *takes)
{
	const char *value = habitat_get(a->h, variable);
	char list[NAMED * 2 * sizeof(struct word)] = "";
	unsigned int n = 0;

	habitat_for_each(hca, a->h, hcas)
		if (takes(a->h, hca) && is_stray(a->model, a->h, hca) && n++ < NAMED)
			append(list, "%s%s (%s)", *list ? ", " : "", hca->device,
			       model_plane_name(a->model, ps_rdma_plane(&a->model->s.tables, hca_planes(a->model, hca))) ?:
				       "no plane");
	if (n > NAMED)
		append(list, " and %u more", n - NAMED);
	if (value && *value)
		advice_observe(a, "%s selects %s.", setting_text(a->h, variable).text, list);
	else
		advice_observe(a, "%s is not set, so %s may take any RDMA port, even %s.",
			       setting_name(variable), library, list);
}

bool diagnose_nccl_hcas(struct advice *a)
{
	const struct habitat_hca *stray = nccl_stray_hca(a->model, a->h);
	struct selection selection;

	if (!stray)
		return false;
	tell_strays(a, "NCCL", SET_NCCL_IB_HCA, nccl_takes_hca);
	selection = nccl_hca(a->h, stray);
	if (selection.by_prefix)
		advice_observe(a, "With no leading =, %s is a prefix, and so matches %s.",
			       selection.entry.s, stray->device);
	diagnose_nccl_selector(a, SET_NCCL_IB_HCA);
	advise_nccl_hcas(a);
	return true;
}

bool diagnose_ucx_hcas(struct advice *a)
{
	if (!ucx_stray_hca(a->model, a->h))
		return false;
	tell_strays(a, "UCX", SET_UCX_NET_DEVICES, ucx_takes_hca);
	advise_ucx_devices(a);
	return true;
}

bool diagnose_picks(struct advice *a, const char *library, const struct picks *picks,
		    enum variable variable)
{
	__u16 compute = compute_planes(a->model);

	for (const struct pick *pick = picks->at; pick < picks->at + picks->n; pick++) {
		__u16 planes = interface_planes(a->model, pick->interface);

		if (planes & compute)
			continue;
		advice_observe(a, "%s takes %s, on %s: %s.", library, pick->interface->name,
			       planes_text(a->model, planes).s, pick->why);
		if (habitat_get(a->h, variable))
			advice_observe(a, "The job has %s.", setting_text(a->h, variable).text);
		else
			advice_observe(a, "%s is not set.", setting_name(variable));
		if (!interface_on(a->model, a->h, compute)) {
			advice_observe(
				a,
				"No interface of the compute plane is up, with an address, in the job's network namespace.");
			advice_act(
				a,
				"Give the job one: the host's network, or a secondary network in a pod.");
		} else if (variable == SET_UCX_NET_DEVICES) {
			advise_ucx_devices(a);
		} else {
			advise_interfaces(a, variable);
		}
		return true;
	}
	return false;
}

const char *interface_defect(const struct model *model, const struct habitat_interface *interface)
{
	if (interface->loopback)
		return "is loopback";
	if (!interface->running)
		return "is down";
	if (interface_is_rdma_only(model, interface))
		return "is in a VRF that the job's sockets are not in";
	if (interface_planes(model, interface))
		return NULL;
	if (interface->inward)
		return interface->bridge ? "is a bridge for this node's own containers or guests" :
					   "leads only to this node's own containers or guests";
	return addr_is_link_local(&interface->addr) ? "has only a link-local address" : NULL;
}
