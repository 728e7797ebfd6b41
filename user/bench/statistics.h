/* SPDX-License-Identifier: GPL-2.0-only */
/* The summary of a trial's round trips. */
#ifndef PLANESTAT_BENCH_STATISTICS_H
#define PLANESTAT_BENCH_STATISTICS_H

#include "bench/protocol.h"

/* Sorts @samples. A percentile is the least sample that so many are not above; none is dropped. */
void statistics_summarise(struct measure *measure, __u32 *samples, size_t n);

#endif
