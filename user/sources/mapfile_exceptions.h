/* SPDX-License-Identifier: GPL-2.0-only */
/* The map's "allow" and "waivers" keys. */
#ifndef PLANESTAT_SOURCES_MAPFILE_EXCEPTIONS_H
#define PLANESTAT_SOURCES_MAPFILE_EXCEPTIONS_H

#include "model/exceptions.h"
#include "sources/yamlfile.h"

int mapfile_read_allow(struct yamlfile *file, const yaml_node_t *value, unsigned int plane,
		       struct exceptions *exceptions);
int mapfile_read_waivers(struct yamlfile *file, const yaml_node_t *value,
			 struct exceptions *exceptions);

#endif
