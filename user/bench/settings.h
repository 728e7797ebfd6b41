/* SPDX-License-Identifier: GPL-2.0-only */
/* What the operator asked of a benchmark. */
#ifndef PLANESTAT_BENCH_SETTINGS_H
#define PLANESTAT_BENCH_SETTINGS_H

#include "model/bench.h"
#include "sources/collector.h"

#define BENCH_PORT 18525

/* A number is PS_UNKNOWN, and a text NULL, where they did not say. */
struct bench_settings {
	struct collector_options collector;
	const char *peer; /* to test with; or, for a listener, the only one to serve */
	const char *devices; /* with commas between */
	const char *plane;
	const char *command; /* that loads the storage plane */
	enum bench_mode mode;
	unsigned int ops; /* a bit for each */
	__u64 port, size, count, ms, qps, gid_index, mtu, traffic_class, service_level, rounds;
	__u64 wait_ms, serve_ms;
	struct marks marks;
	bool listen, loopback, sweep, bidirectional, rdma_cm, ipv6, gpu, tcp;
	bool bandwidth, latency, together, cross_rail, force;
};

static inline __u64 or_else(__u64 number, __u64 usual)
{
	return number == PS_UNKNOWN ? usual : number;
}

#endif
