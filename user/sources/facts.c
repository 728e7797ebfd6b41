// SPDX-License-Identifier: GPL-2.0-only
#include "sources/facts.h"
#include "sources/files.h"
#include "sources/inventory.h"
#include "sources/reach.h"
#include "sources/routing.h"
#include "sources/servers.h"

void facts_read_routing(struct facts *facts)
{
	routing_free(&facts->routing);
	facts->routing = (struct routing){ 0 };
	servers_read(&facts->routing);
	listeners_read(&facts->routing, &facts->model->s.tables);
	routing_read(&facts->routing, facts->model, &facts->node);
}

int facts_collect(struct facts *facts, struct model *counted,
		  const struct collector_options *options, bool probe, struct error *error)
{
	if (probe && !files_are_live())
		return fail(error, -EINVAL, "--root reads only files, so it cannot --probe");
	facts->model = collect_node(options, &facts->node, &facts->map, error);
	if (!facts->model)
		return -EINVAL;
	if (!facts->map.path[0])
		map_infer(&facts->map, &facts->node);

	if (counted) {
		if (memcmp(counted->s.tables.planes, facts->model->s.tables.planes,
			   sizeof(counted->s.tables.planes)))
			return fail(
				error, -ESTALE,
				"the agent's planes are not those of the map; reload it with SIGHUP, or name its map with --map");
		model_free(facts->model);
		facts->model = counted;
		facts->borrowed = true;
	}
	facts_read_routing(facts);
	if (probe)
		reach_endpoints(facts);
	/* Last, since a driver that hangs in it keeps RTNL. */
	inventory_read(&facts->inventory, facts->model);
	return 0;
}
