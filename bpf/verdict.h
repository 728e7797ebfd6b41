/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Judges a flow against the tables, and picks the totals that it adds to.
 *
 * The functions that are not static are verified once each, on their own.
 * Inlined, the table scans would multiply each other's paths.
 */
#ifndef PLANESTAT_VERDICT_H
#define PLANESTAT_VERDICT_H

#include <planestat/judge.h>
#include "flows.h"

/* The agent fills the idle one of the two, then changes the generation. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct ps_config);
} config SEC(".maps");

static __always_inline const struct ps_config *config_of(__u32 generation)
{
	return array_at(&config, generation & 1);
}

__noinline int find_netdev(__u32 generation, __u32 ifindex)
{
	const struct ps_config *c = config_of(generation);

	return c ? ps_find_netdev(&c->tables, ifindex) : -1;
}

__noinline int find_served(__u32 generation, __u32 port, __u32 vlan)
{
	const struct ps_config *c = config_of(generation);

	return c ? ps_served(&c->tables, port, vlan) : 0;
}

__noinline int find_peer(__u32 generation, __u64 high, __u64 low)
{
	const struct ps_config *c = config_of(generation);
	union ps_addr peer = { .halves = { high, low } };

	return c ? ps_peer_planes(&c->tables, &peer) : 0;
}

__noinline int find_service(__u32 generation, __u32 protocol, __u32 port)
{
	const struct ps_config *c = config_of(generation);

	return c ? ps_find_service(&c->tables, protocol, port) : -1;
}

__noinline int judge(__u32 generation, __u32 served, __u32 peer, int service, __u32 collective)
{
	const struct ps_config *c = config_of(generation);
	union {
		struct ps_verdict verdict;
		int word;
	} result = { 0 };

	if (c)
		result.verdict = ps_judge_flow(&c->tables, served, peer, service, collective);
	return result.word;
}

/* @service is the protocol's flag above the server's port. */
__noinline int is_allowed(__u32 generation, __u32 plane, __u64 high, __u64 low, __u32 service)
{
	const struct ps_config *c = config_of(generation);
	union ps_addr peer = { .halves = { high, low } };

	return c && ps_is_allowed(&c->tables, plane, &peer, service >> 16, service & 0xffff);
}

/* Multicast and broadcast go out of every port, and belong to no plane. */
static __always_inline bool unicast_peer(const struct ps_tuple *t, union ps_addr *peer)
{
	if (t->family == 6) {
		__builtin_memcpy(peer, t->v6.peer, sizeof(*peer));
		return peer->bytes[0] != 0xff &&
		       (t->v6.local[0] & bpf_htonl(0xff000000)) != bpf_htonl(0xff000000);
	}
	*peer = (union ps_addr){ .words = { 0, 0, bpf_htonl(0xffff), t->v4.peer } };
	return t->family == 4 && bpf_ntohl(t->v4.peer) < 0xe0000000 &&
	       bpf_ntohl(t->v4.local) < 0xe0000000;
}

/* With no SYN to go by, the lower port is taken for the server's. */
static __always_inline __u16 server_port(const struct ps_flow *flow)
{
	__u16 local = bpf_ntohs(flow->key.tuple.local_port);
	__u16 peer = bpf_ntohs(flow->key.tuple.peer_port);

	if (flow->client != PS_CLIENT_UNKNOWN)
		return flow->client == PS_CLIENT_LOCAL ? peer : local;
	return local < peer ? local : peer;
}

static __always_inline __u32 service_protocol(const struct ps_flow *flow)
{
	return flow->key.tuple.protocol == IPPROTO_TCP ? PS_SERVICE_TCP : PS_SERVICE_UDP;
}

static __always_inline int flow_service(__u32 generation, struct ps_flow *flow)
{
	const struct ps_tuple *t = &flow->key.tuple;
	__u32 protocol = service_protocol(flow);
	__u16 port = server_port(flow);
	int row = find_service(generation, protocol, port);

	/* But NFS and Lustre clients take reserved ports, below the server's. */
	if (row < 0 && flow->client == PS_CLIENT_UNKNOWN && port >= 512 && port < 1024) {
		port ^= bpf_ntohs(t->local_port ^ t->peer_port);
		row = find_service(generation, protocol, port);
	}
	flow->service_port = row < 0 ? 0 : port;
	return row;
}

/* Returns 0, or -1 if the flow's netdev is not a port. */
__noinline int flow_judge(__u32 generation, __u32 slot)
{
	const struct ps_config *c = config_of(generation);
	struct ps_flow *flow = flow_at(slot);
	int port, served, planes = 0, service = -1, word;
	__u8 tx = PS_CELL_IP, rx = PS_CELL_IP;
	struct ps_verdict v = { 0 };
	union ps_addr peer;

	if (!c || !flow)
		return -1;
	port = find_netdev(generation, flow->key.ifindex);
	if (port < 0)
		return -1;
	port &= PS_MAX_PORTS - 1;
	served = find_served(generation, port, flow->key.tuple.vlan);

	if ((c->tables.ports[port].flags & PS_PORT_SOFT_RDMA) && is_roce(&flow->key.tuple)) {
		/* Its queue pair is what gets a verdict, as on hardware. */
		v.actual = ps_rdma_plane(&c->tables, served);
		tx = PS_CELL_RDMA;
		rx = PS_CELL_RDMA;
	} else {
		if (unicast_peer(&flow->key.tuple, &peer)) {
			planes = find_peer(generation, peer.halves[0], peer.halves[1]);
			service = flow_service(generation, flow);
		}
		word = judge(generation, served, planes, service, flow->collective);
		__builtin_memcpy(&v, &word, sizeof(v));
		if (v.code && is_allowed(generation, v.actual, peer.halves[0], peer.halves[1],
					 service_protocol(flow) << 16 |
						 (flow->service_port ?: server_port(flow))))
			v.code = PS_ROUTED_WELL;
		if (v.code)
			tx = PS_CELL_MISROUTED;
		if (v.code && v.code != PS_WRONG_EGRESS)
			rx = PS_CELL_MISROUTED;
	}

	flow->verdict = v;
	flow->lane = c->lanes[port][v.actual & (PS_MAX_PLANES - 1)];
	flow->cell[PS_TX] = tx;
	flow->cell[PS_RX] = rx;
	flow->judged = generation;
	return 0;
}

#endif
