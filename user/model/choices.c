// SPDX-License-Identifier: GPL-2.0-only
/* The choices of Gloo, as PyTorch drives it, of UCX and of Open MPI. */
#include <stdarg.h>
#include "lib/addr.h"
#include "model/choices.h"

void picks_add(struct picks *picks, const struct habitat_interface *interface, const char *format,
	       ...)
{
	struct pick *pick = &picks->at[picks->n];
	va_list args;

	for (size_t i = 0; i < picks->n; i++)
		if (!strcmp(picks->at[i].interface->name, interface->name))
			return;
	if (picks->n == ARRAY_SIZE(picks->at))
		return;
	picks->n++;
	pick->interface = interface;
	va_start(args, format);
	vsnprintf(pick->why, sizeof(pick->why), format, args);
	va_end(args);
}

struct phrase hca_name(const struct habitat_hca *hca)
{
	struct phrase name = { "" };

	append(name.text, "%s:%u", hca->device, hca->port);
	return name;
}

bool gid_is_link_local(const union ps_addr *gid)
{
	return !ps_addr_is_ipv4(gid) && addr_is_link_local(gid);
}

bool hca_is_efa(const struct habitat_hca *hca)
{
	return !strcmp(hca->provider, "efa");
}

bool hca_is_permitted(const struct habitat_hca *hca)
{
	return hca->reach == REACH_USABLE || hca->reach == REACH_UNKNOWN;
}

bool hca_opens(const struct habitat *h, const struct habitat_hca *hca)
{
	return hca_is_permitted(hca) &&
	       (!habitat_knows(h, PART_LIBRARIES) || (h->has_verbs && !hca->lacks_provider));
}

/* The first address of the host name that can be bound, or else loopback. */
static void pick_by_host_name(const struct habitat *h, struct picks *picks)
{
	const struct resolved *host = &h->names[NAME_HOST];

	for (unsigned int i = 0; i < host->n && !picks->n; i++) {
		const struct habitat_interface *interface =
			habitat_interface_at(h, &host->addrs[i]);

		if (interface)
			picks_add(picks, interface, "the host name, %.40s, resolves to %s",
				  host->name, addr_text(&host->addrs[i]).s);
	}
	/* Its address may be among those that were not listed. */
	if (host->n && h->more_interfaces)
		return;
	habitat_for_each(interface, h, interfaces)
		if (!picks->n && host->known && interface->loopback)
			picks_add(picks, interface,
				  "the host name, %.40s, resolves to no address here", host->name);
}

bool gloo_interfaces(const struct habitat *h, struct picks *picks, struct word *missing)
{
	const char *list = habitat_get(h, SET_GLOO_SOCKET_IFNAME) ?: "";

	picks->n = 0;
	if (strlen(list) <= 1) {
		pick_by_host_name(h, picks);
		return true;
	}
	while (list_next(&list, missing)) {
		const struct habitat_interface *interface = habitat_interface_named(h, missing->s);

		if (interface)
			picks_add(picks, interface, "GLOO_SOCKET_IFNAME names it");
		else if (!h->more_interfaces)
			return false;
	}
	return true;
}

/* Whether UCX_TLS leaves a transport, which may be named by any of @names. */
static bool allows_transport(const struct habitat *h, const char *names)
{
	const char *list = habitat_get(h, SET_UCX_TLS) ?: "all";
	bool negated = *list == '^', named = false;
	struct word item;

	for (list += negated; list_next(&list, &item);)
		named |= list_has(names, item.s + (*item.s == '\\')) || !strcmp(item.s, "all");
	return named != negated;
}

bool ucx_allows_rdma(const struct habitat *h)
{
	static const char *const transports[] = {
		"ib,rc,rc_v,rc_verbs", "ib,rc,rc_x,rc_mlx5", "ib,ud,ud_v,ud_verbs",
		"ib,ud,ud_x,ud_mlx5",  "ib,dc,dc_x,dc_mlx5", "ib,srd",
	};

	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		if (allows_transport(h, transports[i]))
			return true;
	return false;
}

/* By its whole name; recent releases also take a device's without the port. */
static bool allows_device(const struct habitat *h, const char *name, const char *with_port)
{
	const char *list = habitat_get(h, SET_UCX_NET_DEVICES) ?: "all";
	bool negated = *list == '^';

	list += negated;
	return (list_has(list, "all") || list_has(list, name) || list_has(list, with_port)) !=
	       negated;
}

bool ucx_takes_hca(const struct habitat *h, const struct habitat_hca *hca)
{
	return hca->active && allows_device(h, hca->device, hca_name(hca).text);
}

void ucx_interfaces(const struct habitat *h, struct picks *picks)
{
	picks->n = 0;
	habitat_for_each(interface, h, interfaces)
		if (allows_transport(h, "tcp") && interface->running && !interface->loopback &&
		    !interface->bridge && !addr_is_link_local(&interface->addr) &&
		    allows_device(h, interface->name, interface->name))
			picks_add(picks, interface, "%s",
				  habitat_get(h, SET_UCX_NET_DEVICES) ?
					  "UCX_NET_DEVICES allows it" :
					  "by default, all but bridges");
}

bool mpi_shuns_ucx(const struct habitat *h)
{
	const char *pml = habitat_get(h, SET_OMPI_MCA_pml), *btl = habitat_get(h, SET_OMPI_MCA_btl);

	return !list_allows(pml, "ucx") && list_allows(pml, "ob1") && list_allows(btl, "tcp");
}

/* Each item is a name or a subnet. */
static bool mpi_lists(const char *list, const struct habitat_interface *interface)
{
	struct word item;

	while (list_next(&list, &item)) {
		union ps_addr prefix;
		unsigned int length;

		if (!strcmp(item.s, interface->name) ||
		    (!addr_parse_prefix(item.s, &prefix, &length) &&
		     addr_within(&interface->addr, &prefix, length)))
			return true;
	}
	return false;
}

void mpi_interfaces(const struct habitat *h, struct picks *picks)
{
	const char *include = habitat_get(h, SET_OMPI_MCA_btl_tcp_if_include) ?: "";
	const char *exclude = habitat_get(h, SET_OMPI_MCA_btl_tcp_if_exclude);

	picks->n = 0;
	habitat_for_each(interface, h, interfaces) {
		if (!interface->running || !ps_addr_is_ipv4(&interface->addr))
			continue;
		if (mpi_lists(include, interface))
			picks_add(picks, interface, "btl_tcp_if_include names it");
		else if (!*include && !mpi_lists(exclude ?: "127.0.0.1/8", interface))
			picks_add(picks, interface, "%s",
				  exclude ? "btl_tcp_if_exclude does not name it" :
					    "by default, all but loopback");
	}
}
