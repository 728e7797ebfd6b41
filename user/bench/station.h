/* SPDX-License-Identifier: GPL-2.0-only */
/* One end of a run. It does as the driver orders, within the protocol's limits and its own time. */
#ifndef PLANESTAT_BENCH_STATION_H
#define PLANESTAT_BENCH_STATION_H

#include "bench/site.h"

/* How long either end waits for the other. Starting CUDA can take most of a minute. */
#define ORDER_MS 20000
#define GPU_ORDER_MS 90000

/*
 * Describes the site to the driver at @fd, and serves it until it says goodbye. Then @outcome has
 * its summary of the run; on failure, it has why. With @own, the driver is in this process.
 */
int station_serve(const struct site *site, int fd, bool own, struct error *outcome);

#endif
