// SPDX-License-Identifier: GPL-2.0-only
#include "bench/statistics.h"

static int shortest_first(const void *a, const void *b)
{
	return COMPARE(*(const __u32 *)a, *(const __u32 *)b);
}

static __u32 percentile(const __u32 *sorted, size_t n, unsigned int per_mille)
{
	return sorted[(n * per_mille + 999) / 1000 - 1];
}

void statistics_summarise(struct measure *measure, __u32 *samples, size_t n)
{
	if (!n)
		return;
	qsort(samples, n, sizeof(*samples), shortest_first);
	measure->ns = 0;
	for (size_t i = 0; i < n; i++)
		measure->ns += samples[i];
	measure->min_ns = samples[0];
	measure->p50_ns = percentile(samples, n, 500);
	measure->mean_ns = measure->ns / n;
	measure->p99_ns = percentile(samples, n, 990);
	measure->p999_ns = percentile(samples, n, 999);
	measure->max_ns = samples[n - 1];
}
