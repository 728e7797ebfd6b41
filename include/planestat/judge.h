/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which plane carries a flow or queue pair, and whether it belongs there.
 *
 * Pure functions of the tables. Loops carry a constant bound beside the real
 * one, for the BPF verifier.
 */
#ifndef PLANESTAT_JUDGE_H
#define PLANESTAT_JUDGE_H

#include <planestat/tables.h>

#ifndef __KERNEL__
#include <stdbool.h>
#endif

/* The lowest plane in @set, or PS_NO_PLANE. BPF has no ffs(). */
static inline __u8 ps_first_plane(__u16 set)
{
	/* 0x09af is a de Bruijn sequence: each shift has its own top nibble. */
	__u32 nibble = (((set & -set) * 0x09afU) >> 12) & 15;

	return (0xcd7ea84fb6935210ULL >> (4 * nibble)) & 15;
}

/* The members of @set that are in @wanted, or all of @set if none is. */
static inline __u16 ps_prefer(__u16 set, __u16 wanted)
{
	return set & wanted ? set & wanted : set;
}

/* The plane that gets a port's IP traffic when nothing else decides. */
static inline __u8 ps_ip_plane(const struct ps_tables *t, __u16 served)
{
	return ps_first_plane(ps_prefer(served, t->by_role[PS_ROLE_INBAND]));
}

/* The plane that gets a port's RDMA bytes, which no counter splits. */
static inline __u8 ps_rdma_plane(const struct ps_tables *t, __u16 served)
{
	served = ps_prefer(served, t->by_role[PS_ROLE_COMPUTE]);
	return ps_first_plane(ps_prefer(served, t->by_role[PS_ROLE_STORAGE]));
}

/* The row of a netdev, or -1. */
static inline int ps_find_netdev(const struct ps_tables *t, __u32 ifindex)
{
	int i;

	for (i = 0; i < PS_MAX_PORTS && i < t->nr_ports; i++)
		if (t->ports[i].ifindex == ifindex)
			return i;
	return -1;
}

/* The planes that row @port serves on @vlan, which is 0 when untagged. */
static inline __u16 ps_served(const struct ps_tables *t, __u32 port, __u32 vlan)
{
	int i;

	for (i = 0; i < PS_MAX_VLANS && i < t->nr_vlans; i++)
		if (t->vlans[i].port == port && t->vlans[i].id == vlan)
			return t->vlans[i].planes;
	return t->ports[port & (PS_MAX_PORTS - 1)].planes;
}

/* The planes that row @port serves on any VLAN or none. */
static inline __u16 ps_all_served(const struct ps_tables *t, __u32 port)
{
	__u16 served = t->ports[port].planes;
	int i;

	for (i = 0; i < t->nr_vlans; i++)
		if (t->vlans[i].port == port)
			served |= t->vlans[i].planes;
	return served;
}

static inline bool ps_addr_is_ipv4(const union ps_addr *addr)
{
	return !addr->halves[0] && !addr->bytes[8] && !addr->bytes[9] && addr->bytes[10] == 0xff &&
	       addr->bytes[11] == 0xff;
}

static inline bool ps_subnet_has(const struct ps_subnet *subnet, const union ps_addr *addr)
{
	return !(((addr->halves[0] & subnet->mask.halves[0]) ^ subnet->prefix.halves[0]) |
		 ((addr->halves[1] & subnet->mask.halves[1]) ^ subnet->prefix.halves[1]));
}

/* The planes that own the longest prefix around @peer. */
static inline __u16 ps_peer_planes(const struct ps_tables *t, const union ps_addr *peer)
{
	/* ::/0 covers ::ffff:0:0/96, but says nothing about IPv4. */
	__u16 shortest = ps_addr_is_ipv4(peer) ? 96 : 0;
	int i;

	for (i = 0; i < PS_MAX_SUBNETS && i < t->nr_subnets; i++)
		if (ps_subnet_has(&t->subnets[i], peer))
			return t->subnets[i].length >= shortest ? t->subnets[i].planes : 0;
	return 0;
}

static inline bool ps_service_has(const struct ps_service *service, __u32 protocol, __u32 port)
{
	return port >= service->first && port <= service->last && (service->flags & protocol);
}

/* The row of a server's @port under PS_SERVICE_TCP or _UDP, or -1. */
static inline int ps_find_service(const struct ps_tables *t, __u32 protocol, __u32 port)
{
	int i;

	for (i = 0; i < PS_MAX_SERVICES && i < t->nr_services; i++)
		if (ps_service_has(&t->services[i], protocol, port))
			return i;
	return -1;
}

/* Whether the map allows this on @plane, whatever its verdict. A queue pair has no @protocol. */
static inline bool ps_is_allowed(const struct ps_tables *t, __u32 plane, const union ps_addr *peer,
				 __u32 protocol, __u32 port)
{
	int i;

	for (i = 0; i < PS_MAX_ALLOWANCES && i < t->nr_allowances; i++) {
		const struct ps_allowance *a = &t->allowances[i];

		if ((a->peers.planes & PS_PLANE_BIT(plane)) &&
		    (a->service.flags ? ps_service_has(&a->service, protocol, port) :
					ps_subnet_has(&a->peers, peer)))
			return true;
	}
	return false;
}

static inline void ps_misroute(struct ps_verdict *v, enum ps_code code, __u16 expected, __u16 peer)
{
	v->code = code;
	v->expected = ps_first_plane(ps_prefer(expected, peer));
}

/**
 * ps_judge_flow() - place an IP flow, by the strongest evidence there is
 * @t: the tables
 * @served: from ps_served()
 * @peer: from ps_peer_planes()
 * @row: from ps_find_service()
 * @collective: the connection opened as collective data does
 *
 * PS_WRONG_EGRESS applies only to the bytes that this node sends.
 */
