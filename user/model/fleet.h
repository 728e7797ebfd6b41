/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a comparison needs of many nodes: each is cut down to its traits as it is added. Every
 * string is the fleet's and is held once, so equal strings are equal pointers. NULL is unknown.
 */
#ifndef PLANESTAT_MODEL_FLEET_H
#define PLANESTAT_MODEL_FLEET_H

#include "model/facts.h"

enum aspect {
	/* Of a port: */
	ASPECT_PRESENCE,
	ASPECT_PCI,
	ASPECT_BOARD,
	ASPECT_FIRMWARE,
	ASPECT_DRIVER,
	ASPECT_DRIVER_VERSION,
	ASPECT_DEVICE,
	ASPECT_NETDEV,
	/* Of a port that is in use: */
	ASPECT_PLANES,
	ASPECT_STATE,
	ASPECT_LINK,
	ASPECT_SPEED,
	ASPECT_LANES,
	ASPECT_PCIE,
	ASPECT_FEC,
	ASPECT_MTU,
	ASPECT_RDMA_MTU,
	ASPECT_PFC,
	ASPECT_TRUST,
	ASPECT_DSCP,
	ASPECT_ECN,
	ASPECT_GLOBAL_PAUSE,
	ASPECT_PKEYS,
	ASPECT_BOND,
	ASPECT_PREFIX,
	ASPECT_ARP,
	ASPECT_ROUTE,
	ASPECT_DESTINATIONS,
	ASPECT_RULE,
	/* Judged elsewhere; these only say whether they are known: */
	ASPECT_NEIGHBOUR,
	ASPECT_PAUSE,
	ASPECT_ROUTING,
	/* Of the node: */
	ASPECT_KERNEL,
	ASPECT_BIOS,
	ASPECT_BMC_FIRMWARE,
	ASPECT_GPUS,
	ASPECT_GPU_DRIVER,
	ASPECTS
};

/* Visits each run of a sorted VEC, from @first, and sets @count; @same is true of first[count]. */
#define vec_for_each_run(first, count, vec, same)                             \
	for (typeof(*(vec)->at) *first = (vec)->at; ({                        \
		     size_t left_ = first ? (vec)->at + (vec)->n - first : 0; \
		     for (count = 1; count < left_ && (same);)                \
			     count++;                                         \
		     left_;                                                   \
	     });                                                              \
	     first += count)

#define NO_SLOT 0xffff

/* One setting of one node. Where a setting does not apply, there is no trait. */
struct trait {
	const char *about; /* the bond or VLAN that it belongs to, or NULL */
	const char *scope; /* it compares only with traits of the same scope; or NULL */
	const char *value; /* what is compared */
	const char *shown; /* the value, with what is particular to the node */
	__u32 member;
	__u32 rank; /* where more is better */
	__u16 kind;
	__u16 slot; /* until fleet_settle(), an index into the member's ports */
	__u8 aspect;
	bool wanted; /* it is what the node's map asks for */
};

struct fleet_port {
	const char *identity, *model; /* the second is the same in another PCI slot */
	const char *label; /* "rail2" */
	const char *netdev, *device, *plane; /* or "" */
	const char *leaf, *leaf_name; /* of a rail */
	__u16 slot;
	bool up, used, rail; /* it is in a plane; that is a compute plane */
};

struct member {
	const char *name; /* unique, once settled */
	const char *file, *host;
	const char *machine; /* tells two nodes of one name apart; or "" */
	const char *product,
		*map; /* the second only if written, and none of its ports is missing */
	const char *hcas; /* the compute plane's devices, in rail order */
	VEC(struct fleet_port) ports; /* by identity */
	__s64 taken;
	__u16 kind;
	bool gpus, routed; /* it has GPUs; its routes are known */
	bool superseded; /* by a later snapshot of its node */
};

/* The same port on every node of a kind. */
struct slot {
	const char *identity, *label, *plane;
	bool used, rail; /* on any of them */
};

/* Nodes that are built alike. Only those are compared. */
struct kind {
	VEC(struct slot) slots;
	VEC(__u32) members; /* the first has the commonest set of ports */
};

/* A port that is in a pause storm. */
struct storm {
	const char *evidence, *cause, *fix; /* as its node found them */
	__u32 member;
	__u16 port;
	enum severity severity;
	bool source;
};

/* All zeroes is empty. */
struct fleet {
	VEC(struct member) members;
	VEC(struct kind) kinds;
	VEC(struct trait) traits;
	VEC(struct storm) storms;
	struct pooled *pool;
	bool one_node; /* every snapshot is of the same one, so each stands as a member */
};

const char *fleet_string(struct fleet *fleet, const char *text);
const char *fleet_format(struct fleet *fleet, const char *format, ...) PRINTF(2, 3);

/* The facts' model has what was measured, and the findings. Nothing of @facts is kept. */
void fleet_add(struct fleet *fleet, const char *file, const struct facts *facts);

/* After the last is added: names the members, drops repeats, and sorts the rest into kinds. */
void fleet_settle(struct fleet *fleet);
void fleet_free(struct fleet *fleet);

/* NULL if it has none there. */
const struct fleet_port *member_port(const struct member *member, unsigned int slot);

/* Of the member that is being added. */
struct tracer {
	struct fleet *fleet;
	const struct facts *facts;
	__u16 ports[PS_MAX_PORTS]; /* each row's index among the member's ports, or NO_SLOT */
};

/* Adds a trait of one of the member's ports, or with NO_SLOT of the node. "" is unknown. */
struct trait *trait_add(const struct tracer *tracer, __u16 port, enum aspect aspect,
			const char *value);
void traits_of_port(const struct tracer *tracer, unsigned int row);
void traits_of_node(const struct tracer *tracer);
void traits_of_routing(const struct tracer *tracer);

#endif
