// SPDX-License-Identifier: GPL-2.0-only
#include "model/map.h"

void map_init(struct map *map)
{
	*map = (struct map){ .nr_planes = 1, .thresholds = DEFAULT_THRESHOLDS };
}

void map_free(struct map *map)
{
	for (unsigned int i = 0; i < map->nr_planes; i++) {
		vec_free(&map->planes[i].ports);
		vec_free(&map->planes[i].subnets);
		vec_free(&map->planes[i].services);
	}
	map_init(map);
}
