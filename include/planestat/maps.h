/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The contents of the BPF maps, shared by the programs and the agent.
 * docs/architecture.md explains how they fit together.
 */
#ifndef PLANESTAT_MAPS_H
#define PLANESTAT_MAPS_H

#include <planestat/tables.h>

/* Names the pin directory. Change it with any struct here or in tables.h. */
#define PS_MAPS_VERSION "v2"

#define PS_MAX_FLOWS (1 << 17)
#define PS_HINT_BITS 18
#define PS_MAX_LANES 320
#define PS_MAX_OWNERS (1 << 16)
#define PS_MAX_HANDSHAKES (1 << 14)
#define PS_MAX_CGROUPS 512
#define PS_MAX_OPENINGS (1 << 15)

enum ps_direction { PS_TX, PS_RX, PS_DIRECTIONS };

struct ps_count {
	__u64 packets, bytes;
};

/* A connection as this node sees it, whichever port carries it. */
struct ps_tuple {
	__u8 family; /* 4, 6, or 0 for all that is not IP */
	__u8 protocol;
	__u16 vlan; /* 0 in the keys of owners and openings */
	__be16 local_port, peer_port;
	union {
		struct {
			__be32 local, peer;
		} v4;
		struct {
			__be32 local[4], peer[4];
		} v6;
	};
};

struct ps_flow_key {
	__u32 ifindex;
	struct ps_tuple tuple;
};

/* A packet is counted in one of the first three, and perhaps in the last. */
enum ps_cell {
	PS_CELL_IP,
	PS_CELL_MISROUTED, /* IP as well */
	PS_CELL_RDMA,
	PS_CELL_UNTRACKED, /* the flow table had no room for it */
	PS_CELLS
};

/* Which end sent the SYN. */
enum ps_client { PS_CLIENT_UNKNOWN, PS_CLIENT_LOCAL, PS_CLIENT_PEER };

/* The agent moves a slot on from LIVE, and the programs from FREE. */
enum ps_slot_state { PS_SLOT_FREE, PS_SLOT_LIVE, PS_SLOT_RETIRED };

/**
 * struct ps_flow - one connection on one port
 * @count: written with atomic adds
 * @stamp: the generation for which a direction is settled; 0 while it is not
 * @lane: an index into the totals
 * @cell: the cell of that lane for each direction
 * @key: its first 20 bytes end the one cache line that IPv4 packets touch
 * @verdict: against the tables of @judged
 * @judged: the generation of @verdict; 0 when there is new evidence
 * @service_port: the server's port, if the tables list it
 * @opening: enum ps_opening
 * @client: enum ps_client
 * @state: enum ps_slot_state
 * @flagged: it is among its lane's misrouted flows
 * @collective: it carries collective data, by its opening or because the agent says so
 * @first_seq: the client's first sequence number, if @syns is not 0
 * @syns: changes when the tuple is used again, perhaps by another process
 */
struct ps_flow {
	struct ps_count count[PS_DIRECTIONS];
	__u16 stamp[PS_DIRECTIONS];
	__u16 lane;
	__u8 cell[PS_DIRECTIONS];
	struct ps_flow_key key;
	struct ps_verdict verdict;
	__u16 judged;
	__u16 service_port;
	__u8 opening, client, state, flagged;
	__u8 collective;
	__u32 first_seq, syns;
} __attribute__((aligned(64)));

/* One CPU's counts for one lane: one plane's share of one netdev. */
struct ps_totals {
	struct ps_count cells[PS_CELLS][PS_DIRECTIONS];
	__u64 misrouted_flows;
};

/* What a lane stands for. Only the agent uses this, to outlive itself. */
struct ps_lane {
	__u32 ifindex; /* 0 if the lane is free */
	char plane[PS_PLANE_NAME];
	__u32 reserved;
	struct ps_count base[PS_DIRECTIONS]; /* the netdev's, when first hooked */
	__u64 late_flows,
		late_bytes; /* counted as well routed before the agent inferred otherwise */
};

struct ps_config {
	struct ps_tables tables;
	__u16 lanes[PS_MAX_PORTS][PS_MAX_PLANES];
};

/**
 * struct ps_state - the few words that every CPU and the agent share
 * @generation: never 0; its low bit picks the current ps_config
 * @slots_used: no flow slot at or above this index has been handed out
 * @misroutes: changes whenever a flow becomes misrouted, or opens as if it might
 */
struct ps_state {
	__u32 generation;
	__u32 reserved[15]; /* every packet reads the line above */
	__u32 slots_used;
	__u32 misroutes;
};

struct ps_owner {
	__u32 pid; /* 0 for a socket of the kernel's own */
	__u32 thread, uid;
	__u32 started; /* in ticks since boot, which tells a pid from its reuse; or 0 */
	__u64 cgroups; /* a key of the map of that name, or 0 */
	char comm[PS_COMM];
};

/* The value of the owners map. */
struct ps_socket {
	struct ps_owner owner; /* with no thread if the agent found it in /proc */
	__u64 closed_ms; /* of a UDP socket, by CLOCK_MONOTONIC; or 0 */
	__u32 first_seq; /* the client's, or 0 */
	__u32 accepted;
};

/* NAT changes a connection's addresses and ports, but not its sequence numbers. */
struct ps_handshake {
	__u32 first_seq, accepted;
};

/* A process has opened a GPU or a verbs device. */
struct ps_notice {
	struct ps_owner owner;
	__s32 node; /* as from ps_device_node() */
	__u32 reserved;
};

#define PS_CGROUP_BYTES 2048
#define PS_CGROUP_NAME 256

/* A process's cgroups: in each hierarchy, the names from its own up to the root's, which is empty. */
struct ps_cgroups {
	__u32 length; /* 0 until the names are whole */
	char names[PS_CGROUP_BYTES + PS_CGROUP_NAME];
};

#endif
