// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include "lib/addr.h"
#include "rules/advice.h"

#define VALUE_SHOWN 96

#define ADD_SENTENCE(text, format)                                              \
	do {                                                                    \
		size_t used_;                                                   \
		va_list args_;                                                  \
                                                                                \
		append(text, "%s", *(text) ? " " : "");                         \
		used_ = strlen(text);                                           \
		va_start(args_, format);                                        \
		vsnprintf((text) + used_, sizeof(text) - used_, format, args_); \
		va_end(args_);                                                  \
	} while (0)

void advice_observe(struct advice *a, const char *format, ...)
{
	a->f->cause_observed |= !a->f->cause[0];
	ADD_SENTENCE(a->f->cause, format);
}

void advice_infer(struct advice *a, const char *format, ...)
{
	a->f->cause_observed = false;
	ADD_SENTENCE(a->f->cause, format);
}

void advice_act(struct advice *a, const char *format, ...)
{
	ADD_SENTENCE(a->f->fix, format);
}

void setting_append(char *buffer, size_t size, enum variable variable, const char *value)
{
	/* A selector's own mark stays outside the quotes, where people expect to read it. */
	bool marked = *value == '=' && value[1];

	text_append(buffer, size, "%s=%s", setting_name(variable), marked ? "=" : "");
	text_append_quoted(buffer, size, value + marked);
}

void advice_finish(struct advice *a, const char *opening)
{
	char all[2 * sizeof(a->f->fix)] = "";

	for (int variable = 0; variable < SETTINGS; variable++) {
		if (!a->settings.values[variable][0])
			continue;
		append(all, " ");
		setting_append(all, sizeof(all), variable, a->settings.values[variable]);
	}
	/* A list that is cut would still be taken, and would be wrong. */
	if (strlen(a->f->fix) + strlen(opening) + strlen(all) + sizeof("  with") >
	    sizeof(a->f->fix))
		advice_act(a, "%s with what planestat preflight --env prints.", opening);
	else if (*all)
		advice_act(a, "%s with%s", opening, all);
}

struct phrase setting_text(const struct habitat *h, enum variable variable)
{
	const char *value = habitat_get(h, variable) ?: "";
	const char *file = habitat_file(h, h->settings[variable].origin);
	struct phrase phrase = { "" };

	append(phrase.text, "%s=%.*s%s", setting_name(variable), VALUE_SHOWN, value,
	       strlen(value) > VALUE_SHOWN ? "..." : "");
	if (file)
		append(phrase.text, " (in %s)", file);
	return phrase;
}

__u16 compute_planes(const struct model *model)
{
	return model->s.tables.by_role[PS_ROLE_COMPUTE] & model->s.tables.hosted;
}

__u16 rail_planes(const struct model *model)
{
	return compute_planes(model) & ~model->s.tables.tcp_planes;
}

__u16 hca_planes(const struct model *model, const struct habitat_hca *hca)
{
	const struct ps_tables *t = &model->s.tables;
	int row = ps_find_device(t, hca->device, hca->port);

	/* The agent knows a pod's own device only by its place on the bus. */
	for (int i = 0; row < 0 && hca->pci[0] && i < t->nr_ports; i++)
		if (!strcmp(model->s.ports[i].pci, hca->pci))
			row = i;
	return row < 0 ? 0 : ps_all_served(t, row);
}

__u16 interface_planes(const struct model *model, const struct habitat_interface *interface)
{
	__u16 planes = 0;

	/* An alias has its netdev's name, and then a colon. */
	vec_for_each(address, &model->addresses)
		if (addr_equal(&address->addr, &interface->addr) &&
		    !strncmp(address->netdev, interface->name, strlen(address->netdev)))
			planes |= address->planes;
	if (planes || interface->inward || interface->loopback)
		return planes;
	/* In a namespace of its own, only the address tells. */
	return ps_peer_planes(&model->s.tables, &interface->addr);
}

__u16 address_planes(const struct model *model, const struct habitat *h, const union ps_addr *addr)
{
	const struct habitat_interface *own = habitat_interface_at(h, addr);

	return own ? interface_planes(model, own) : ps_peer_planes(&model->s.tables, addr);
}

bool hca_is_rail(const struct model *model, const struct habitat_hca *hca)
{
	return hca->active && (hca_planes(model, hca) & rail_planes(model));
}

struct word planes_text(const struct model *model, __u16 planes)
{
	struct word word = { "" };

	if (planes)
		append(word.s, "the %s plane",
		       model_plane_name(model, ps_ip_plane(&model->s.tables, planes)));
	else
		append(word.s, "no plane");
	return word;
}

