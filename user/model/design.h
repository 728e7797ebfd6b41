/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a map says of a site's design that no running job is judged by: what the audit expects,
 * and what the handover record quotes. Every field is optional, and all zeroes is "not stated"
 * unless a comment says otherwise. docs/plane-map.md has the keys.
 */
#ifndef PLANESTAT_MODEL_DESIGN_H
#define PLANESTAT_MODEL_DESIGN_H

#include <planestat/tables.h>
#include "lib/text.h"

#define DESIGN_TEXT 256
#define NOT_STATED (-1)

enum wish { WISH_UNSTATED, WISH_NO, WISH_YES };

struct endpoint {
	union ps_addr addr; /* all zeroes for this node's BMC */
	__u16 port; /* TCP */
	bool must_answer; /* otherwise it must not */
};

typedef VEC(struct endpoint) endpoint_list;
typedef VEC(struct word) glob_list;
typedef VEC(struct ps_subnet) subnet_list;
typedef VEC(struct ps_service) service_list;

/* What a benchmark of one port must reach. */
struct marks {
	__u64 mbps;
	double percent; /* of the port's rate, instead */
	__u64 p99_ns;
};

/* marks.c: each parses one as the map or the command line has it. */
#define MARK_FORMS "Gb/s or a share of the port's rate, as in 380, 500M or 95%%"
#define LATENCY_FORMS "a time with its unit, as in 2.5us"
int marks_parse_bandwidth(const char *text, struct marks *marks);
int marks_parse_latency(const char *text, struct marks *marks);

struct design {
	/* Of each port, a bond's members included: */
	__u64 speed_mbps;
	__u64 width; /* lanes on the wire */
	__u64 pcie_width, pcie_generation;
	char link[16]; /* infiniband or ethernet */
	char fec[8]; /* in lower case, as ethtool has it: off, baser, rs or llrs */
	char bond_mode[16]; /* as the bonding driver has it, such as 802.3ad */
	__u64 bond_members;
	int pfc; /* a bit for each lossless priority, or NOT_STATED */
	int dscp; /* or NOT_STATED */
	enum wish ecn, global_pause;
	glob_list switches; /* one for each port in the map's order, or else any may match */
	glob_list transceivers, firmware; /* permitted part numbers and versions */
	enum wish gpudirect; /* RDMA on a compute plane, Storage on a storage plane */

	/* Designs that would otherwise be findings: */
	enum wish forwarding, default_route;
	enum wish acs; /* redirects between GPUs and NICs */

	/* Of the BMC, on an oob plane: */
	enum wish shared_nic; /* it uses a host NIC */
	int vlan; /* 0 if untagged, or NOT_STATED */

	struct marks marks;

	endpoint_list endpoints; /* to try from this plane */

	/* For the handover record: */
	char owner[DESIGN_TEXT], telemetry[DESIGN_TEXT];
	subnet_list permitted_sources;
	service_list permitted_services; /* service_name() names the known ones */
	__u64 capacity_mbps, degraded_mbps; /* healthy, and after one fault */
};

#define NO_DESIGN ((struct design){ .pfc = NOT_STATED, .dscp = NOT_STATED, .vlan = NOT_STATED })

enum acceptance_test {
	ACCEPT_REACHABILITY,
	ACCEPT_ROUTING,
	ACCEPT_LINK_IDENTITY,
	ACCEPT_EACH_PLANE_ALONE,
	ACCEPT_MIXED_TRAFFIC,
	ACCEPT_FAILOVER,
	ACCEPT_BMC_RECOVERY,
	ACCEPTANCE_TESTS
};

/* The map's key for each, and then NULL. */
extern const char *const acceptance_names[ACCEPTANCE_TESTS + 1];

/* A test that somebody ran by hand. */
struct acceptance {
	enum wish passed; /* WISH_UNSTATED if there is no record */
	char by[DESIGN_TEXT], date[DESIGN_TEXT], note[DESIGN_TEXT];
};

#endif