static inline struct ps_verdict ps_judge_flow(const struct ps_tables *t, __u16 served, __u16 peer,
					      int row, bool collective)
{
	__u16 compute = t->by_role[PS_ROLE_COMPUTE] & t->hosted;
	struct ps_verdict v = { .peer_plane = ps_first_plane(peer) };
	struct ps_service service = { 0 };

	if (collective && compute) {
		v.actual = ps_ip_plane(t, ps_prefer(ps_prefer(served, compute), peer));
		if (!(served & compute))
			ps_misroute(&v, PS_GPU_LEAK_TCP, compute, peer);
		else if (!(PS_PLANE_BIT(v.actual) & t->tcp_planes))
			ps_misroute(&v, PS_GPU_TCP_FALLBACK, served & compute, peer);
		return v;
	}

	if (row >= 0)
		service = t->services[row & (PS_MAX_SERVICES - 1)];
	if ((service.flags & PS_SERVICE_WEAK) && !(service.planes & peer))
		service.planes = 0;
	service.planes &= t->hosted;

	v.actual = ps_ip_plane(t, ps_prefer(ps_prefer(served, service.planes), peer));

	if (service.planes && !(served & service.planes)) {
		if (service.role == PS_ROLE_STORAGE) {
			ps_misroute(&v, PS_STORAGE_LEAK, service.planes, peer);
			return v;
		}
		if (served && !(served & ~compute)) {
			ps_misroute(&v, PS_MANAGEMENT_ON_COMPUTE, service.planes, peer);
			return v;
		}
	}
	/* A plane with no port here, as oob, is rightly reached by another. */
	if ((peer & t->hosted) && !(peer & served))
		ps_misroute(&v, PS_WRONG_EGRESS, peer & t->hosted, peer);
	return v;
}

#ifndef __bpf__
#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <string.h>
#endif

/* The row of an RDMA port, or -1. */
static inline int ps_find_device(const struct ps_tables *t, const char *device, __u32 port)
{
	int i;

	for (i = 0; i < t->nr_ports; i++)
		if (t->ports[i].rdma_port == port && !strcmp(t->ports[i].device, device))
			return i;
	return -1;
}

/* IPoIB, SMC and RDS connect kernel queue pairs too, and are not storage. */
static inline bool ps_is_storage_client(const char *module)
{
	static const char *const clients[] = {
		"nvme_rdma", "nvmet_rdma", "rpcrdma", "ko2iblnd", "beegfs", "ib_iser",
		"ib_isert",  "ib_srp",	   "ib_srpt", "cifs",	  "ksmbd",  "rtrs_core",
	};
	unsigned int i;

	for (i = 0; i < sizeof(clients) / sizeof(*clients); i++)
		if (!strcmp(module, clients[i]))
			return true;
	return false;
}

/**
 * ps_judge_qp() - place a queue pair
 * @t: the tables
 * @served: from ps_served()
 * @peer: from ps_peer_planes(), or 0 if the peer has no IP address
 * @connected: it has one fixed peer
 * @module: the kernel module that owns it, or NULL if a process does
 */
static inline struct ps_verdict ps_judge_qp(const struct ps_tables *t, __u16 served, __u16 peer,
					    bool connected, const char *module)
{
	__u16 compute = t->by_role[PS_ROLE_COMPUTE] & t->hosted;
	__u16 storage = t->by_role[PS_ROLE_STORAGE] & t->hosted;
	bool is_storage = module && ps_is_storage_client(module);
	struct ps_verdict v = { .peer_plane = ps_first_plane(peer) };
	__u16 likely = ps_prefer(served, peer);

	v.actual = ps_rdma_plane(t, is_storage ? ps_prefer(likely, storage) : likely);
	if (!connected)
		return v;

	if (module) {
		/* A guessed role is too little to fault a storage client on. */
		if (is_storage && (storage & ~t->guessed) && !(served & storage))
			ps_misroute(&v, PS_STORAGE_LEAK, storage, peer);
	} else if (compute && !(served & compute)) {
		/* Storage has user-space clients, so there the peer decides. */
		if (!(served & storage) || (peer && !(peer & ~compute)))
			ps_misroute(&v, PS_GPU_LEAK_RDMA, compute, peer);
	}
	return v;
}

static inline const char *ps_role_name(unsigned int role)
{
	static const char *const names[PS_ROLES] = {
		[PS_ROLE_NONE] = "",	       [PS_ROLE_OOB] = "oob",
		[PS_ROLE_INBAND] = "inband",   [PS_ROLE_STORAGE] = "storage",
		[PS_ROLE_COMPUTE] = "compute", [PS_ROLE_EXTERNAL] = "external",
	};

	return role < PS_ROLES ? names[role] : "";
}

static inline const char *ps_code_name(unsigned int code)
{
	static const char *const names[PS_CODES] = {
		[PS_ROUTED_WELL] = "",
		[PS_GPU_LEAK_TCP] = "gpu-leak-tcp",
		[PS_GPU_LEAK_RDMA] = "gpu-leak-rdma",
		[PS_GPU_TCP_FALLBACK] = "gpu-tcp-fallback",
		[PS_STORAGE_LEAK] = "storage-leak",
		[PS_MANAGEMENT_ON_COMPUTE] = "management-on-compute",
		[PS_WRONG_EGRESS] = "wrong-egress",
		[PS_WRONG_RAIL] = "wrong-rail",
		[PS_CROSS_RAIL] = "cross-rail",
	};

	return code < PS_CODES ? names[code] : "";
}
#endif /* __bpf__ */

#endif
