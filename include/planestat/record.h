/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What `planestat record` shares with the module and with its tc programs.
 *
 * The module's part is a generic netlink family of its own, under the rules in
 * uapi.h: CAP_NET_ADMIN, a version in every header, no dumps and no multicast.
 * A recording belongs to the socket that started it, and ends when that closes.
 * All times are on CLOCK_MONOTONIC.
 */
#ifndef PLANESTAT_RECORD_H
#define PLANESTAT_RECORD_H

#include <planestat/tables.h>

#define PS_RECORD_GENL_NAME "planestat_rec"
#define PS_RECORD_GENL_VERSION 1

#define PS_RECORD_MIN_INTERVAL_US 1000
#define PS_RECORD_MAX_INTERVAL_US 1000000
#define PS_RECORD_MAX_DURATION_US 60000000
#define PS_RECORD_MAX_PORT 63

/* Jobs share the firmware's command queue, so a recording takes one part in this many. */
#define PS_RECORD_DUTY 4

#define PS_READINGS_PER_MESSAGE 384 /* fits 16 KiB */

/**
 * enum ps_record_command - what user space asks
 * @PS_RECORD_CMD_START: Begin PS_RECORD_ATTR_PLAN. A device has one recording
 *	at a time, and a socket may have one on each device.
 * @PS_RECORD_CMD_READ: Reply with the PS_RECORD_ATTR_STATUS of this socket's
 *	recording PS_RECORD_ATTR_ID, and its oldest unread PS_RECORD_ATTR_READINGS.
 */
enum ps_record_command { PS_RECORD_CMD_UNSPEC, PS_RECORD_CMD_START, PS_RECORD_CMD_READ };

enum ps_record_attribute {
	PS_RECORD_ATTR_UNSPEC,
	PS_RECORD_ATTR_ID, /* u32 of the caller's choosing, in both commands */
	PS_RECORD_ATTR_PLAN, /* struct ps_record_plan */
	PS_RECORD_ATTR_STATUS, /* struct ps_record_status */
	PS_RECORD_ATTR_READINGS, /* struct ps_reading[] */
	PS_RECORD_ATTRS
};

struct ps_record_plan {
	char device[PS_DEVICE_NAME];
	__u64 ports; /* a bit for each port number */
	__u32 interval_us, duration_us;
};

enum ps_record_state {
	PS_RECORD_RUNNING,
	PS_RECORD_DONE,
	PS_RECORD_REMOVED, /* the device went away */
	PS_RECORD_UNREAD, /* its owner stopped reading, and the buffer filled */
};

struct ps_record_status {
	__u32 state;
	__u32 rounds; /* of queries, over all its ports */
	__u32 slowed; /* rounds that put off the next, to keep to PS_RECORD_DUTY */
};

#define PS_READING_WAIT 0x1 /* of port_xmit_wait; otherwise of bytes, tx and then rx */
#define PS_READING_FAILED 0x2
#define PS_READING_NARROW 0x4 /* the port's data counters have 32 bits */

/* One query. The device read its counters at some time between the two given. */
struct ps_reading {
	__u64 asked_ns, answered_ns;
	__u64 values[2];
	__u32 port, flags;
};

/*
 * The tc programs keep a count of bytes for each lane of each bucket of time. Lanes come in pairs,
 * indexed by direction, and only a netdev with Soft-RoCE has the second pair.
 */
enum ps_record_lane { PS_LANE_IP = 0, PS_LANE_SOFT_RDMA = 2, PS_RECORD_LANES = 4 };

/* What one CPU has counted in one lane, and not yet added to its bucket. */
struct ps_tally {
	__u64 bucket, bytes;
};

#endif
