/* SPDX-License-Identifier: GPL-2.0-only */
/* The keys of a plane map that only the audit and the handover record use. */
#ifndef PLANESTAT_SOURCES_MAPFILE_DESIGN_H
#define PLANESTAT_SOURCES_MAPFILE_DESIGN_H

#include "model/map.h"
#include "sources/mapfile_values.h"

/* The name of a plane's key number @i, or NULL past the last. */
const char *mapfile_design_key(size_t i);

/* Reads key number @i of a plane. */
int mapfile_read_design(size_t i, const struct setting *s, struct design *design);

/* The roles, a bit for each, of the planes that may have key number @i. */
unsigned int mapfile_design_roles(size_t i);

int mapfile_read_endpoints(const struct setting *s, bool must_answer, endpoint_list *endpoints);

/* Reads one test under "acceptance:", into an array of ACCEPTANCE_TESTS. */
yamlfile_pair_reader mapfile_read_acceptance;

#endif
