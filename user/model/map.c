// SPDX-License-Identifier: GPL-2.0-only
#include "model/map.h"

#define VLAN_WORD " vlan "

const char *const acceptance_names[ACCEPTANCE_TESTS + 1] = {
	[ACCEPT_REACHABILITY] = "reachability",	  [ACCEPT_ROUTING] = "routing",
	[ACCEPT_LINK_IDENTITY] = "link_identity", [ACCEPT_EACH_PLANE_ALONE] = "each_plane_alone",
	[ACCEPT_MIXED_TRAFFIC] = "mixed_traffic", [ACCEPT_FAILOVER] = "failover",
	[ACCEPT_BMC_RECOVERY] = "bmc_recovery",
};

void map_init(struct map *map)
{
	*map = (struct map){ .nr_planes = 1, .thresholds = DEFAULT_THRESHOLDS };
	for (unsigned int i = 0; i < PS_MAX_PLANES; i++) {
		map->planes[i].intent = NO_INTENT;
		map->planes[i].design = NO_DESIGN;
	}
}

static void design_free(struct design *design)
{
	vec_free(&design->switches);
	vec_free(&design->transceivers);
	vec_free(&design->firmware);
	vec_free(&design->endpoints);
	vec_free(&design->permitted_sources);
	vec_free(&design->permitted_services);
}

void map_free(struct map *map)
{
	for (unsigned int i = 0; i < map->nr_planes; i++) {
		vec_free(&map->planes[i].ports);
		vec_free(&map->planes[i].subnets);
		vec_free(&map->planes[i].services);
		design_free(&map->planes[i].design);
	}
	vec_free(&map->exceptions.allowances);
	vec_free(&map->exceptions.commands);
	vec_free(&map->exceptions.waivers);
	free(map->text);
	map_init(map);
}

int map_split_port(const char *pattern, char *name)
{
	const char *word = strcasestr(pattern, VLAN_WORD);
	__u64 vlan;

	copy_string(name, pattern, MAP_PATTERN);
	if (!word)
		return 0;
	name[word - pattern] = '\0';
	if (text_parse_number(word + strlen(VLAN_WORD), &vlan) || !vlan || vlan > MAX_VLAN)
		return -EINVAL;
	return vlan;
}
