// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "model/habitat.h"
#include "model/selector.h"

const char *setting_name(enum variable setting)
{
#define SETTING_NAME(name) #name,
	static const char *const names[] = { HABITAT_SETTINGS(SETTING_NAME) };

	return names[setting];
}

const char *habitat_get(const struct habitat *h, enum variable setting)
{
	return h->settings[setting].origin ? h->values + h->settings[setting].value : NULL;
}

long long habitat_number(const struct habitat *h, enum variable setting, long long otherwise)
{
	const char *text = habitat_get(h, setting);
	long long number;

	if (!text || !*text)
		return otherwise;
	errno = 0;
	number = strtoll(text, NULL, 0);
	return errno ? otherwise : number;
}

bool habitat_set(struct habitat *h, enum variable setting, const char *value, enum origin origin)
{
	size_t used = 0, size = strlen(value) + 1;

	if (h->settings[setting].origin)
		return true;
	for (int other = 0; other < SETTINGS; other++)
		if (h->settings[other].origin)
			used += strlen(habitat_get(h, other)) + 1;
	if (size > sizeof(h->values) - used)
		return false;
	text_printable(memcpy(h->values + used, value, size));
	h->settings[setting].value = used;
	h->settings[setting].origin = origin;
	return true;
}

const char *habitat_file(const struct habitat *h, enum origin origin)
{
	if (origin == ORIGIN_USER_FILE)
		return h->user_file;
	return origin == ORIGIN_SYSTEM_FILE ? "/etc/nccl.conf" : NULL;
}

void habitat_add_hca(struct habitat *h, const struct rdma_port *port)
{
	struct habitat_hca *hca = &h->hcas[h->nr_hcas];

	if (port->internal)
		return;
	if (h->nr_hcas == HABITAT_HCAS) {
		habitat_forget(h, PART_DEVICES);
		return;
	}
	*hca = (struct habitat_hca){ .port = port->number,
				     .active = port->active,
				     .infiniband = port->infiniband };
	copy_name(hca->device, port->device);
	copy_name(hca->pci, port->bus.pci);
	h->nr_hcas++;
}

const struct habitat_hca *habitat_hca(const struct habitat *h, const char *device,
				      unsigned int port)
{
	habitat_for_each(hca, h, hcas)
		if (!strcmp(hca->device, device) && (!port || hca->port == port))
			return hca;
	return NULL;
}

const struct habitat_gid *habitat_gid(const struct habitat *h, const struct habitat_hca *hca,
				      long long index)
{
	habitat_for_each(gid, h, gids)
		if (&h->hcas[gid->hca] == hca && gid->index == index)
			return gid;
	return NULL;
}

const struct habitat_interface *habitat_interface_named(const struct habitat *h, const char *name)
{
	habitat_for_each(interface, h, interfaces)
		if (!strcmp(interface->name, name))
			return interface;
	return NULL;
}

const struct habitat_interface *habitat_interface_at(const struct habitat *h,
						     const union ps_addr *addr)
{
	habitat_for_each(interface, h, interfaces)
		if (addr_equal(&interface->addr, addr) ||
		    (interface->loopback && addr_is_loopback(addr)))
			return interface;
	return NULL;
}

const struct habitat_route *habitat_route(const struct habitat *h, const union ps_addr *to,
					  const union ps_addr *from)
{
	habitat_for_each(route, h, routes)
		if (addr_equal(&route->to, to) &&
		    addr_equal(&route->from, from ?: &(union ps_addr){ 0 }))
			return route;
	return NULL;
}

enum hca_naming habitat_names_hca(const struct habitat *h, const char *device, unsigned int port)
{
	const char *selector = h ? habitat_get(h, SET_NCCL_IB_HCA) : NULL;

	if (!selector || !*selector)
		return HCA_UNSET;
	return nccl_select(selector, NCCL_MAX_HCAS, device, (int)port).kept ? HCA_SELECTED :
									      HCA_EXCLUDED;
}
