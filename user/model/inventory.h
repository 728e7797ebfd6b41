/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A node's hardware and its settings, as an audit reads them once. The records hold no pointers.
 * What could not be read, or does not apply, is PS_UNKNOWN in a __u64, "" in a string, all zeroes
 * in an address, and ANSWER_UNKNOWN.
 */
#ifndef PLANESTAT_MODEL_INVENTORY_H
#define PLANESTAT_MODEL_INVENTORY_H

#include "lib/text.h"
#include "model/model.h"

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

#define MAC_TEXT 60 /* IPoIB's has 20 bytes */
#define GUID_TEXT 20 /* "946d:ae03:00cd:e72c" */
#define REASON_TEXT 96
#define DSCP_VALUES 64

struct transceiver {
	char kind[12]; /* "QSFP28" */
	char vendor[17], part[17], serial[17];
};

/* What a port's netdev says of itself. */
struct netdev_details {
	char unread[REASON_TEXT]; /* why none of this is known */
	char mac[MAC_TEXT]; /* its own, even in a bond */
	enum answer enabled, carrier, full_duplex;
	__u64 mbps, lanes; /* unknown while it is down */
	__u64 mtu;
	char fec[8]; /* in use: "rs", "baser", "llrs" or "off" */
	char firmware[32], driver_version[32]; /* as ethtool has them */
	struct transceiver transceiver;
	__u64 errors, new_errors; /* bad frames: in all, and during the audit */
	__u64 pfc; /* a bit for each lossless priority */
	char trust[8]; /* "dscp" or "pcp" */
	char dscp[DSCP_VALUES + 1]; /* each value's priority as a digit, or '-' */
	__u64 ecn; /* a bit for each priority that both answers marks and slows down */
	enum answer global_pause;
	enum answer member_up; /* as its bond sees it */
	__u64 aggregator; /* in an 802.3ad bond */
};

/* What a port's RDMA device says of it. */
struct rdma_details {
	char unread[REASON_TEXT];
	char link_layer[16]; /* "InfiniBand" or "Ethernet" */
	char state[16], physical_state[32]; /* "ACTIVE", "LinkUp" */
	__u64 mbps, lanes; /* unknown while it is down */
	char generation[8]; /* "NDR" */
	__u64 mtu; /* the active one: 256 to 4096 */
	char firmware[32], board[32], model[32];
	char node_guid[GUID_TEXT], port_guid[GUID_TEXT], system_guid[GUID_TEXT];
	__u64 lid, sm_lid; /* InfiniBand only */
	__u64 errors, new_errors; /* symbol and receive errors: in all, and during the audit */
	enum answer gids_read, pkeys_read; /* whether an empty list means that there are none */
};

/* The far end of a port's cable. */
struct neighbour {
	char unread[REASON_TEXT];
	char source[8]; /* "lldp" or "smp" */
	char name[65]; /* its system name or node description */
	char id[48]; /* its chassis id or node GUID */
	char port[48];
	__u64 frame_bytes; /* the longest frame that it advertises */
};

/* One for each of the model's ports, which the first three fields name. */
struct port_details {
	char netdev[PS_NETDEV_NAME], device[PS_DEVICE_NAME];
	__u64 number; /* of the port on @device, or 0 */
	char pci[PCI_NAME];
	char physfn[PCI_NAME]; /* of a virtual function */
	__u64 numa;
	char driver[32], driver_version[32];
	struct netdev_details net;
	struct rdma_details rdma;
	struct neighbour neighbour;
};

struct port_gid {
	char device[PS_DEVICE_NAME];
	__u64 number, index;
	union ps_addr gid;
	char type[16]; /* "RoCE v2" */
	char netdev[PS_NETDEV_NAME];
};

struct port_pkey {
	char device[PS_DEVICE_NAME];
	__u64 number, index;
	__u64 pkey;
};

#define PKEY_FULL_MEMBER 0x8000

/* A netdev above the ports: a bond, or a VLAN or bridge that has an address in a plane. */
struct upper_details {
	char netdev[PS_NETDEV_NAME];
	__u64 mtu;
	enum answer carrier;
	/* Of a bond, whose members are the model's ports that name it: */
	char mode[16], hash_policy[16];
	char members[128]; /* "eth0 eth1" */
	char active[PS_NETDEV_NAME];
	enum answer monitored; /* it would notice a member's failure */
	enum answer has_partner; /* the switch answers LACP */
	__u64 aggregator;
};

