/* SPDX-License-Identifier: GPL-2.0-only */
/* Tries the map's endpoints, and nothing else: a TCP connection to each, which carries no data. */
#ifndef PLANESTAT_SOURCES_REACH_H
#define PLANESTAT_SOURCES_REACH_H

#include "model/facts.h"

/* Fills in @facts->routing.probes. They are all made at once, so it waits for one timeout. */
void reach_endpoints(struct facts *facts);

#endif
