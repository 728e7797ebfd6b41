/* SPDX-License-Identifier: GPL-2.0-only */
/* The RDMA transport: rdma.c sets it up, cm.c connects through rdma_cm, and engine.c moves the data. */
#ifndef PLANESTAT_BENCH_RDMA_H
#define PLANESTAT_BENCH_RDMA_H

#include "bench/buffer.h"

/* Messages in flight on a queue pair; and posted with one call, of which the last is signalled. */
#define WINDOW 128
#define BATCH 32

/* A ping-pong leaves some sends unsignalled, which hold their places until the next signal. */
#define SEND_DEPTH (WINDOW + 2 * BATCH)
#define RECEIVE_DEPTH 512

#define ALL_RETRIES 7

struct queue {
	struct ibv_qp *qp;
	struct rdma_cm_id *id;
	unsigned int in_flight;
	unsigned int used; /* receives; each batch of them is posted again */
};

struct rdma {
	struct leg *leg;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct buffer buffer;
	struct queue queues[MOST_QPS];
	__u32 inline_bytes;
	bool global; /* its packets need a GRH */

	struct rdma_event_channel *events;
	struct rdma_cm_id *bound;

	/* engine.c's: */
	struct ibv_send_wr sends[BATCH];
	struct ibv_recv_wr receives[BATCH];
	struct ibv_sge send_part, receive_part;
	__u64 patience_ns; /* for a completion */
	__u64 completed, received, turns;
	volatile __u8 *flag_out, *flag_in; /* the last bytes of a write's ping and its pong */
	__u8 no_flag;
};

/* Whether the other end's messages use up receives. A CPU cannot watch a GPU's memory for a write. */
static inline bool rdma_receives(const struct leg *leg)
{
	return leg->spec.op == OP_SEND || (leg->spec.op == OP_WRITE && leg->spec.gpu);
}

/*
 * A packet is sent again after 4.096 us times two to this power. That is 1.07 s, so that the queue
 * of a slow link is not taken for loss; or 0.27 s, so that little is added to an outage.
 */
static inline __u8 rdma_timeout(const struct leg *leg)
{
	return leg->spec.prompt ? 16 : 18;
}

/* rdma.c: makes a queue pair, through its id if it has one. */
int rdma_make_qp(struct rdma *r, struct queue *queue);

/* cm.c */
int cm_open(struct rdma *r);
int cm_connect(struct rdma *r);
void cm_close(struct rdma *r);

/* engine.c */
int engine_fill(struct rdma *r, struct queue *queue);
int engine_probe(struct leg *leg);
int engine_arm(struct leg *leg);
int engine_stream(struct leg *leg);
int engine_ping_pong(struct leg *leg);
int engine_verify(struct leg *leg);

#endif