bool interface_is_rdma_only(const struct model *model, const struct habitat_interface *interface)
{
	return interface->in_other_vrf && (interface_planes(model, interface) & rail_planes(model));
}

static bool serves(const struct model *model, const struct habitat_interface *interface,
		   __u16 planes)
{
	return interface->running && (interface_planes(model, interface) & planes) &&
	       !addr_is_link_local(&interface->addr) && !interface_is_rdma_only(model, interface);
}

const struct habitat_interface *interface_on(const struct model *model, const struct habitat *h,
					     __u16 planes)
{
	habitat_for_each(interface, h, interfaces)
		if (serves(model, interface, planes))
			return interface;
	return NULL;
}

/* As they are now, and in the map's order where the model has them. */
static void list_rails(const struct advice *a, char *list, size_t size, bool with_port)
{
	const struct ps_tables *t = &a->model->s.tables;

	for (unsigned int i = 0; i < t->nr_ports + a->h->nr_hcas; i++) {
		struct habitat_hca hca = { 0 };

		if (i < t->nr_ports) {
			copy_name(hca.device, t->ports[i].device);
			hca.port = t->ports[i].rdma_port;
			hca.active = a->model->s.ports[i].up;
		} else {
			hca = a->h->hcas[i - t->nr_ports];
			hca.active &= ps_find_device(t, hca.device, hca.port) < 0;
		}
		if (!hca.device[0] || !hca_is_rail(a->model, &hca))
			continue;
		/* A bare name would take the device's other port too. */
		text_append(list, size, "%s%s", *list ? "," : "",
			    with_port || hca.port > 1 || habitat_hca(a->h, hca.device, 2) ?
				    hca_name(&hca).text :
				    hca.device);
	}
}

static bool has_efa_rail(const struct advice *a)
{
	habitat_for_each(hca, a->h, hcas)
		if (hca_is_efa(hca) && hca_is_rail(a->model, hca))
			return true;
	return false;
}

void advise_nccl_hcas(struct advice *a)
{
	char list[sizeof(*a->settings.values) - 1] = "";

	list_rails(a, list, sizeof(list), false);
	if (*list && !has_efa_rail(a))
		advice_set(a, NCCL_IB_HCA, "=%s", list);
}

void advise_nccl_rdma(struct advice *a)
{
	if (has_efa_rail(a)) {
		advice_set(a, FI_PROVIDER, "efa");
		if (habitat_get(a->h, SET_NCCL_NET))
			advice_set(a, NCCL_NET, "Libfabric");
		return;
	}
	advise_nccl_hcas(a);
	if (!a->settings.values[SET_NCCL_IB_HCA][0])
		return;
	if (habitat_number(a->h, SET_NCCL_IB_DISABLE, 0))
		advice_set(a, NCCL_IB_DISABLE, "0");
	/* Naming NCCL's own transport would turn off a vendor's plugin. */
	if (!a->h->plugin[0] || nccl_plugin_is_tcp(a->h) ||
	    (habitat_get(a->h, SET_NCCL_NET) && nccl_allows_net(a->h, "Socket")))
		advice_set(a, NCCL_NET, "IB");
}

static void list_interfaces(const struct advice *a, __u16 planes, bool all, char *list, size_t size)
{
	habitat_for_each(interface, a->h, interfaces)
		if (serves(a->model, interface, planes) && (all || !*list) &&
		    !list_has(list, interface->name))
			text_append(list, size, "%s%s", *list ? "," : "", interface->name);
}

void advise_ucx_devices(struct advice *a)
{
	char *list = a->settings.values[SET_UCX_NET_DEVICES];

	*list = '\0';
	if (rail_planes(a->model))
		list_rails(a, list, sizeof(*a->settings.values), true);
	else
		list_interfaces(a, compute_planes(a->model), true, list,
				sizeof(*a->settings.values));
}

/*
 * Where TCP is the transport, each library gets every rail. Elsewhere NCCL only sets up over TCP,
 * which belongs on the in-band plane, and the others move data, which belongs on the first rail.
 */
void advise_interfaces(struct advice *a, enum variable variable)
{
	__u16 tcp = compute_planes(a->model) & a->model->s.tables.tcp_planes;
	char list[sizeof(*a->settings.values) - 1] = "";
	bool nccl = variable == SET_NCCL_SOCKET_IFNAME;

	if (tcp || !nccl)
		list_interfaces(a, compute_planes(a->model),
				tcp && variable != SET_GLOO_SOCKET_IFNAME, list, sizeof(list));
	list_interfaces(a, a->model->s.tables.by_role[PS_ROLE_INBAND], false, list, sizeof(list));
	if (*list)
		snprintf(a->settings.values[variable], sizeof(*a->settings.values), "%s%s",
			 nccl ? "=" : "", list);
}
