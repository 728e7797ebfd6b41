// SPDX-License-Identifier: GPL-2.0-only
/* NCCL's choices of transport, interfaces, devices and GIDs. RCCL's are the same. */
#include "lib/addr.h"
#include "model/choices.h"

bool nccl_allows_net(const struct habitat *h, const char *name)
{
	const char *net = habitat_get(h, SET_NCCL_NET);

	return !net || !strcasecmp(net, name);
}

static bool opens_efa(const struct habitat *h)
{
	habitat_for_each(hca, h, hcas)
		if (hca_is_efa(hca) && hca->active && hca_opens(h, hca))
			return list_allows(habitat_get(h, SET_FI_PROVIDER), "efa");
	return false;
}

bool nccl_plugin_is_tcp(const struct habitat *h)
{
	const char *providers = habitat_get(h, SET_FI_PROVIDER) ?: "";
	bool has_efa = false;

	habitat_for_each(hca, h, hcas)
		has_efa |= hca_is_efa(hca);
	if (!h->plugin[0] || opens_efa(h))
		return false;
	return has_efa || (h->plugin_is_ofi &&
			   (!strncmp(providers, "tcp", 3) || !strcmp(providers, "sockets")));
}

struct selection nccl_hca(const struct habitat *h, const struct habitat_hca *hca)
{
	struct selection selection = nccl_select(habitat_get(h, SET_NCCL_IB_HCA) ?: "",
						 NCCL_MAX_HCAS, hca->device, hca->port);

	/* EFA is neither InfiniBand nor Ethernet, so only a plugin drives it. */
	selection.kept &= hca->active && !hca_is_efa(hca);
	return selection;
}

enum transport nccl_transport(const struct habitat *h)
{
	bool built_in = habitat_get(h, SET_NCCL_NET) &&
			(nccl_allows_net(h, "IB") || nccl_allows_net(h, "Socket"));
	bool plugin = !built_in &&
		      (h->plugin[0] || (!habitat_knows(h, PART_LIBRARIES) &&
					(opens_efa(h) || habitat_get(h, SET_NCCL_NET))));

	if (plugin && nccl_plugin_is_tcp(h))
		return TRANSPORT_TCP;
	if (plugin && opens_efa(h))
		return TRANSPORT_PLUGIN;
	/* The plugins for verbs devices read NCCL's own settings. */
	if ((plugin || nccl_allows_net(h, "IB")) && !habitat_number(h, SET_NCCL_IB_DISABLE, 0))
		habitat_for_each(hca, h, hcas)
			if (nccl_hca(h, hca).kept && hca_opens(h, hca))
				return TRANSPORT_RDMA;
	if (nccl_allows_net(h, "Socket"))
		return TRANSPORT_TCP;
	return plugin ? TRANSPORT_PLUGIN : TRANSPORT_NONE;
}

static bool is_eligible(const struct habitat *h, const struct habitat_interface *interface)
{
	const char *family = habitat_get(h, SET_NCCL_SOCKET_FAMILY) ?: "";

	if (ps_addr_is_ipv4(&interface->addr))
		return interface->running && strcmp(family, "AF_INET6");
	return interface->running && strcmp(family, "AF_INET") &&
	       !addr_is_loopback(&interface->addr);
}

/* With no @why, the selector is the user's, and each is told by what it matched. */
static void pick_named(const struct habitat *h, const char *selector, const char *why,
		       struct picks *picks)
{
	habitat_for_each(interface, h, interfaces) {
		struct selection s =
			nccl_select(selector, NCCL_MAX_INTERFACES, interface->name, ANY_PORT);

		if (s.kept && is_eligible(h, interface))
			picks_add(picks, interface, "%s",
				  why ?: selection_text("NCCL_SOCKET_IFNAME", selector, &s).text);
	}
}

static void pick_by_id(const struct habitat *h, struct picks *picks)
{
	const struct resolved *id = &h->names[NAME_COMM_ID];

	habitat_for_each(interface, h, interfaces)
		if (!picks->n && id->n &&
		    addr_within(id->addrs, &interface->addr, interface->length))
			picks_add(picks, interface, "it is in the subnet of NCCL_COMM_ID");
}

void nccl_interfaces(const struct habitat *h, struct picks *picks)
{
	static const char *const last_resorts[] = { "docker", "lo", "virbr" };
	const char *selector = habitat_get(h, SET_NCCL_SOCKET_IFNAME) ?: "";

	picks->n = 0;
	if (strlen(selector) > 1) {
		pick_named(h, selector, NULL, picks);
		return;
	}
	pick_named(h, "ib", "by default, names that begin with ib come first", picks);
	pick_by_id(h, picks);
	if (!picks->n)
		pick_named(h, "^docker,lo,virbr", "by default, any but docker*, lo* and virbr*",
			   picks);
	for (size_t i = 0; !picks->n && i < ARRAY_SIZE(last_resorts); i++)
		pick_named(h, last_resorts[i], "there is nothing better", picks);
}

void nccl_bootstrap(const struct habitat *h, struct picks *picks)
{
	picks->n = 0;
	if (habitat_get(h, SET_NCCL_COMM_ID))
		pick_by_id(h, picks);
	else
		nccl_interfaces(h, picks);
	picks->n = MIN(picks->n, 1);
}

static bool is_in_range(const struct habitat *h, const union ps_addr *addr)
{
	const char *range = habitat_get(h, SET_NCCL_IB_ADDR_RANGE) ?: "";
	union ps_addr prefix;
	unsigned int length;

	if (!strchr(range, '/') || addr_parse_prefix(range, &prefix, &length) ||
	    ps_addr_is_ipv4(&prefix) != ps_addr_is_ipv4(addr))
		return true;
	return addr_within(addr, &prefix, length);
}

/* It starts from index 0, and each later GID of the wanted family may displace the one so far. */
unsigned int nccl_default_gid(const struct habitat *h, const struct habitat_hca *hca)
{
	bool ipv4 = strcmp(habitat_get(h, SET_NCCL_IB_ADDR_FAMILY) ?: "", "AF_INET6");
	long long version = habitat_number(h, SET_NCCL_IB_ROCE_VERSION_NUM, 2);
	const struct habitat_gid none = { 0 }, *held = habitat_gid(h, hca, 0) ?: &none;

	habitat_for_each(gid, h, gids) {
		bool poor = held == &none || gid_is_link_local(&held->addr);

		if (&h->hcas[gid->hca] != hca || ps_addr_is_ipv4(&gid->addr) != ipv4 ||
		    !is_in_range(h, &gid->addr))
			continue;
		if (ps_addr_is_ipv4(&held->addr) != ipv4 ||
		    (!gid_is_link_local(&gid->addr) && gid->version == version &&
		     (poor || held->version != version)))
			held = gid;
	}
	return held->index;
}

long long nccl_gid(const struct habitat *h, const struct habitat_hca *hca)
{
	long long index = habitat_number(h, SET_NCCL_IB_GID_INDEX, -1);

	return index < 0 ? nccl_default_gid(h, hca) : index;
}
