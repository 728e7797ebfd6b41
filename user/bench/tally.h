/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every port's counters at one moment. They are read by the collector's own probes, but afresh:
 * its samples are up to two seconds old, which is longer than a test.
 */
#ifndef PLANESTAT_BENCH_TALLY_H
#define PLANESTAT_BENCH_TALLY_H

#include "bench/site.h"
#include "model/reading.h"

struct tally {
	__u64 ms;
	struct reading rows[]; /* the model's; all unknown if a driver did not answer */
};

/* Has every port's bytes, and all the counters of @ports. The caller frees it. */
struct tally *tally_take(const struct site *site, const struct site_port *const *ports, size_t n);

/* What @port carried between two tallies, of RDMA or else of IP. */
struct ps_bytes tally_bytes(const struct site *site, const struct tally *before,
			    const struct tally *after, const struct site_port *port, bool rdma);

/* The same into @end, with its other counters, and the busiest port that is not among @ports. */
void tally_describe(const struct site *site, const struct tally *before, const struct tally *after,
		    const struct site_port *const *ports, size_t n, size_t which, bool rdma,
		    struct bench_end *end);

/* How often the port, or a member of its bond, went down. */
__u64 tally_link_downs(const struct site *site, const struct tally *before,
		       const struct tally *after, const struct site_port *port);

#endif
