// SPDX-License-Identifier: GPL-2.0-only
/*
 * The map of a node that has none. The default route marks the in-band plane.
 * Of the other active RDMA ports, the fastest are guessed to be compute and
 * the rest storage.
 */
#include <planestat/judge.h>
#include "lib/text.h"
#include "model/map.h"

static struct map_plane *plane_for(struct map *map, enum ps_role role, bool guessed)
{
	struct map_plane *plane = &map->planes[map->nr_planes - 1];

	if (plane->role != role) {
		plane = &map->planes[map->nr_planes++];
		copy_name(plane->name, ps_role_name(role));
		plane->role = role;
		plane->guessed = guessed;
	}
	return plane;
}

static bool has_rdma(const struct node *node, const struct link *link)
{
	vec_for_each(port, &node->rdma_ports)
		if (port->ifindex == link->ifindex)
			return true;
	return false;
}

/* With no default route: the first NIC with an address, if need be an RDMA one. */
static const struct link *likely_inband(const struct node *node)
{
	const struct link *first = NULL;

	vec_for_each(address, &node->addresses) {
		const struct link *link = node_link(node, address->ifindex);

		if (!link ||
		    (!link->bus.present && link->kind != LINK_BOND && link->kind != LINK_VLAN))
			continue;
		if (!has_rdma(node, link))
			return link;
		first = first ?: link;
	}
	return first;
}

static void add_inband(struct map *map, const struct link *link, bool guessed)
{
	struct map_port *port = vec_push(&plane_for(map, PS_ROLE_INBAND, guessed)->ports);

	copy_name(port->pattern, link->name);
}

static bool is_fabric(const struct map *map, const struct node *node, const struct rdma_port *port)
{
	const struct link *link = node_link(node, port->ifindex);

	if (link && map->planes[1].role == PS_ROLE_INBAND)
		vec_for_each(inband, &map->planes[1].ports)
			if (node_share_a_leaf(node, link->ifindex,
					      node_link_named(node, inband->pattern)->ifindex,
					      false))
				return false;
	return port->active && !port->internal;
}

static void add_fabric(struct map *map, const struct node *node, enum ps_role role, __u32 fastest)
{
	vec_for_each(port, &node->rdma_ports) {
		struct map_port *named;

		if (!is_fabric(map, node, port) ||
		    (port->gbps == fastest) != (role == PS_ROLE_COMPUTE))
			continue;
		named = vec_push(&plane_for(map, role, true)->ports);
		append(named->pattern, "%s:%u", port->device, port->number);
	}
}

void map_infer(struct map *map, const struct node *node)
{
	const struct link *guess = likely_inband(node);
	__u32 fastest = 0;

	vec_for_each(link, &node->links)
		if (link->default_route)
			add_inband(map, link, false);
	if (map->nr_planes == 1 && guess)
		add_inband(map, guess, true);

	vec_for_each(port, &node->rdma_ports)
		if (is_fabric(map, node, port))
			fastest = MAX(fastest, port->gbps);
	add_fabric(map, node, PS_ROLE_STORAGE, fastest);
	add_fabric(map, node, PS_ROLE_COMPUTE, fastest);
}
