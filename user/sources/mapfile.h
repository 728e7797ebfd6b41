/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a plane map from YAML; docs/plane-map.md is the reference. */
#ifndef PLANESTAT_SOURCES_MAPFILE_H
#define PLANESTAT_SOURCES_MAPFILE_H

#include "lib/log.h"
#include "model/map.h"

#define MAP_MAX_BYTES (256 << 10)

/* Fills in an initialised @map, or leaves it so and says "FILE:LINE: cause". */
int mapfile_read(const char *path, struct map *map, struct error *error);

/* The same for a map's @text, as @map->text keeps it. @path is only its name. */
int mapfile_parse(const char *path, const char *text, struct map *map, struct error *error);

#endif
