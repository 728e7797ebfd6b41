// SPDX-License-Identifier: GPL-2.0-only
#include "model/map.h"

void map_init(struct map *map)
{
	*map = (struct map){ .nr_planes = 1, .thresholds = DEFAULT_THRESHOLDS };
	for (unsigned int i = 0; i < PS_MAX_PLANES; i++)
		map->planes[i].intent = NO_INTENT;
}

void map_free(struct map *map)
{
	for (unsigned int i = 0; i < map->nr_planes; i++) {
		vec_free(&map->planes[i].ports);
		vec_free(&map->planes[i].subnets);
		vec_free(&map->planes[i].services);
	}
	vec_free(&map->exceptions.allowances);
	vec_free(&map->exceptions.commands);
	vec_free(&map->exceptions.waivers);
	map_init(map);
}
