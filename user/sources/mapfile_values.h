/* SPDX-License-Identifier: GPL-2.0-only */
/* The kinds of value that several of the map's keys take. Each describes its own mistakes. */
#ifndef PLANESTAT_SOURCES_MAPFILE_VALUES_H
#define PLANESTAT_SOURCES_MAPFILE_VALUES_H

#include "model/map.h"
#include "sources/yamlfile.h"

int mapfile_number(const struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
		   __u64 least, __u64 most, __u64 *number);

/* Text that is not empty, and fits @size with its terminator. */
int mapfile_text(const struct yamlfile *file, const char *what, const yaml_node_t *value,
		 char *text, size_t size);

int mapfile_subnet(const struct yamlfile *file, const yaml_node_t *item, struct ps_subnet *subnet);

/* Adds the ranges of ports that one name or number stands for. */
int mapfile_service(const struct yamlfile *file, const yaml_node_t *item, service_list *services);

#endif
