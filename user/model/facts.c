// SPDX-License-Identifier: GPL-2.0-only
#include "model/facts.h"
#include "model/ports.h"

void facts_free(struct facts *facts)
{
	map_free(&facts->map);
	if (!facts->borrowed)
		model_free(facts->model);
	facts->model = NULL;
	node_free(&facts->node);
	routing_free(&facts->routing);
	inventory_free(&facts->inventory);
}

__u16 facts_planes(const struct facts *facts, __u32 ifindex)
{
	return ports_link_planes(facts->model, &facts->node, node_link(&facts->node, ifindex));
}

const char *facts_netdev(const struct facts *facts, __u32 ifindex)
{
	const struct link *link = node_link(&facts->node, ifindex);

	return link ? link->name : "?";
}
