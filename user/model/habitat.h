/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What one process finds around it: its network settings, devices, libraries and interfaces. The
 * record holds no pointers, and what the process wrote in it has been made printable.
 */
#ifndef PLANESTAT_MODEL_HABITAT_H
#define PLANESTAT_MODEL_HABITAT_H

#include "model/node.h"

/* All that is kept of an environment. docs/causes.md lists them. */
#define HABITAT_SETTINGS(X)            \
	X(NCCL_NET)                    \
	X(NCCL_NET_PLUGIN)             \
	X(NCCL_IB_DISABLE)             \
	X(NCCL_IB_HCA)                 \
	X(NCCL_IB_GID_INDEX)           \
	X(NCCL_IB_ADDR_FAMILY)         \
	X(NCCL_IB_ADDR_RANGE)          \
	X(NCCL_IB_ROCE_VERSION_NUM)    \
	X(NCCL_IB_PKEY)                \
	X(NCCL_IBVERBS_LIB)            \
	X(NCCL_CROSS_NIC)              \
	X(NCCL_SOCKET_IFNAME)          \
	X(NCCL_SOCKET_FAMILY)          \
	X(NCCL_COMM_ID)                \
	X(GLOO_SOCKET_IFNAME)          \
	X(MASTER_ADDR)                 \
	X(UCX_TLS)                     \
	X(UCX_NET_DEVICES)             \
	X(UCX_IB_GID_INDEX)            \
	X(OMPI_MCA_pml)                \
	X(OMPI_MCA_btl)                \
	X(OMPI_MCA_btl_tcp_if_include) \
	X(OMPI_MCA_btl_tcp_if_exclude) \
	X(FI_PROVIDER)                 \
	X(KUBERNETES_SERVICE_HOST)

#define SETTING_ENUM(name) SET_##name,
enum variable { HABITAT_SETTINGS(SETTING_ENUM) SETTINGS };

/* In NCCL's order: the first that sets a variable wins. */
enum origin { ORIGIN_UNSET, ORIGIN_ENVIRONMENT, ORIGIN_USER_FILE, ORIGIN_SYSTEM_FILE, ORIGINS };

/* Why NCCL does not take a line of nccl.conf as its author meant it. */
enum flaw { FLAW_NONE, FLAW_BOM, FLAW_EXPORT, FLAW_SPACES, FLAW_CASE, FLAW_QUOTES, FLAW_CRLF };

struct habitat_setting {
	__u16 value; /* an offset into values */
	__u8 origin;
	__u8 flaw, flaw_origin; /* of a line that tried to set it */
	__u16 flaw_line;
};

/* Whether the process can open a device, or else the first reason why not. */
enum reach {
	REACH_UNKNOWN,
	REACH_USABLE,
	REACH_NO_UVERBS, /* the kernel offers it to no process */
	REACH_NO_NODE,
	REACH_MODE,
	REACH_HOST_MODE, /* the same, of the node's own file */
	REACH_CGROUP,
	REACH_NODEV, /* by a mount option */
};

struct habitat_hca {
	char device[PS_DEVICE_NAME];
	char pci[PCI_NAME];
	char provider[12]; /* as rdma-core names it; empty for a driver that is new to us */
	__u16 uverbs; /* the number in /dev/infiniband/uverbsN */
	__u8 port;
	__u8 reach;
	bool active, infiniband;
	bool lacks_provider;
	bool keys_known; /* all its GIDs, or on InfiniBand its partition keys, are listed */
};

struct habitat_gid {
	union ps_addr addr;
	__u16 index;
	__u8 hca;
	__u8 version; /* of RoCE */
};

#define PKEY_PARTITION 0x7fff
#define PKEY_FULL_MEMBER 0x8000

struct habitat_pkey {
	__u16 index, key;
	__u8 hca;
};

/* One address of an interface. They come in the order of getifaddrs(), as libraries see them. */
struct habitat_interface {
	union ps_addr addr;
	char name[PS_NETDEV_NAME];
	__u8 length; /* out of 128 */
	bool running, loopback, bridge;
	bool inward; /* a veth, tap or bridge that leads only to this node's own guests */
	bool contained; /* the veth by which a container leaves its namespace */
	bool in_other_vrf; /* than the one that new sockets are in */
};

#define NAME_ADDRESSES 4

enum habitat_name { NAME_HOST, NAME_MASTER, NAME_COMM_ID, NAMES };

struct resolved {
	char name[80];
	union ps_addr addrs[NAME_ADDRESSES];
	__u8 n;
	bool known; /* with no address, that it has none */
};

