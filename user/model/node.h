/* SPDX-License-Identifier: GPL-2.0-only */
/* A node's network devices, as found, before any map is applied. */
#ifndef PLANESTAT_MODEL_NODE_H
#define PLANESTAT_MODEL_NODE_H

#include <planestat/maps.h>
#include "lib/base.h"

#define PCI_NAME 20

enum link_kind {
	LINK_PLAIN,
	LINK_BOND, /* or team: stands for its members */
	LINK_BRIDGE, /* or VRF: stands for those members that lead to a NIC */
	LINK_VLAN,
	LINK_MACVLAN, /* or ipvlan: stands for its parent */
	LINK_PARTITION, /* an IPoIB child, which bypasses its parent's hooks */
};

/* Where a device sits. Each string is empty if it does not apply. */
struct bus {
	bool present;
	char pci[PCI_NAME];
	char physfn[PCI_NAME]; /* of a virtual function */
};

struct link {
	char name[PS_NETDEV_NAME];
	__u32 ifindex, master, parent;
	__u32 type; /* ARPHRD_* */
	__u32 vlan;
	__u32 vrf_table; /* of a VRF; otherwise 0 */
	__u32 dev_port; /* which port of its device, from 0 */
	enum link_kind kind;
	bool up, default_route;
	bool standby; /* a bond's backup member */
	struct bus bus;
};

struct address {
	union ps_addr addr;
	__u32 length; /* out of 128 */
	__u32 ifindex;
	/* From the link, for the rules: */
	char netdev[PS_NETDEV_NAME];
	__u16 planes;
	bool up;
};

struct rdma_port {
	char device[PS_DEVICE_NAME];
	__u32 number;
	__u32 ifindex; /* of its netdev, or 0 */
	__u32 gbps;
	bool active, infiniband, ethernet;
	bool standard; /* it has the standard counters */
	bool internal; /* it manages an NVSwitch */
	bool may_be_internal; /* only root could tell */
	bool soft; /* Soft-RoCE: its packets cross its netdev */
	struct bus bus;
};

/* A netdev in another network namespace. It has an ifindex if there is one. */
struct contained {
	int nsid;
	__u32 ifindex;
};

struct contained_link {
	struct contained where;
	struct bus bus;
};

struct node {
	VEC(struct link) links; /* by ifindex */
	VEC(struct address) addresses; /* not link-local ones */
	VEC(struct rdma_port) rdma_ports;
	VEC(struct contained_link) contained;
	bool rdma_is_exclusive; /* an RDMA device in another namespace cannot be seen */
};

/* Sorts the links, which node_link() relies on. */
void node_sort(struct node *node);
const struct link *node_link(const struct node *node, __u32 ifindex);
struct link *node_link_named(const struct node *node, const char *name);
void node_free(struct node *node);

/* A netdev that packets really cross, and the VLAN in which they do. */
struct leaf {
	const struct link *link;
	__u32 vlan;
};

typedef VEC(struct leaf) leaf_list;

/* Adds the netdevs that @link stands for, which may be just itself; or none, if it is NULL. */
void node_leaves(const struct node *node, const struct link *link, leaf_list *leaves);

/* Whether a netdev is a NIC, or has one under it. */
bool node_has_nic(const struct node *node, __u32 ifindex);

/* Whether two netdevs' packets cross the same port; with @same_vlan, also in the same VLAN. */
bool node_share_a_leaf(const struct node *node, __u32 a, __u32 b, bool same_vlan);

/* The VRF that a netdev is in, or is; or NULL. */
const struct link *node_vrf(const struct node *node, __u32 ifindex);

/* Whether @peer is in the prefix of @address. */
bool address_has(const struct address *address, const union ps_addr *peer);

/* Whether it is in 169.254.0.0/16, as on the link to a BMC. */
bool address_is_link_local(const struct address *address);

/* Whether two addresses have one and the same prefix. */
bool address_same_prefix(const struct address *a, const struct address *b);

#endif
