/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a benchmark run found. The records hold no pointers. What is unknown, or does not apply, is
 * PS_UNKNOWN in a __u64, NAN in a double, and empty or all zeroes in a text or an address.
 */
#ifndef PLANESTAT_MODEL_BENCH_H
#define PLANESTAT_MODEL_BENCH_H

#include <math.h>
#include "lib/text.h"
#include "model/model.h"

#define HOST_NAME 72
#define MOST_RESULTS 200000

/* Each enum has a list of names, which ends with NULL. */
enum bench_mode { BENCH_RAILS, BENCH_MIXED, BENCH_FAILOVER, BENCH_CLUSTER };
enum bench_op { OP_WRITE, OP_READ, OP_SEND, OP_TCP, OP_COMMAND };
enum bench_memory { MEMORY_UNKNOWN, MEMORY_HOST, MEMORY_DMABUF, MEMORY_PEER };

/* What else was running. */
enum bench_load { LOAD_PORT, LOAD_PLANE, LOAD_MIXED, LOAD_IDLE, LOAD_COMPUTE, LOAD_STORAGE };

enum bench_proof { PROOF_UNKNOWN, PROOF_YES, PROOF_NO, PROOF_NEEDLESS };
enum bench_verdict {
	VERDICT_UNKNOWN,
	VERDICT_PASS,
	VERDICT_WARNING,
	VERDICT_FAIL,
	VERDICT_SKIPPED
};

/* Why a test did not run to its end. Where the two ends differ, the earlier here is believed. */
enum trouble_kind {
	TROUBLE_NONE,
	TROUBLE_FORBIDDEN, /* by the map, so it was not tried */
	TROUBLE_MISSING,
	TROUBLE_DOWN,
	TROUBLE_MEMLOCK,
	TROUBLE_GPU,
	TROUBLE_SET_UP, /* a call failed, which says nothing of the network */
	TROUBLE_MTU_ASKED,
	TROUBLE_MTU_PATH,
	TROUBLE_GID,
	TROUBLE_PKEY,
	TROUBLE_UNROUTED,
	TROUBLE_SILENT, /* the traffic stopped, and neither end knows why */
	TROUBLE_CORRUPT,
	TROUBLES
};

extern const char *const bench_mode_names[],
	*const bench_op_names[], *const bench_memory_names[],
					 *const bench_load_names[],
						 *const bench_proof_names[],
							 *const bench_verdict_names[],
								 *const trouble_names[];

struct trouble {
	enum trouble_kind kind;
	bool at_peer, inferred;
	char evidence[200], cause[512], fix[640];
};

/* One end of a test: what it used, and what its counters gained meanwhile. */
struct bench_end {
	char host[HOST_NAME], device[PS_DEVICE_NAME], netdev[PS_NETDEV_NAME];
	__u64 rail, port;
	__u64 gid_index, lid;
	union ps_addr gid; /* or for TCP, the address */
	__u64 mtu, netdev_mtu; /* the port's; the first is RDMA's */
	__u64 wanted_mtu; /* the netdev's, by the map */
	__u64 mbps, pcie_mbps; /* of the port, and of its PCIe link */
	__u64 numa;
	enum bench_memory memory;
	char gpu[PCI_NAME];

	/* The counters, from here to the end: */
	__u64 tx_bytes, rx_bytes;
	char other_port[PS_DEVICE_NAME]; /* the busiest of those that should have been idle */
	__u64 other_bytes;
	__u64 pause_sent, pause_received, xmit_wait, ecn_marks, cnps, retransmits;
};

struct bench_result {
	char plane[PS_PLANE_NAME];
	enum ps_role role;
	enum bench_op op;
	enum bench_load load;
	struct bench_end near, far; /* the near end posts the work */
	__u64 size, qps, mtu, traffic_class, service_level;
	bool bidirectional, rdma_cm, loopback;

	__u64 messages, bytes;
	double seconds, gbps, mpps;
	__u64 latency_size, round_trips;
	double min_us, p50_us, mean_us, p99_us, p999_us, max_us;
	bool verified; /* the data was compared, and was right */

	/* Of a failover: */
	double outage_ms, before_gbps, after_gbps;
	__u64 link_downs;

	double pass_gbps, pass_us;
	bool mark_from_rate; /* nobody stated one */
	struct trouble trouble;

	/* The rules' own: */
	enum bench_proof proof;
	enum bench_verdict verdict;
};

/* A plane's ports together. */
struct bench_plane {
	char name[PS_PLANE_NAME];
	enum ps_role role;
	/* Of mixed traffic: */
	double alone_gbps, mixed_gbps;
	double slowdown; /* the share of its speed that it lost, from 0 to 1 */
	bool slowed; /* by enough to matter */
	bool shares_port; /* with another that was loaded */
	/* Of a failover: */
	double outage_ms, before_gbps, after_gbps, pass_gbps;
};

struct bench_node {
	char host[HOST_NAME];
	char absent[200]; /* why it took no part, or left early */
	__u64 rails;
	__u64 memlock_bytes; /* if that is too low for a job */
	bool inferred; /* it has no map */
};

/* All zeroes is empty. */
struct bench {
	enum bench_mode mode;
	__s64 started; /* in seconds since the epoch */
	char cut_short[sizeof(struct error)]; /* why, if it did not run to its end */
	bool partial; /* it was asked for only some of the ports, or for no bandwidth */
	bool in_job; /* its limits are a job's */
	VEC(struct bench_node) nodes;
	VEC(struct bench_result) results;
	VEC(struct bench_plane) planes;

	/* The rules' own: */
	enum bench_verdict verdict;
	char summary[320];
};

typedef VEC(struct bench) bench_list;

extern const struct bench_end unknown_end;

struct bench_result unknown_result(void);

/* Clears what was measured, and keeps the settings and any trouble. */
void result_forget(struct bench_result *result);

/* Adds a record of which nothing is known yet. */
struct bench_plane *bench_add_plane(struct bench *bench, const char *name, enum ps_role role);

void bench_free(struct bench *bench);

/* The name that an operator knows the port by. */
const char *end_port_name(const struct bench_end *end);

/* Whether two names are one host's, with or without its domain. */
bool hosts_are_same(const char *a, const char *b);

/* The end of @result that is on @host, or NULL. */
const struct bench_end *result_end_on(const struct bench_result *result, const char *host);

/* Copies only the counters. */
void end_take_counters(struct bench_end *end, const struct bench_end *from);

/* The netdev's MTU that people set for an RDMA one, with room for the headers. */
__u64 netdev_mtu_for(__u64 rdma_mtu);

/* Whether it is the same port of the same node. */
bool ends_are_same(const struct bench_end *a, const struct bench_end *b);

/* The key of both, for sorting. */
int ends_compare(const struct bench_end *a, const struct bench_end *b);

/* A figure with about three digits, and never an exponent; "?" if it is unknown. */
struct word figure_text(double figure);

#endif
