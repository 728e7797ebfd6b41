// SPDX-License-Identifier: GPL-2.0-only
/* Turns a map into one node's tables. The map's reader enforces their limits. */
#include "lib/addr.h"
#include "model/ports.h"
#include "model/services.h"

static void add_planes(struct ps_tables *t, const struct map *map)
{
	t->nr_planes = map->nr_planes;
	for (unsigned int i = 1; i < map->nr_planes; i++) {
		const struct map_plane *plane = &map->planes[i];
		__u16 bit = PS_PLANE_BIT(i);

		copy_name(t->planes[i].name, plane->name);
		t->planes[i].role = plane->role;
		t->by_role[plane->role] |= bit;
		t->hosted |= plane->ports.n ? bit : 0;
		t->tcp_planes |= plane->tcp ? bit : 0;
		t->guessed |= plane->guessed ? bit : 0;
	}
}

/* Planes may share a subnet, as rails on one switch do. */
static void add_subnet(struct ps_tables *t, struct ps_subnet subnet, __u16 planes)
{
	unsigned int at = 0;

	for (; at < t->nr_subnets && t->subnets[at].length >= subnet.length; at++) {
		if (t->subnets[at].length == subnet.length &&
		    addr_equal(&t->subnets[at].prefix, &subnet.prefix)) {
			t->subnets[at].planes |= planes;
			return;
		}
	}
	memmove(&t->subnets[at + 1], &t->subnets[at], (t->nr_subnets++ - at) * sizeof(subnet));
	t->subnets[at] = subnet;
	t->subnets[at].planes = planes;
}

static void add_service(struct ps_tables *t, struct ps_service service)
{
	for (unsigned int i = 0; i < t->nr_services; i++) {
		struct ps_service *row = &t->services[i];

		if (row->first == service.first && row->last == service.last &&
		    row->flags == service.flags) {
			row->planes |= service.planes;
			return;
		}
	}
	t->services[t->nr_services++] = service;
}

static void add_services(struct ps_tables *t, const struct map *map)
{
	for (unsigned int i = 1; i < map->nr_planes; i++) {
		vec_for_each(named, &map->planes[i].services) {
			struct ps_service service = *named;

			service.planes = PS_PLANE_BIT(i);
			service.role = map->planes[i].role;
			add_service(t, service);
		}
	}

	/* These come after the map's own, which override them. */
	for (size_t i = 0; i < nr_known_services; i++) {
		struct ps_service service = known_services[i].service;

		service.planes = t->by_role[service.role];
		/* Home directories on the in-band plane are normal; only a map can say otherwise. */
		if (service.role == PS_ROLE_STORAGE)
			service.planes &= ~t->guessed;
		t->services[t->nr_services++] = service;
	}
}

static void add_exceptions(struct model *model, const struct exceptions *exceptions)
{
	struct ps_tables *t = &model->s.tables;

	vec_for_each(allowance, &exceptions->allowances)
		t->allowances[t->nr_allowances++] = *allowance;
	vec_for_each(command, &exceptions->commands)
		*vec_push(&model->commands) = *command;
	vec_for_each(waiver, &exceptions->waivers)
		*vec_push(&model->waivers) = *waiver;
}

void model_compile(struct model *model, const struct map *map, const struct node *node)
{
	struct ps_tables *t = &model->s.tables;

	copy_name(model->s.map_path, map->path);
	model->s.thresholds = map->thresholds;

	add_planes(t, map);
	add_services(t, map);
	add_exceptions(model, &map->exceptions);
	for (unsigned int i = 0; i < PS_MAX_PLANES; i++)
		model->s.intents[i] = map->planes[i].intent;
	for (unsigned int i = 1; i < map->nr_planes; i++)
		vec_for_each(subnet, &map->planes[i].subnets)
			add_subnet(t, *subnet, PS_PLANE_BIT(i));
	ports_resolve(model, map, node);

	/* An inferred plane's subnets are those of its ports' addresses. */
	if (!map->path[0])
		vec_for_each(address, &model->addresses)
			if (t->nr_subnets < PS_MAX_SUBNETS)
				add_subnet(t, addr_subnet(&address->addr, address->length),
					   address->planes);
}
