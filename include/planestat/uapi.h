/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module's generic netlink interface.
 *
 * Every command needs CAP_NET_ADMIN and the initial network namespace, and
 * is refused unless its header carries PS_GENL_VERSION. Records travel as
 * arrays of the structs below; changing one, or the tables, changes the
 * version. No command calls a driver.
 *
 * There are no dumps and no multicast group. An unread dump would block
 * rmmod, and any user can join a group's number before the family registers.
 */
#ifndef PLANESTAT_UAPI_H
#define PLANESTAT_UAPI_H

#include <planestat/counters.h>

#define PS_GENL_NAME "planestat"
#define PS_GENL_VERSION 2

#define PS_TRAFFIC_LIFE_MS 3000

/**
 * enum ps_command - what user space asks, and what the module sends
 * @PS_CMD_SET_TABLES: Replace the tables with PS_ATTR_TABLES and judge every
 *	queue pair again. They stay until the module is unloaded.
 * @PS_CMD_GET_QPS: Reply with a page of queue pairs in PS_ATTR_QPS, only the
 *	misrouted ones with PS_ATTR_MISROUTED. While a reply has a
 *	PS_ATTR_CURSOR, pass that back for the next page.
 * @PS_CMD_GET_COUNTS: Reply with PS_ATTR_HEALTH, and the last samples in
 *	PS_ATTR_PORT_COUNTS and PS_ATTR_PAUSES.
 * @PS_CMD_SET_TRAFFIC: Give debugfs what only an agent can count, in
 *	PS_ATTR_TRAFFIC: a record for each port in the tables, then one for each
 *	plane. It is shown for PS_TRAFFIC_LIFE_MS.
 * @PS_CMD_SET_PAUSE: The same for pause and congestion: PS_ATTR_PFC, and in
 *	PS_ATTR_COUNTERS the first PS_LINK_COUNTERS of each port in the tables.
 * @PS_CMD_SUBSCRIBE: Send events to this socket until it is closed.
 * @PS_CMD_EVENTS: From the module: PS_ATTR_QPS, one record for each queue
 *	pair that connected, became misrouted or was destroyed, oldest first.
 * @PS_CMD_START_TRACE: Keep every change and error of a queue pair for this
 *	socket, until it is closed. Send it again once ib_uverbs has been loaded.
 * @PS_CMD_READ_TRACE: Reply with PS_ATTR_TRACE_STATUS, and in PS_ATTR_TRACE the
 *	oldest that this socket has not read, up to PS_TRACE_PER_MESSAGE.
 */
enum ps_command {
	PS_CMD_UNSPEC,
	PS_CMD_SET_TABLES,
	PS_CMD_GET_QPS,
	PS_CMD_GET_COUNTS,
	PS_CMD_SET_TRAFFIC,
	PS_CMD_SUBSCRIBE,
	PS_CMD_EVENTS,
	PS_CMD_SET_PAUSE,
	PS_CMD_START_TRACE,
	PS_CMD_READ_TRACE,
};

enum ps_attribute {
	PS_ATTR_UNSPEC,
	PS_ATTR_TABLES, /* struct ps_tables */
	PS_ATTR_QPS, /* struct ps_qp[] */
	PS_ATTR_MISROUTED, /* flag */
	PS_ATTR_CURSOR, /* u32 */
	PS_ATTR_HEALTH, /* struct ps_health */
	PS_ATTR_PORT_COUNTS, /* struct ps_port_count[] */
	PS_ATTR_TRAFFIC, /* struct ps_traffic[] */
	PS_ATTR_PAUSES, /* struct ps_pause[] */
	PS_ATTR_PFC, /* struct ps_pfc[] */
	PS_ATTR_COUNTERS, /* __u64[][PS_LINK_COUNTERS] */
	PS_ATTR_TRACE, /* struct ps_qp_event[] */
	PS_ATTR_TRACE_STATUS, /* struct ps_trace_status */
	PS_ATTRS
};

#define PS_QP_KERNEL 0x01 /* @comm names a module; there is no process */
#define PS_QP_CONNECTED 0x02 /* it was given a peer, and not reset since */
#define PS_QP_PEER_IP 0x04 /* @peer is an IP address */
#define PS_QP_PEER_GID 0x08 /* @peer is an InfiniBand GID */
#define PS_QP_PATH 0x10 /* @traffic_class, @sl, @lid and @peer_qpn are known */
#define PS_QP_DESTROYED 0x20

/**
 * struct ps_qp - a queue pair
 * @device: the RDMA device's name
 * @comm: the owner's command, or its module
 * @peer: see the flags
 * @port: the port number on @device
 * @qpn: its number
 * @peer_qpn: the far end's number
 * @pid: the owning process, in the initial pid namespace
 * @thread: its thread that first set the queue pair up
 * @uid: its real user, in the initial user namespace
 * @ifindex: the netdev of its source GID, on RoCE
 * @verdict: against the current tables
 * @lid: the peer's, on InfiniBand
 * @vlan: of the source GID, or 0
 * @type: enum ib_qp_type
 * @state: enum ib_qp_state, as last set by software
 * @traffic_class: the whole byte, DSCP and ECN
 * @sl: the service level
 * @flags: PS_QP_*
 */
