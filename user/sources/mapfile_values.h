/* SPDX-License-Identifier: GPL-2.0-only */
/* The kinds of value that several of the map's keys take. Each describes its own mistakes. */
#ifndef PLANESTAT_SOURCES_MAPFILE_VALUES_H
#define PLANESTAT_SOURCES_MAPFILE_VALUES_H

#include "model/map.h"
#include "sources/yamlfile.h"

/* A line of "key: value". */
struct setting {
	struct yamlfile *file;
	const yaml_node_t *key, *value;
};

int mapfile_flag(const struct setting *s, bool *flag);

/* Bits a second, as in "400G". */
int mapfile_rate(const struct setting *s, __u64 *mbps);

/* Copies whichever of the NULL-ended @words the value is. */
int mapfile_word(const struct setting *s, const char *const *words, char *word, size_t size);

int mapfile_number(const struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
		   __u64 least, __u64 most, __u64 *number);

/* Text that is not empty, and fits @size with its terminator. */
int mapfile_text(const struct yamlfile *file, const char *what, const yaml_node_t *value,
		 char *text, size_t size);

int mapfile_subnet(const struct yamlfile *file, const yaml_node_t *item, struct ps_subnet *subnet);

/* Adds the ranges of ports that one name or number stands for. */
int mapfile_service(const struct yamlfile *file, const yaml_node_t *item, service_list *services);

/* Each of these adds one item to the list of its kind, such as a subnet_list. */
yamlfile_item_reader mapfile_add_subnet, mapfile_add_service, mapfile_add_endpoint,
	mapfile_add_glob;

#endif
