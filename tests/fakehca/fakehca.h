/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fake HCA for the lab's guests: real ib_devices and netdevs whose counters a test scripts.
 *
 * Lock order: RTNL, fh_hca.lock, fh_port.lock. A hung ethtool read holds RTNL, so nothing on the
 * way to clearing a fault may wait for RTNL, or for a lock that is held while waiting for it.
 */
#ifndef FAKEHCA_H
#define FAKEHCA_H

#include <linux/ethtool.h>
#include <linux/kref.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_counter.h>
#include <rdma/uverbs_ioctl.h>
#include "compat.h"

#define FH_PORTS 2
#define FH_PRIOS 8
#define FH_BURSTS 16

/* What happened on the wire. Each driver reports these under its own names, widths and units. */
enum fh_counter {
	FH_ZERO, /* behind every name that a test cannot script */
	FH_RDMA_TX_BYTES,
	FH_RDMA_RX_BYTES,
	FH_RDMA_TX_PACKETS,
	FH_RDMA_RX_PACKETS,
	FH_IP_TX_BYTES,
	FH_IP_RX_BYTES,
	FH_IP_TX_PACKETS,
	FH_IP_RX_PACKETS,
	FH_XMIT_WAIT,
	FH_SYMBOL_ERRORS,
	FH_LINK_DOWNED,
	FH_RCV_ERRORS,
	FH_XMIT_DISCARDS,
	FH_CNP_SENT,
	FH_CNP_HANDLED,
	FH_ECN_MARKED,
	FH_OUT_OF_SEQUENCE,
	FH_SEQ_ERRORS,
	FH_TIMEOUTS,
	FH_RNR_NAKS,
	FH_STORM_WARNINGS,
	FH_STORM_ERRORS,
	FH_PAUSE_TX,
	FH_PAUSE_RX,
	FH_PAUSE_TX_US,
	FH_PAUSE_RX_US,
	/* The rest are priority 0's; add the priority. */
	FH_PRIO_PAUSE_TX,
	FH_PRIO_PAUSE_RX = FH_PRIO_PAUSE_TX + FH_PRIOS,
	FH_PRIO_PAUSE_TX_US = FH_PRIO_PAUSE_RX + FH_PRIOS,
	FH_PRIO_PAUSE_RX_US = FH_PRIO_PAUSE_TX_US + FH_PRIOS,
	FH_PRIO_TX_BYTES = FH_PRIO_PAUSE_RX_US + FH_PRIOS,
	FH_PRIO_RX_BYTES = FH_PRIO_TX_BYTES + FH_PRIOS,
	FH_COUNTERS = FH_PRIO_RX_BYTES + FH_PRIOS,
};

/* The ways in which a port is read. */
enum fh_path {
	FH_PMA,
	FH_HW_STATS,
	FH_ETHTOOL,
	FH_PAUSE,
	FH_PFC,
	FH_QUERY_PORT,
	FH_COUNTED_PATHS,
	FH_PMA_ERRORS = FH_COUNTED_PATHS, /* a part of FH_PMA */
	FH_PATHS,
};

/* A fault is one of these, or microseconds to sleep. */
enum { FH_FAIL = -1, FH_HANG = -2 };

/* FH_MOST is what FH_QUARTER leaves. */
enum fh_share { FH_ALL, FH_MOST, FH_QUARTER };

/* One of a driver's hw_counters. */
struct fh_hw_stat {
	const char *name;
	enum fh_counter counter;
	enum fh_share share;
	bool wraps_at_32;
	bool roce_only; /* these follow the others */
	bool optional; /* these come last, and start disabled */
};

struct fh_rdma_driver {
	const char *name;
	enum rdma_driver_id id;
	/* core_cap_flags in each mode; 0 for a mode that the driver lacks */
	u32 ib_caps, roce_caps;
	bool pma, qp_counters;
	bool pma_data_only_extended; /* PortCounters leaves data and packets at zero */
	const char *firmware, *hca_type, *board_id;
	const struct fh_hw_stat *stats; /* ends with a NULL name */
};

/* A line of "ethtool -S". A %u in the name is the priority or the queue. */
struct fh_eth_stat {
	const char *name;
	enum fh_counter counter, plus;
};

enum fh_repeat { FH_ONCE, FH_EACH_QUEUE, FH_EACH_PRIO, FH_EACH_PFC_PRIO, FH_IF_GLOBAL_PAUSE };

struct fh_eth_group {
	const struct fh_eth_stat *stats; /* ends with a NULL name */
	enum fh_repeat repeat;
};

struct fh_eth_driver {
	const char *name;
	const struct fh_eth_group *groups; /* ends with NULL stats; NULL for no "ethtool -S" */
	bool pause_stats;
	bool stale_pfc; /* ieee_getpfc reports what the last "ethtool -S" saw */
};

struct fh_series {
	u64 base, per_second, since;
};

struct fh_burst {
	enum fh_counter counter; /* FH_ZERO in a free slot */
	u64 start, length, amount;
};