/* How an address is reached. */
struct habitat_route {
	union ps_addr to;
	union ps_addr from; /* with its netdev, as RDMA binds; all zeroes for an unbound socket */
	union ps_addr gateway; /* or all zeroes */
	char netdev[PS_NETDEV_NAME]; /* empty if nothing leads there */
	__u32 table;
	__u8 length; /* of the route that matched, out of 128 */
	bool local;
};

/* The parts of a habitat. One that was not read says nothing. */
enum part {
	PART_SETTINGS, /* of the environment */
	PART_CONF, /* and those of nccl.conf */
	PART_LIMITS,
	PART_INTERFACES,
	PART_DEVICES, /* every RDMA port is listed */
	PART_NODES, /* in /dev/infiniband */
	PART_LIBRARIES,
	PARTS
};

/* Libraries that the process has mapped. */
#define USES_NCCL 0x1
#define USES_UCX 0x2
#define USES_VERBS 0x4

#define MEMLOCK_UNLIMITED (~0ULL)

#define HABITAT_HCAS 48
#define HABITAT_GIDS 160
#define HABITAT_PKEYS 96
#define HABITAT_INTERFACES 64
#define HABITAT_PEERS 16
#define HABITAT_ROUTES (HABITAT_PEERS + 4)

struct habitat {
	__u32 pid, uid;
	__u8 parts; /* a bit for each that was read */
	__u8 uses;

	struct habitat_setting settings[SETTINGS];
	char values[2048];
	char user_file[128]; /* NCCL_CONF_FILE, or ~/.nccl.conf */

	__u64 memlock, memlock_hard;
	bool ipc_lock; /* it has the capability that lifts the limit */

	bool has_verbs; /* libibverbs */
	char plugin[48]; /* the network plugin that NCCL would load, or empty */
	bool plugin_is_ofi; /* it runs on libfabric */

	struct habitat_hca hcas[HABITAT_HCAS];
	struct habitat_gid gids[HABITAT_GIDS];
	struct habitat_pkey pkeys[HABITAT_PKEYS];
	struct habitat_interface interfaces[HABITAT_INTERFACES];
	struct habitat_route routes[HABITAT_ROUTES];
	struct resolved names[NAMES];
	__u8 nr_hcas, nr_gids, nr_pkeys, nr_interfaces, nr_routes;
	bool more_interfaces; /* than there was room for */
};

#define habitat_for_each(item, habitat, list)                  \
	for (typeof(*(habitat)->list) *item = (habitat)->list; \
	     item < (habitat)->list + (habitat)->nr_##list; item++)

static inline bool habitat_knows(const struct habitat *habitat, enum part part)
{
	return habitat->parts & 1U << part;
}

static inline void habitat_learn(struct habitat *habitat, enum part part)
{
	habitat->parts |= 1U << part;
}

static inline void habitat_forget(struct habitat *habitat, enum part part)
{
	habitat->parts &= ~(1U << part);
}

const char *setting_name(enum variable setting);

/* NULL if it is not set. */
const char *habitat_get(const struct habitat *habitat, enum variable setting);

/* As NCCL reads a number: @otherwise if it is unset or empty, and 0 if it is no number. */
long long habitat_number(const struct habitat *habitat, enum variable setting, long long otherwise);

/* Does nothing if it is already set. Returns false if there is no room for @value. */
bool habitat_set(struct habitat *habitat, enum variable setting, const char *value,
		 enum origin origin);

/* NULL for the environment. */
const char *habitat_file(const struct habitat *habitat, enum origin origin);

/* Adds a port, unless it is an NVSwitch's or there is no room. */
void habitat_add_hca(struct habitat *habitat, const struct rdma_port *port);

/* Each of these is NULL if there is none. A @port of 0 is any, and a NULL @from is unbound. */
const struct habitat_hca *habitat_hca(const struct habitat *habitat, const char *device,
				      unsigned int port);
const struct habitat_gid *habitat_gid(const struct habitat *habitat, const struct habitat_hca *hca,
				      long long index);
const struct habitat_interface *habitat_interface_named(const struct habitat *habitat,
							const char *name);
const struct habitat_interface *habitat_interface_at(const struct habitat *habitat,
						     const union ps_addr *addr);
const struct habitat_route *habitat_route(const struct habitat *habitat, const union ps_addr *to,
					  const union ps_addr *from);

enum hca_naming { HCA_UNSET, HCA_SELECTED, HCA_EXCLUDED };

/* What NCCL_IB_HCA makes of a port. @habitat may be NULL. */
enum hca_naming habitat_names_hca(const struct habitat *habitat, const char *device,
				  unsigned int port);

#endif
