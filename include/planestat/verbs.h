/* SPDX-License-Identifier: GPL-2.0-only */
/* What the probes on verbs calls record. Nothing of theirs is pinned, so it has no version. */
#ifndef PLANESTAT_VERBS_H
#define PLANESTAT_VERBS_H

#include <planestat/maps.h>

/* Named as in libibverbs, whichever system call carried them. */
enum ps_verb {
	PS_VERB_UNKNOWN,
	PS_VERB_OPEN_DEVICE,
	PS_VERB_ALLOC_PD,
	PS_VERB_DEALLOC_PD,
	PS_VERB_REG_MR,
	PS_VERB_REREG_MR,
	PS_VERB_REG_DMABUF_MR,
	PS_VERB_DEREG_MR,
	PS_VERB_CREATE_CQ,
	PS_VERB_DESTROY_CQ,
	PS_VERB_CREATE_QP,
	PS_VERB_MODIFY_QP,
	PS_VERB_DESTROY_QP,
	PS_VERB_CREATE_SRQ,
	PS_VERB_DESTROY_SRQ,
	PS_VERB_CREATE_AH,
	PS_VERB_DESTROY_AH,
	PS_VERB_DEVX_UMEM_REG,
	PS_VERB_DEVX_CREATE,
	PS_VERB_DEVX_MODIFY,
	PS_VERB_DEVX_DESTROY,
	PS_VERB_ASYNC, /* no call, but an error from the device */
	PS_VERBS
};

/* From enum ib_qp_state. */
enum { PS_QPS_RESET, PS_QPS_INIT, PS_QPS_RTR, PS_QPS_RTS, PS_QPS_ERR = 6 };

enum ps_memory { PS_MEMORY_NONE, PS_MEMORY_HOST, PS_MEMORY_DMABUF, PS_MEMORY_PEER };

#define PS_ASKED_STATE 0x01 /* @state */
#define PS_ASKED_PATH 0x02 /* @port, @lid and @peer_qpn */
#define PS_ASKED_GID 0x04 /* @peer, @gid_index and @traffic_class */
#define PS_ASKED_PKEY 0x08 /* @pkey_index */
#define PS_ASKED_ON_DEMAND 0x10 /* the memory is paged in as it is used, and not pinned */
#define PS_ASKED_TRIAL 0x20 /* it could not succeed: a library is testing for a feature */

/**
 * struct ps_request - what a call asked for. Whatever it did not give is 0.
 * @bytes: of memory to register
 * @cookie: the caller's own name for a new queue, which comes back with its errors
 * @peer: a GID, which on RoCE is an IP address
 * @handle: of a queue pair or a registration, within its open file
 * @qpn: of a queue pair that was created, or that a DEVX command names
 * @peer_qpn: the far end's
 * @lid: the peer's
 * @pkey_index: the partition's
 * @opcode: of a DEVX command
 * @verb: enum ps_verb
 * @memory: enum ps_memory. Peer memory is told from the host's only in a trace.
 * @type: enum ib_qp_type, of a new queue pair
 * @state: enum ib_qp_state
 * @port: the port number
 * @gid_index: of the source
 * @traffic_class: the whole byte
 * @async: enum ib_event_type, of PS_VERB_ASYNC
 * @flags: PS_ASKED_*
 */
struct ps_request {
	__u64 bytes, cookie;
	union ps_addr peer;
	__u32 handle, qpn, peer_qpn;
	__u16 lid, pkey_index, opcode;
	__u8 verb, memory, type, state, port, gid_index, traffic_class, async, flags;
};

/**
 * struct ps_call - a call, as it returned
 * @owner: the caller; of PS_VERB_ASYNC, only the thread that was interrupted
 * @asked: its arguments
 * @time_ns: by CLOCK_MONOTONIC
 * @latency_ns: or 0 if its start was not seen
 * @memlock_bytes: the limit on what the caller may pin; PS_UNKNOWN if there is none
 * @pinned_bytes: what it has pinned. Both are noted only on failure.
 * @node: the kernel's dev_t of the uverbs node
 * @fd: the caller's descriptor for it
 * @error: an errno, or 0
 * @count: of such failures, for the agent
 */
struct ps_call {
	struct ps_owner owner;
	struct ps_request asked;
	__u64 time_ns, latency_ns, memlock_bytes, pinned_bytes;
	__u32 node, fd, error, count;
};

/* Those of enum ib_event_type, which is rdma-core's too, that are errors of a queue. */
enum ps_async {
	PS_ASYNC_CQ_ERR,
	PS_ASYNC_QP_FATAL,
	PS_ASYNC_QP_REQ_ERR,
	PS_ASYNC_QP_ACCESS_ERR,
	PS_ASYNC_PATH_MIG_ERR = 7,
	PS_ASYNC_SRQ_ERR = 14,
	PS_ASYNC_WQ_FATAL = 19,
};

static inline bool ps_async_is_error(__u64 event)
{
	return event <= PS_ASYNC_QP_ACCESS_ERR || event == PS_ASYNC_PATH_MIG_ERR ||
	       event == PS_ASYNC_SRQ_ERR || event == PS_ASYNC_WQ_FATAL;
}

struct ps_failure_key {
	__u32 pid, node;
	__u16 verb, error;
};

#define PS_MAX_FAILURES 1024
#define PS_MAX_RUNNING 4096 /* calls at once, in a trace */

#endif