#define PCI_VENDOR_NVIDIA 0x10de
#define PCI_VENDOR_AMD 0x1002

enum pci_kind { PCI_KIND_BRIDGE, PCI_KIND_GPU, PCI_KIND_NIC };

/* Each GPU, each port's function, and every bridge above them. Sorted by address. */
struct pci_device {
	char address[PCI_NAME];
	char parent[PCI_NAME]; /* "" on a root bus */
	char root[PCI_NAME]; /* its host bridge: "pci0000:15" */
	enum pci_kind kind;
	__u64 vendor, device;
	__u64 numa;
	char driver[32];
	__u64 mts, max_mts; /* megatransfers a second on each lane */
	__u64 width, max_width;
	__u64 acs; /* the ACS control register; 0 if it has none */
	enum answer ats; /* it caches address translations */
};

/* The three ways to tell whether a NIC can reach GPU memory, and what GPUDirect Storage needs. */
struct gpudirect {
	char gpu_driver[32], gpu_driver_version[32]; /* "nvidia", "nvidia-open" or "amdgpu" */
	enum answer module_loaded, client_registered, dmabuf_possible;
	char module[32], client[32]; /* "nvidia_peermem", "nv_mem" */
	enum answer storage_loaded; /* nvidia_fs */
	char storage_version[32];
};

#define BMC_SILENT "the BMC does not answer"

struct bmc {
	char unread[REASON_TEXT]; /* why its network settings are not known */
	enum answer present;
	char firmware[32];
	__u64 manufacturer, channel;
	union ps_addr address, gateway;
	__u64 length; /* of the address's prefix, out of 128 */
	char address_source[8]; /* "static" or "dhcp" */
	char mac[MAC_TEXT];
	__u64 vlan; /* 0 if untagged */
	enum answer shared; /* it uses a host NIC's cable, or fails over to one */
	char shared_with[PS_NETDEV_NAME];
};

/* A way in which this host would send to its BMC. */
struct bmc_route {
	union ps_addr source; /* that the sender is bound to, if any */
	char netdev[PS_NETDEV_NAME]; /* that it leaves by */
	union ps_addr gateway;
	enum answer by_default; /* the route is wider than the BMC's subnet, as the default is */
};

struct host_details {
	char kernel[65];
	char vendor[64], product[64], bios[64];
	enum answer virtual_machine;
	enum answer pci_read; /* no if it hung, and unknown if there is no bus to read */
	enum answer bmc_routes_read;
};

/* All zeroes is empty. */
struct inventory {
	struct host_details host;
	struct gpudirect gpudirect;
	struct bmc bmc;
	VEC(struct port_details) ports;
	VEC(struct port_gid) gids;
	VEC(struct port_pkey) pkeys;
	VEC(struct upper_details) uppers;
	VEC(struct pci_device) pci;
	VEC(struct bmc_route) bmc_routes;
};

/* Records of which nothing is known yet. */
extern const struct port_details unknown_port;
extern const struct bmc unknown_bmc;

void inventory_free(struct inventory *inventory);

/* The details of one of the model's rows; never NULL. */
const struct port_details *inventory_port(const struct inventory *inventory,
					  const struct model *model, unsigned int row);

/* Whether a row is a virtual function or a partition of another that serves the same planes. */
bool port_is_derived(const struct inventory *inventory, const struct model *model,
		     unsigned int row);

/* These return NULL if there is none. */
const struct upper_details *inventory_upper(const struct inventory *inventory, const char *netdev);
const struct pci_device *inventory_pci(const struct inventory *inventory, const char *address);

/* From the netdev or the RDMA device, whichever knows better. */
__u64 details_mbps(const struct port_details *port);
__u64 details_lanes(const struct port_details *port);
const char *details_firmware(const struct port_details *port);

/* "infiniband", "ethernet" or "". */
const char *details_link(const struct port_details *port);

/* "400 Gb/s" and "32 GT/s x16"; "" if unknown. */
struct word speed_text(__u64 mbps);
struct word pcie_text(__u64 mts, __u64 width);

/* The RDMA MTU that a RoCE port has on a netdev of @mtu. */
__u64 roce_mtu(__u64 mtu);

static inline enum answer answer_of(bool yes)
{
	return yes ? ANSWER_YES : ANSWER_NO;
}

#endif
