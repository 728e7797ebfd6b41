/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Everything known about a node at one moment. The sources fill it in; rules
 * and views only read it. Its records hold no pointers, so the agent can send
 * them to a reader as they are.
 */
#ifndef PLANESTAT_MODEL_MODEL_H
#define PLANESTAT_MODEL_MODEL_H

#include <sys/types.h>
#include <planestat/uapi.h>
#include "lib/log.h"
#include "model/finding.h"
#include "model/habitat.h"
#include "model/job.h"
#include "model/map.h"
#include "model/verbs.h"

struct moment {
	__u64 ms; /* monotonic */
	__s64 epoch; /* only for display */
};

enum counter_state {
	COUNTER_UNKNOWN, /* the driver has none, or it was never read */
	COUNTER_FRESH,
	COUNTER_STALE, /* its driver has stopped answering */
	COUNTER_SATURATED, /* stuck at its highest value */
};

#define NO_PFC (-1)

struct hardware {
	__u64 totals[PS_COUNTERS]; /* each starts from the device's value, and never falls */
	float rates[PS_COUNTERS]; /* a second, over the last few; NAN if unknown */
	__u8 states[PS_COUNTERS];
	int pfc; /* a bit for each lossless priority, or NO_PFC if unknown */
	bool global_pause; /* it is known to be on */
	__u32 flaps; /* within the thresholds' flap_seconds */
	__s64 last_flap; /* in seconds since the epoch */
};

#define PORT_IDENTITY 112

/* What goes with the same row of the tables' ports. */
struct port {
	char identity[PORT_IDENTITY]; /* the same after a rename or a driver's reload */
	char bond[PS_NETDEV_NAME]; /* that it is a member of, or an RDMA port on */
	char pci[PCI_NAME];
	__u32 parent; /* of an IPoIB partition: an ifindex */
	__u32 link_type; /* ARPHRD_* */
	bool spare, up;
	bool standby; /* a bond member that is meant to be idle */
	bool soft; /* its RDMA port is Soft-RoCE */
	bool hooked; /* the packet hooks count it */
	struct ps_traffic traffic;
	struct ps_bytes packets; /* of its netdev: IP and Soft-RoCE together */
	struct ps_count untracked;
	__u32 mbps; /* the link's speed, or 0 */
	struct contained contained; /* its netdev, if that is in another namespace */
	bool hides_rdma; /* any RDMA device that it has is there too, and out of sight */
	bool hides_ip; /* it is Ethernet, so it has a netdev, but that was not found */
	bool nic; /* its netdev has a bus device */
	bool standard; /* its RDMA port has the standard counters */
	bool infiniband;
	bool internal; /* it manages an NVSwitch, and is left unread */
	__u64 changes; /* of its state, LID, subnet manager or GIDs; unknown with no module */
	struct hardware hardware;
};

/* A process that has had a queue pair on a port. */
struct port_user {
	struct owner owner;
	__u32 row;
	__s64 first, last; /* when it was seen, in seconds since the epoch */
};

struct missing_port {
	struct map_port named;
	__u8 plane;
	char similar[PS_DEVICE_NAME]; /* a name that is there, or empty */
};

struct flow {
	union ps_addr local, peer;
	struct ps_count count[PS_DIRECTIONS];
	struct owner owner;
	struct ps_verdict verdict;
	__u16 row; /* of its port */
	__u16 local_port, peer_port, service_port, vlan;
	__u8 protocol, opening;
};

#define OFFENCE_PEERS FINDING_PEERS
#define OFFENCE_PIDS FINDING_PIDS

/* Why traffic with no signature is taken for a collective's. docs/findings.md explains each. */
enum inference {
	INFERRED_NOT,
	INFERRED_FROM_FRAMING,
	INFERRED_FROM_MUTUAL,
	INFERRED_FROM_SET_UP,
	INFERRED_FROM_RING,
	INFERRED_FROM_QP_SET_UP,
	INFERRED_FROM_RAILS,
	INFERRED_FROM_SELECTOR,
	INFERRED_FROM_COUNTERS,
	INFERENCES
};

/* Misrouted traffic of one kind by one job or process, past its threshold. */
struct offence {
	struct owner owner;
	struct ps_verdict verdict; /* on the port that carried the most */
	char netdev[PS_NETDEV_NAME], device[PS_DEVICE_NAME]; /* that port */
	struct ps_bytes bytes;
	__s64 since; /* in seconds since the epoch */
	union ps_addr local; /* of the flow to the first peer */
	union ps_addr peers[OFFENCE_PEERS];
	__u32 pids[OFFENCE_PIDS];
	__u8 nr_peers, nr_pids, nr_ports;
	__u16 lid; /* of a peer that has no address */
	__u16 service_port;
	__u8 opening; /* NCCL, Open MPI, UCX, Gloo, or none */
	__u8 inference;
	bool more_peers, rdma;
	bool hidden; /* it is another user's, so owner and peers were removed */
};

enum layer { LAYER_MODULE, LAYER_PACKETS, LAYER_OWNERS, LAYER_VERBS, LAYERS };

struct layer_state {
	bool on;
	struct error why_not;
};