struct fh_port {
	struct fh_hca *hca;
	u32 number;
	struct net_device *netdev;
	struct ethtool_ops ethtool_ops;
	int faults[FH_PATHS];

	spinlock_t lock; /* for the next two */
	struct fh_series series[FH_COUNTERS];
	struct fh_burst bursts[FH_BURSTS];

	/* Written under hca->lock. */
	bool up; /* the cable */
	bool open; /* the netdev */
	bool active; /* the RDMA port */
	u32 lid, sm_lid, gbps;

	/* Under RTNL, so that the names cannot change in the middle of an ethtool request. */
	u8 pfc;
	bool global_pause;
	u32 fec;
	u64 last_ethtool[FH_COUNTERS];
};

/* Strings are NULL where the device has no such part. */
struct fh_config {
	const char *name, *driver, *netdev, *ethernet, *upper, *pci, *physfn;
	u32 ports, gbps;
	bool ib, narrow, nvswitch;
};

struct fh_hca {
	struct kref ref;
	u32 id;
	const struct fh_rdma_driver *rdma;
	const struct fh_eth_driver *ethernet;
	struct device *function;
	bool ib, roce; /* EFA is neither */
	bool narrow, wrap;

	struct ib_device *ibdev;
	fh_stat_desc *descs;
	int stat_count, enabled_stat_count;
	DECLARE_BITMAP(optional_on, 64); /* on any port */
	struct net_device *upper; /* under RTNL; ib_core holds the reference */
	struct notifier_block upper_watch;

	struct mutex lock;
	bool live; /* under lock: wholly registered, and not being removed */

	struct task_struct *creator; /* whose queries are not counted, while it registers */
	wait_queue_head_t faults_changed;
	bool leaving; /* faults no longer apply */
	atomic_t queries[FH_COUNTED_PATHS];
	atomic_t in_flight, most_in_flight;

	u32 port_count;
	struct fh_port ports[FH_PORTS];
};

/* hca.c */
int fh_hca_create(const struct fh_config *config);
int fh_hca_remove(u32 id);
void fh_hca_remove_all(void);
struct fh_hca *fh_hca_get(u32 id);
void fh_hca_put(struct fh_hca *hca);
int fh_port_configure(struct fh_port *port, const char *setting, u64 value);
void fh_port_set_open(struct fh_port *port, bool open);

/* pci.c */
int fh_pci_init(void);
void fh_pci_exit(void);
struct device *fh_pci_get(const struct fh_config *config);
void fh_pci_put(struct device *dev);

/* counters.c */
int fh_counter_find(const char *name);
u64 fh_read(struct fh_port *port, enum fh_counter counter);
void fh_set(struct fh_port *port, enum fh_counter counter, u64 value);
void fh_add(struct fh_port *port, enum fh_counter counter, u64 amount);
void fh_rate(struct fh_port *port, enum fh_counter counter, u64 per_second);
int fh_burst(struct fh_port *port, const struct fh_burst *burst);

/* faults.c */
extern const char *const fh_path_names[FH_PATHS];
void fh_fault_set(struct fh_port *port, enum fh_path path, int fault);
void fh_faults_end(struct fh_hca *hca);
void fh_count_query(struct fh_hca *hca, enum fh_path path);
int fh_suffer(struct fh_port *port, enum fh_path path);
int fh_query(struct fh_port *port, enum fh_path path);

/* rdma.c, pma.c and rdma_drivers.c */
int fh_rdma_register(struct fh_hca *hca, const struct fh_config *config);
void fh_rdma_unregister(struct fh_hca *hca);
struct fh_port *fh_rdma_port(struct ib_device *ibdev, u32 number);
void fh_rdma_event(struct fh_port *port, enum ib_event_type type);
void fh_rdma_gid(const struct fh_port *port, union ib_gid *gid);
bool fh_rdma_has_rate(u32 gbps);
extern const struct ib_device_ops fh_pma_ops;
const struct fh_rdma_driver *fh_rdma_driver_find(const char *name);

/* verbs.c and devx.c */
extern const struct uapi_definition fh_devx[];
extern const struct ib_device_ops fh_verbs_ops, fh_qp_counter_ops;
struct ib_mr *ib_peer_umem_get(void);
int fh_qp_count(struct fh_hca *hca, u32 qpn, u64 tx, u64 rx);
int fh_qp_break(struct fh_hca *hca, u32 qpn, enum ib_event_type type);

/* netdev.c, ethtool.c, cable.c and ethernet_drivers.c */
int fh_netdev_register(struct fh_port *port, const char *name);
void fh_netdev_unregister(struct fh_port *port);
void fh_ethtool_attach(struct fh_port *port, struct net_device *netdev);
void fh_cable_attach(struct ethtool_ops *ops);
const struct fh_eth_driver *fh_eth_driver_find(const char *name);

static inline struct fh_port *fh_netdev_port(const struct net_device *netdev)
{
	return *(struct fh_port **)netdev_priv(netdev);
}

#endif
