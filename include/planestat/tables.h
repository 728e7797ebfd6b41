/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The plane tables: a plane map as compiled for one node.
 *
 * User space builds them; the module, the BPF programs and the command all
 * read them through judge.h. They hold no pointers and no implicit padding,
 * so the same bytes serve all three.
 */
#ifndef PLANESTAT_TABLES_H
#define PLANESTAT_TABLES_H

#include <linux/types.h>

#define PS_MAX_PLANES 16 /* one bit each in a plane set; a power of two */
#define PS_MAX_PORTS 256
#define PS_MAX_VLANS 128
#define PS_MAX_SUBNETS 256
#define PS_MAX_SERVICES 128
#define PS_MAX_ALLOWANCES 64

#define PS_PLANE_NAME 32
#define PS_NETDEV_NAME 16
#define PS_DEVICE_NAME 64
#define PS_COMM 16

/* Plane 0 stands for "no plane", and is in no plane set. */
#define PS_NO_PLANE 0
#define PS_PLANE_BIT(plane) (1U << ((plane) & (PS_MAX_PLANES - 1)))

enum ps_role {
	PS_ROLE_NONE,
	PS_ROLE_OOB,
	PS_ROLE_INBAND,
	PS_ROLE_STORAGE,
	PS_ROLE_COMPUTE,
	PS_ROLE_EXTERNAL,
	PS_ROLES
};

/* How traffic is misrouted. docs/findings.md defines each code. */
enum ps_code {
	PS_ROUTED_WELL,
	PS_GPU_LEAK_TCP,
	PS_GPU_LEAK_RDMA,
	PS_GPU_TCP_FALLBACK,
	PS_STORAGE_LEAK,
	PS_MANAGEMENT_ON_COMPUTE,
	PS_WRONG_EGRESS,
	/* Only the agent finds these two. */
	PS_WRONG_RAIL,
	PS_CROSS_RAIL,
	PS_CODES
};

/* What the first bytes of a TCP connection showed it to be. */
enum ps_opening {
	PS_OPENING_NONE,
	/* Collective data, beyond doubt: */
	PS_OPENING_NCCL,
	PS_OPENING_OPEN_MPI,
	PS_OPENING_UCX,
	/* The same in shape, but with no magic number to prove it: */
	PS_OPENING_GLOO,
	PS_OPENING_NCCL_LIKE,
	/* A job's ranks finding each other: */
	PS_OPENING_SET_UP,
	PS_OPENING_QP_SET_UP,
	/* Never collective data: */
	PS_OPENING_HTTP,
	PS_OPENINGS
};

/* An IPv6 address or a GID in network order; IPv4 is held as ::ffff:a.b.c.d. */
union ps_addr {
	__u8 bytes[16];
	__be32 words[4];
	__u64 halves[2];
};

struct ps_plane {
	char name[PS_PLANE_NAME];
	__u32 role;
};

#define PS_PORT_SOFT_RDMA 0x1 /* UDP port 4791 on it is Soft-RoCE */
#define PS_PORT_INTERNAL 0x2 /* it manages an NVSwitch, and is left unread */
#define PS_PORT_IPOIB 0x4 /* its netdev's bytes are among its RDMA port's */

/**
 * struct ps_port - a netdev, an RDMA port, or a netdev with its RDMA port
 * @netdev: empty if there is none
 * @device: empty if there is none
 * @ifindex: of @netdev, or 0
 * @rdma_port: the port number on @device
 * @planes: served by untagged traffic, and by VLANs with no row of their own
 * @flags: PS_PORT_*
 */
struct ps_port {
	char netdev[PS_NETDEV_NAME];
	char device[PS_DEVICE_NAME];
	__u32 ifindex;
	__u32 rdma_port;
	__u16 planes;
	__u16 flags;
	__u32 reserved;
};

struct ps_vlan {
	__u16 port; /* an index into ps_tables.ports */
	__u16 id;
	__u16 planes;
	__u16 reserved;
};

struct ps_subnet {
	union ps_addr prefix;
	union ps_addr mask;
	__u16 planes;
	__u16 length; /* out of 128 */
	__u32 reserved;
};

#define PS_SERVICE_TCP 0x1
#define PS_SERVICE_UDP 0x2
/* Other software uses these ports too, so the peer's subnet has to agree. */
#define PS_SERVICE_WEAK 0x4

struct ps_service {
	__u16 first, last;
	__u16 planes; /* where it belongs */
	__u8 role; /* PS_ROLE_STORAGE or PS_ROLE_INBAND */
	__u8 flags;
};

/* What the map allows on @peers.planes: @service if that has flags, or else anything with @peers. */
struct ps_allowance {
	struct ps_subnet peers;
	struct ps_service service;
};

/**
 * struct ps_tables - everything that a verdict depends on
 * @by_role: the set of planes with each role
 * @hosted: the planes for which the map names a port, present or not
 * @tcp_planes: the compute planes whose transport is TCP
 * @guessed: the planes whose role was inferred and may be wrong
 * @subnets: longest prefix first
 * @services: the first match wins
 */
struct ps_tables {
	__u16 nr_planes, nr_ports, nr_vlans, nr_subnets, nr_services;
	__u16 by_role[PS_ROLES];
	__u16 hosted, tcp_planes, guessed;
	__u16 nr_allowances, reserved;
	struct ps_plane planes[PS_MAX_PLANES];
	struct ps_port ports[PS_MAX_PORTS];
	struct ps_vlan vlans[PS_MAX_VLANS];
	struct ps_subnet subnets[PS_MAX_SUBNETS];
	struct ps_service services[PS_MAX_SERVICES];
	struct ps_allowance allowances[PS_MAX_ALLOWANCES];
};

struct ps_verdict {
	__u8 actual; /* the plane that carries the traffic */
	__u8 expected; /* where it belongs; set only with a code */
	__u8 code;
	__u8 peer_plane; /* the plane that owns the peer's subnet */
};

#endif