struct ps_qp {
	char device[PS_DEVICE_NAME];
	char comm[PS_COMM];
	union ps_addr peer;
	__u32 port, qpn, peer_qpn;
	__u32 pid, thread, uid, reserved;
	__u32 ifindex;
	struct ps_verdict verdict;
	__u16 lid, vlan;
	__u8 type, state, traffic_class, sl;
	__u32 flags;
};

#define PS_TRACE_EVENTS 8192 /* that the module keeps */
#define PS_TRACE_PER_MESSAGE 88 /* fits 16 KiB */
#define PS_NO_STATE 0xff

enum ps_trace_kind { PS_TRACE_MODIFY, PS_TRACE_DESTROY, PS_TRACE_ASYNC };

/**
 * struct ps_qp_event - something that happened to a queue pair
 * @time_ns: by CLOCK_MONOTONIC
 * @latency_ns: of a modify, or 0 if it began before the trace
 * @qp: with no verdict; of a modify, the state and the path that it asked for.
 *	A completion queue's error has only a device and an owner.
 * @thread: the task that was running, which for an error may be anyone's
 * @error: the errno of a modify that failed
 * @kind: enum ps_trace_kind
 * @from: the state before a modify, or PS_NO_STATE
 * @gid_index: the source's, if @qp has a peer's address
 * @async: enum ib_event_type
 */
struct ps_qp_event {
	__u64 time_ns, latency_ns;
	struct ps_qp qp;
	__u32 thread;
	__u32 error;
	__u8 kind, from, gid_index, async;
	__u32 reserved;
};

#define PS_TRACE_KERNEL_ERRORS 0x1 /* kernel clients' asynchronous errors are seen too */

struct ps_trace_status {
	__u64 overwritten; /* events, since this socket's last read */
	__u64 missed; /* calls, by the probes, since the module was loaded */
	__u32 flags, reserved;
};

/* Each of the last three counts something that the module failed to see. */
struct ps_health {
	__u64 qps, misrouted_qps; /* alive now */
	__u64 untracked_qps; /* the table was full, or memory short */
	__u64 missed_calls; /* by the probes */
	__u64 lost_events;
};

#define PS_COUNT_SAMPLED 0x1 /* the module reads this port's standard counters */
#define PS_COUNT_NARROW 0x2 /* its data counters have 32 bits */

/**
 * struct ps_port_count - an RDMA port, since it or the module appeared
 * @device: its name
 * @port: its number
 * @flags: PS_COUNT_*
 * @misrouted_qps: how many there have been
 * @changes: of its state, LID, subnet manager, keys or GIDs
 * @data_ms: when its bytes were last read, by CLOCK_MONOTONIC; or 0
 * @errors_ms: the same for its other counters
 * @counters: by enum ps_counter
 */
struct ps_port_count {
	char device[PS_DEVICE_NAME];
	__u32 port, flags;
	__u64 misrouted_qps, changes;
	__u64 data_ms, errors_ms;
	struct ps_meter counters[PS_STANDARD_COUNTERS];
};

/* A netdev's link-level pause frames. */
struct ps_pause {
	__u32 ifindex, reserved;
	__u64 sampled_ms;
	struct ps_meter frames[2];
};

#define PS_MAX_PFC 512

/* What an agent read of one priority of a row. Any count may be unknown. */
struct ps_pfc {
	__u32 row, priority;
	struct ps_bytes frames, microseconds;
};

/* The row of a queue pair's port, or -1. */
static inline int ps_qp_row(const struct ps_tables *t, const struct ps_qp *qp)
{
	int row = ps_find_device(t, qp->device, qp->port);

	/* A RoCE device newer than the tables is known by its netdev. */
	if (row < 0 && qp->ifindex)
		row = ps_find_netdev(t, qp->ifindex);
	return row;
}

/* A port that the tables do not know gets no verdict, rather than a bad one. */
static inline struct ps_verdict ps_qp_verdict(const struct ps_tables *t, const struct ps_qp *qp)
{
	int row = ps_qp_row(t, qp);
	struct ps_verdict v = { 0 };

	if (row < 0)
		return v;
	/* With no path the VLAN is unknown, so it may be any of the port's. */
	v = ps_judge_qp(
		t, qp->flags & PS_QP_PATH ? ps_served(t, row, qp->vlan) : ps_all_served(t, row),
		qp->flags & PS_QP_PEER_IP ? ps_peer_planes(t, &qp->peer) : 0,
		qp->flags & PS_QP_CONNECTED, qp->flags & PS_QP_KERNEL ? qp->comm : NULL);
	if (v.code && (qp->flags & (PS_QP_PEER_IP | PS_QP_PEER_GID)) &&
	    ps_is_allowed(t, v.actual, &qp->peer, 0, 0))
		v.code = PS_ROUTED_WELL;
	return v;
}

/* These numbers are rdma-core's ABI as well as the kernel's enums. */
static inline const char *ps_qp_type_name(unsigned int type)
{
	static const char *const names[] = { "SMI", "GSI", "RC",  "UC",	 "UD", "RAW",
					     "RAW", "RAW", "RAW", "XRC", "XRC" };

	return type < sizeof(names) / sizeof(*names) ? names[type] : "DRIVER";
}

static inline const char *ps_qp_state_name(unsigned int state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < sizeof(names) / sizeof(*names) ? names[state] : "?";
}

#endif
