/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The control protocol. A run has one driver and two stations, one at each end. The driver gives
 * orders, and a station answers each with a message of the same type, or with a refusal.
 *
 * A message is "planestat-bench\n", then the protocol's version, the type and the body's length as
 * big-endian numbers of 2, 2 and 4 bytes, and then the body as JSON. Decoding enforces every limit
 * below, so a station need not.
 */
#ifndef PLANESTAT_BENCH_PROTOCOL_H
#define PLANESTAT_BENCH_PROTOCOL_H

#include "model/bench.h"

#define PROTOCOL_VERSION 1
#define HEADER_BYTES 24

#define MOST_BODY_BYTES (128 << 10)
#define MACHINE_ID 40
#define MOST_PORTS 96
#define MOST_LEGS 32
#define MOST_QPS 64
#define MOST_SIZE (16 << 20)
#define MOST_MESSAGES 4000000000ULL
#define MOST_ROUND_TRIPS 1000000
#define MOST_TRIAL_MS (24 * 3600 * 1000)
#define MOST_WAIT_MS 1000

enum message_type {
	MESSAGE_HELLO, /* a station describes its ports */
	MESSAGE_OPEN, /* each leg makes its buffer and queue pairs */
	MESSAGE_CONNECT,
	MESSAGE_PROBE, /* it sends one packet of each size */
	MESSAGE_ARM, /* it gets ready for a trial, and the counters are read */
	MESSAGE_RUN, /* it starts, if it has not; the answer comes at its end, or after a wait */
	MESSAGE_FINISH, /* it stops and checks its data, and the counters are read */
	MESSAGE_EXPLAIN, /* the station looks for a reason why a leg failed */
	MESSAGE_CLOSE,
	MESSAGE_BYE,
	MESSAGE_REFUSAL,
	/* Between srun's tasks and the first of them: */
	MESSAGE_JOIN,
	MESSAGE_ROUND,
	MESSAGE_RESULT,
	MESSAGE_READY,
	MESSAGE_TYPES
};

/* A port that a station would test. */
struct offer {
	char plane[PS_PLANE_NAME];
	enum ps_role role;
	struct bench_end end; /* its rail is its place among the ports of that role */
	bool tcp; /* no RDMA belongs on it */
	bool named; /* by -d */
	bool rails_apart;
	bool ipv4, ipv6, prefers_ipv6;
};

/* Whether @name is its plane's, or its role. */
static inline bool offer_is_on(const struct offer *offer, const char *name)
{
	return !strcasecmp(name, offer->plane) || !strcasecmp(name, ps_role_name(offer->role));
}

/* A leg is one end of the traffic between two ports. */
struct leg_spec {
	__u32 port; /* among the station's offers */
	enum bench_op op;
	__u32 size; /* of its largest message */
	__u32 qps;
	__u64 gid_index; /* or PS_UNKNOWN, for the best */
	__u8 traffic_class, service_level;
	bool passive; /* the other end connects to it */
	bool ipv6, rdma_cm, gpu;
	bool loopback; /* the other end is on this node */
	bool prompt; /* it is timing an outage */
};

/* What the other end needs to know of a leg. */
struct leg_address {
	union ps_addr gid;
	union ps_addr ip; /* for TCP and rdma_cm */
	__u64 key; /* random: it seeds the data, and a connection must bring it */
	__u64 buffer;
	__u32 rkey;
	__u16 lid, port;
	__u8 reads; /* that it takes at once */
	__u32 qpns[MOST_QPS];
};

enum trial_kind { TRIAL_STREAM, TRIAL_PING_PONG };

struct trial {
	enum trial_kind kind;
	__u32 size;
	__u64 count; /* it ends after this many messages, or after @ms, whichever is sooner */
	__u32 ms;
	bool paced; /* a ping-pong that pauses, so as to be no load */
	bool leads, follows; /* this end posts the work; the other does */
};

struct measure {
	__u64 messages, bytes, ns;
	__u64 min_ns, p50_ns, mean_ns, p99_ns, p999_ns, max_ns; /* of a ping-pong */
	__u64 idle_ns, longest_gap_ns; /* with no progress: until now, and ever */
	bool done, verified;
};

/* What an order says to one leg, or what that leg answers. Each type carries only some of it. */
struct leg_message {
	__u32 slot;
	struct leg_spec spec;
	struct leg_address address;
	__u32 mtu;
	struct trial trial;
	struct measure measure;
	struct bench_end end;
	__u64 link_downs;
	struct trouble trouble;
};

/* All zeroes is empty. */
struct message {
	enum message_type type;
	bool is_answer;
	VEC(struct leg_message) legs;
	VEC(struct offer) offers;
	struct bench_node node;
	char machine[MACHINE_ID]; /* the same for all that run on one kernel */
	__u64 job; /* of srun's tasks, or 0 */
	__u32 ms; /* RUN's wait, or how long a station will serve */
	__u64 bytes; /* that the counters should have gained */
	bool count; /* read the counters */
	bool enough; /* end the trial now */
	char text[sizeof(struct error)];

	/* Of srun's tasks: */
	__u32 rank;
	union ps_addr address;
	__u16 port;
	bool drives;
	VEC(struct bench_result) results;
};

void message_free(struct message *message);

/* Returns the whole message, for the caller to free. */
void *message_encode(const struct message *message, size_t *length);

/*
 * Gives an empty message its type, and returns the length of the body that follows; or -EPROTO if
 * this is not the protocol, and -EPROTONOSUPPORT if it is another version.
 */
ssize_t header_decode(struct message *message, const void *header, struct error *error);

/* Fills in the rest. The caller frees it even on failure. */
int message_decode(struct message *message, const char *body, size_t length, struct error *error);

#endif