/* The parts of fixed size. */
struct summary {
	struct ps_tables tables;
	struct port ports[PS_MAX_PORTS];
	struct ps_traffic planes[PS_MAX_PLANES];
	struct intent intents[PS_MAX_PLANES];
	char hostname[72];
	char map_path[MAP_PATH]; /* empty if the map was inferred */
	struct error map_error; /* why the last reload was refused */
	struct thresholds thresholds;
	struct layer_state layers[LAYERS];
	__s64 now; /* in seconds since the epoch */
	__u32 agent_pid; /* or 0 */
	__u32 tracked_flows;
	bool saved; /* it is from a snapshot, whose findings stand in for the rules */
	bool restricted; /* other users' flows and processes were left out */
};

typedef VEC(struct ps_qp) qp_list;

/* Each list, with the type of its records. */
#define MODEL_LISTS(X)                                                \
	X(addresses, struct address)                                  \
	X(missing, struct missing_port)                               \
	X(commands, struct allowed_command)                           \
	X(waivers, struct waiver)                                     \
	X(offences, struct offence)                                   \
	X(failures, struct verbs_failure)                             \
	X(habitats, struct habitat) /* of those two's processes */    \
	X(saved_findings, struct finding_record) /* a snapshot's */   \
	X(blind, struct error) /* why a leak could be going unseen */ \
	X(users, struct port_user)                                    \
	X(shares, struct job_share)                                   \
	X(job_findings, struct finding_record) /* open or cleared */  \
	X(flows, struct flow)                                         \
	X(processes, struct owner) /* those of the queue pairs, by pid */

struct model {
	struct summary s;
#define DECLARE(list, type) VEC(type) list;
	MODEL_LISTS(DECLARE)
#undef DECLARE
	qp_list qps;
};

#define MODEL_ALL_LISTS(X) MODEL_LISTS(X) X(qps, struct ps_qp)

/* What is done only for a reader who asks. */
#define WANT_FLOWS 0x1
#define WANT_QPS 0x2
#define WANT_FRESH 0x4 /* follow a change to the ports now, not within a second */
#define WANT_JOBS 0x8
#define WANT_LAST 0x10 /* none of those, nor any waiting: the last update will do */

struct model *model_new(void);
struct model *model_copy(const struct model *model);
void model_free(struct model *model);

/* Frees the lists that were made only because a reader wanted them. */
void model_drop_wanted(struct model *model);

static inline void model_freep(struct model **model)
{
	model_free(*model);
}

/* Applies @map to @node: fills in the tables, ports, addresses and missing. */
void model_compile(struct model *model, const struct map *map, const struct node *node);

#define model_blind(model, ...) error_describe(vec_push(&(model)->blind), __VA_ARGS__)

/* Whether the same traffic could get another verdict from the one than from the other. */
bool model_judges_otherwise(const struct model *a, const struct model *b);

/* Removes what @uid may not see. */
void model_restrict(struct model *model, uid_t uid);

/* habitats.c: a process's habitat. The node's own ports and addresses stand in where it is not known. */
void model_habitat(const struct model *model, __u32 pid, struct habitat *habitat);
void model_lend_hcas(const struct model *model, struct habitat *habitat);
void model_lend_interfaces(const struct model *model, struct habitat *habitat);

/* The node's address that is @addr; and the one on @plane best placed to reach @peer. Either may be NULL. */
const struct address *model_address(const struct model *model, const union ps_addr *addr);
const struct address *model_address_on(const struct model *model, unsigned int plane,
				       const union ps_addr *peer);

/* NULL for PS_NO_PLANE. */
const char *model_plane_name(const struct model *model, unsigned int plane);

/* The name that an operator knows a port by: its bond's, netdev's or device's. */
const char *model_port_name(const struct model *model, unsigned int row);

/*
 * The largest share of time, from 0 to 1, that a port has lately been pausing its peer (PS_TX) or
 * paused by it (PS_RX); NAN if unknown. @priority gets whose it is, or -1 for the whole link's.
 */
float hardware_paused(const struct hardware *hardware, enum ps_direction dir, int *priority);

#define PS_WHOLE_LINK PS_PRIORITIES

/* The pairs of counters for a priority's pause, or for PS_WHOLE_LINK's. */
struct pause_counters {
	enum ps_counter frames, us;
};

struct pause_counters pause_counters(int priority);

/* Whether there is anything to show: it is counted, and is lossless or has been paused. */
bool hardware_has_pause(const struct hardware *hardware, int priority);

/* The netdev of a row's RDMA port, which may be a bond; or empty. */
const char *model_netdev_of(const struct model *model, unsigned int row);

/* Whether the map allows @owner's command on @plane. */
bool model_allows(const struct model *model, const struct owner *owner, unsigned int plane);

/* User space's own, among a queue pair's flags. */
#define QP_INFERRED \
	(1U << 31) /* it is on a storage port, and its process's conduct is a collective's */
#define QP_COUNTED (1U << 30) /* by the module, as misrouted */

/* As the tables have it, and by what only user space knows. */
struct ps_verdict qp_verdict(const struct model *model, const struct ps_qp *qp);

/* As much as the record itself says. */
struct owner qp_owner(const struct ps_qp *qp);

/* These two need the model's processes sorted. The second has the job, container and pod too. */
const struct owner *model_process(const struct model *model, __u32 pid);
struct owner qp_full_owner(const struct model *model, const struct ps_qp *qp);

void qps_sort(qp_list *qps);

/* The record of the same queue pair as @qp in the sorted @qps, or NULL. */
const struct ps_qp *qps_find(const qp_list *qps, const struct ps_qp *qp);

/* Adds to @qps those of @more that it lacks, and sorts it. */
void qps_merge(qp_list *qps, const qp_list *more);

const char *layer_name(enum layer layer);
const char *opening_name(enum ps_opening opening);

#endif
