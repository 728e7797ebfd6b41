// SPDX-License-Identifier: GPL-2.0-only
#include <stddef.h>
#include "model/bench.h"

const char *const bench_mode_names[] = { "rails", "mixed", "failover", "cluster", NULL };
const char *const bench_op_names[] = { "write", "read", "send", "tcp", "command", NULL };
const char *const bench_memory_names[] = { "", "host", "dma-buf", "peer", NULL };
const char *const bench_load_names[] = { "port",    "plane",   "mixed", "idle",
					 "compute", "storage", NULL };
const char *const bench_proof_names[] = { "", "yes", "no", "n/a", NULL };
const char *const bench_verdict_names[] = { "unknown", "pass", "warning", "fail", "skipped", NULL };

/* These are the codes of their findings too. */
const char *const trouble_names[TROUBLES + 1] = {
	[TROUBLE_NONE] = "",
	[TROUBLE_FORBIDDEN] = "cross-rail-forbidden",
	[TROUBLE_MISSING] = "port-missing",
	[TROUBLE_DOWN] = "link-down",
	[TROUBLE_MEMLOCK] = "memlock-low",
	[TROUBLE_GPU] = "gpudirect-unavailable",
	[TROUBLE_SET_UP] = "bench-not-run",
	[TROUBLE_MTU_ASKED] = "mtu-too-large",
	[TROUBLE_MTU_PATH] = "path-mtu",
	[TROUBLE_GID] = "gid-wrong",
	[TROUBLE_PKEY] = "pkey-wrong",
	[TROUBLE_UNROUTED] = "rails-unrouted",
	[TROUBLE_CORRUPT] = "data-corrupt",
	[TROUBLE_SILENT] = "rail-dead",
};

const struct bench_end unknown_end = {
	.rail = PS_UNKNOWN,
	.port = PS_UNKNOWN,
	.gid_index = PS_UNKNOWN,
	.lid = PS_UNKNOWN,
	.mtu = PS_UNKNOWN,
	.netdev_mtu = PS_UNKNOWN,
	.wanted_mtu = PS_UNKNOWN,
	.mbps = PS_UNKNOWN,
	.pcie_mbps = PS_UNKNOWN,
	.numa = PS_UNKNOWN,
	.tx_bytes = PS_UNKNOWN,
	.rx_bytes = PS_UNKNOWN,
	.other_bytes = PS_UNKNOWN,
	.pause_sent = PS_UNKNOWN,
	.pause_received = PS_UNKNOWN,
	.xmit_wait = PS_UNKNOWN,
	.ecn_marks = PS_UNKNOWN,
	.cnps = PS_UNKNOWN,
	.retransmits = PS_UNKNOWN,
};

void result_forget(struct bench_result *r)
{
	r->messages = r->bytes = r->latency_size = r->round_trips = r->link_downs = PS_UNKNOWN;
	r->seconds = r->gbps = r->mpps = NAN;
	r->min_us = r->p50_us = r->mean_us = r->p99_us = r->p999_us = r->max_us = NAN;
	r->outage_ms = r->before_gbps = r->after_gbps = r->pass_gbps = r->pass_us = NAN;
	r->verified = false;
	end_take_counters(&r->near, &unknown_end);
	end_take_counters(&r->far, &unknown_end);
}

struct bench_result unknown_result(void)
{
	struct bench_result r = { .near = unknown_end, .far = unknown_end };

	r.size = r.qps = r.mtu = r.traffic_class = r.service_level = PS_UNKNOWN;
	result_forget(&r);
	return r;
}

struct bench_plane *bench_add_plane(struct bench *bench, const char *name, enum ps_role role)
{
	struct bench_plane *plane = vec_push(&bench->planes);

	copy_name(plane->name, name);
	plane->role = role;
	plane->alone_gbps = plane->mixed_gbps = plane->slowdown = NAN;
	plane->outage_ms = plane->before_gbps = plane->after_gbps = plane->pass_gbps = NAN;
	return plane;
}

void bench_free(struct bench *bench)
{
	vec_free(&bench->nodes);
	vec_free(&bench->results);
	vec_free(&bench->planes);
}

const char *end_port_name(const struct bench_end *end)
{
	return end->device[0] ? end->device : end->netdev[0] ? end->netdev : "no port";
}

bool hosts_are_same(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return length == strcspn(b, ".") && !strncasecmp(a, b, length);
}

const struct bench_end *result_end_on(const struct bench_result *r, const char *host)
{
	return hosts_are_same(r->near.host, host) ? &r->near :
	       hosts_are_same(r->far.host, host)  ? &r->far :
						    NULL;
}

void end_take_counters(struct bench_end *end, const struct bench_end *from)
{
	size_t first = offsetof(struct bench_end, tx_bytes);

	memcpy((char *)end + first, (const char *)from + first, sizeof(*end) - first);
}

__u64 netdev_mtu_for(__u64 rdma_mtu)
{
	return rdma_mtu <= 1024 ? 1500 : roundup(rdma_mtu + 100, 100);
}

int ends_compare(const struct bench_end *a, const struct bench_end *b)
{
	return strverscmp(a->host, b->host) ?: COMPARE(a->rail, b->rail);
}

bool ends_are_same(const struct bench_end *a, const struct bench_end *b)
{
	return !ends_compare(a, b);
}

struct word figure_text(double figure)
{
	struct word word = { "" };

	if (!isfinite(figure))
		return (struct word){ "?" };
	append(word.s, "%.*f", figure > 0 ? (int)fmax(0, fmin(9, 2 - floor(log10(figure)))) : 0,
	       figure);
	return word;
}
