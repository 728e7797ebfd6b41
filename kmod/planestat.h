/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module's internal interfaces.
 *
 * Locking: ps_lock guards the tables, the devices, the queue pairs, the event
 * ring and the agent's traffic. It is innermost, and is taken only in process
 * context: the probed verbs sleep, so nothing calls them from an interrupt.
 * Probe handlers take it, so no driver is called under it, and a walk over the
 * queue pairs drops it between buckets.
 *
 * Ownership: the module holds no reference on any device or queue pair. A queue
 * pair's pointer is a key, followed only inside a probed call. A device's is
 * good until its removal, which waits for the workers that use it.
 */
#ifndef PLANESTAT_H
#define PLANESTAT_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/time64.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <planestat/uapi.h>

struct netlink_ext_ack;

extern spinlock_t ps_lock;

/* tables.c: never NULL; empty until user space loads some. */
extern struct ps_tables *ps_tables;

int ps_tables_init(void);
void ps_tables_exit(void);
int ps_tables_replace(const void *data, struct netlink_ext_ack *extack);
void ps_tables_rename_device(const char *from, const char *to);

/* devices.c */
enum ps_width { PS_WIDTH_UNKNOWN, PS_WIDTH_32, PS_WIDTH_64 };

enum ps_pma_group { PS_PMA_DATA, PS_PMA_ERRORS, PS_PMA_GROUPS };

struct ps_rdma_port {
	enum ps_width width; /* of its data counters; set once, under query_lock */
	struct ps_backoff backoff[PS_PMA_GROUPS]; /* the sampler's alone */
	atomic_t changes;
	u64 misrouted_qps;
	u64 sampled_ms[PS_PMA_GROUPS];
	struct ps_meter meters[PS_STANDARD_COUNTERS];
};

struct ps_device {
	struct list_head node;
	struct ib_device *ibdev;
	struct mutex query_lock; /* one firmware query at a time; outside ps_lock */
	struct ps_exchange *exchange; /* that query's buffers */
	struct delayed_work sampler;
	struct ib_event_handler events;
	char name[PS_DEVICE_NAME];
	u32 nr_ports;
	struct ps_rdma_port ports[]; /* by port number; 0 is "none yet" */
};

int ps_devices_init(void);
void ps_devices_exit(void);
struct ps_device *ps_device_find(const struct ib_device *ibdev);
struct ps_device *ps_device_named(const char *name);
void ps_devices_hurry(void);
unsigned int ps_devices_count(struct ps_port_count *counts, unsigned int room);

/* pma.c */

int ps_pma_read(struct ps_device *device, u32 port, enum ps_pma_group group, u64 *counters);

/* sampler.c */
int ps_sampler_init(void);
void ps_sampler_exit(void);
void ps_sampler_add(struct ps_device *device);
void ps_sampler_hurry(struct ps_device *device);
void ps_sampler_remove(struct ps_device *device);
bool ps_port_is_sampled(const struct ps_device *device, u32 port);
unsigned int ps_pauses_read(struct ps_pause *pauses);
u64 ps_now_ms(void);

/* record.c: ps_record_forget() returns once no recording can touch @device. */
int ps_record_init(void);
void ps_record_exit(void);
void ps_record_forget(const struct ps_device *device);

/* qps.c */
#define PS_QP_BUCKET_BITS 12
#define PS_QP_BUCKETS (1U << PS_QP_BUCKET_BITS)
#define PS_OFFENDERS 16

struct ps_offender {
	time64_t when;
	struct ps_qp qp;
};

extern struct ps_health ps_health;

void ps_qp_modified(const struct ib_qp *ibqp, const struct ps_qp *change, bool new_state);
u8 ps_qp_state(const struct ib_qp *ibqp);
void ps_qp_destroyed(const struct ib_qp *ibqp);
void ps_qps_judge(void);
void ps_qps_rename(const struct ps_device *device);
void ps_qps_forget(const struct ps_device *device);
unsigned int ps_qps_read(u32 *cursor, bool misrouted, struct ps_qp *qps, unsigned int room);
unsigned int ps_offenders_read(struct ps_offender *offenders);

/* probes.c */
int ps_probes_init(void);
void ps_probes_exit(void);
u64 ps_probes_missed(void);
void ps_read_client(struct ps_qp *out, const struct rdma_restrack_entry *res);

/* events.c */
void ps_events_stop(void);
int ps_events_subscribe(u32 portid);
void ps_events_release(u32 portid);
void ps_event_queue(const struct ps_qp *qp);

/* trace.c: the first three may be called in any context. */
bool ps_tracing(void);
void ps_trace(struct ps_qp_event *event, const struct ib_device *ibdev);
void ps_trace_destroy(const struct ib_qp *qp);
int ps_trace_start(u32 portid);
int ps_trace_read(u32 portid, struct ps_trace_status *status, struct ps_qp_event *events,
		  unsigned int room);
void ps_trace_release(u32 portid);
void ps_trace_exit(void);

/* traffic.c: a consistent copy of the tables and their counts. */
struct ps_report {
	struct ps_tables tables;
	struct ps_traffic ports[PS_MAX_PORTS];
	struct ps_traffic planes[PS_MAX_PLANES];
	struct ps_port_count counts[PS_MAX_PORTS];
	struct ps_pause pauses[PS_MAX_PORTS];
	struct ps_pfc pfc[PS_MAX_PFC];
	u64 counters[PS_MAX_PORTS][PS_LINK_COUNTERS];
	unsigned int nr_counts, nr_pauses, nr_pfc;
	bool from_agent;
};

struct ps_report *ps_report_new(void);
int ps_traffic_set(const void *data, size_t size);
int ps_pause_set(const void *pfc, size_t pfc_size, const void *counters, size_t counters_size);
void ps_traffic_forget(void);

/* netlink.c */
#define PS_QPS_PER_MESSAGE 108 /* fits 16 KiB */

int ps_netlink_init(void);
void ps_netlink_exit(void);
int ps_netlink_send_events(u32 portid, const struct ps_qp *qps, unsigned int n);

/* debugfs.c */
int ps_debugfs_init(void);
void ps_debugfs_exit(void);

#endif
