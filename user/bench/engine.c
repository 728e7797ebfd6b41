// SPDX-License-Identifier: GPL-2.0-only
/*
 * The timed loops. Work requests are built once and posted in chains, and one completion stands
 * for a whole chain. An operation supplies only its opcode, and how its arrival is seen.
 */
#include <poll.h>
#include <sched.h>
#include "bench/rdma.h"

#define POLL_AT_ONCE 16
#define SIGNAL_EVERY 16

/* A ping-pong always spins, and looks at the clock only this often. */
#define SPINS 16384
#define LOOPBACK_SPINS 256
#define LOOPBACK_SPIN_NS 20000

/*
 * A stream that has waited this long is on a slow link, or on a device in software, which needs the
 * CPU. It then sleeps, with three quarters of its window still to go.
 */
#define STREAM_SPIN_NS 200000
#define SLEEP_MS 20

/* In flight on a leg: at most perftest's usual amount, and no more than drains in this time. */
#define MOST_IN_FLIGHT (8 << 20)
#define DRAIN_NS (100 * NS_PER_MS)

/* Time for a packet to be lost once. */
#define PROBE_NS (1500 * NS_PER_MS)

/* A work request's id has its queue, and how many messages of a stream it completes. */
#define ID(queue, messages) ((__u64)(messages) << 8 | (queue))
#define ID_QUEUE(id) ((id) % MOST_QPS)
#define ID_MESSAGES(id) ((id) >> 8)

static __attribute__((cold, noinline)) int failed(struct rdma *r, const char *call, int err)
{
	return leg_fail(r->leg, TROUBLE_SILENT, "%s failed: %s", call, strerror(err));
}

static int post_receives(struct rdma *r, struct queue *queue)
{
	struct ibv_recv_wr *bad;
	int err = ibv_post_recv(queue->qp, r->receives, &bad);

	return err ? failed(r, "ibv_post_recv", err) : 0;
}

/* A receive has no id of its own, so that one chain serves every queue. */
static struct queue *queue_of(struct rdma *r, const struct ibv_wc *wc)
{
	struct queue *queue = r->queues;

	while (queue->qp->qp_num != wc->qp_num)
		queue++;
	return queue;
}

int engine_fill(struct rdma *r, struct queue *queue)
{
	const struct buffer *b = &r->buffer;
	int err = 0;

	r->receive_part = (struct ibv_sge){ b->address + b->half, r->leg->spec.size, b->mr->lkey };
	for (int i = 0; i < BATCH; i++)
		r->receives[i] = (struct ibv_recv_wr){ 0,
						       i + 1 < BATCH ? &r->receives[i + 1] : NULL,
						       &r->receive_part, 1 };
	for (int i = 0; !err && rdma_receives(r->leg) && i < RECEIVE_DEPTH / BATCH; i++)
		err = post_receives(r, queue);
	return err;
}

/* Outbox to inbox: ours to theirs, or for a read, theirs to ours. */
static void prepare(struct rdma *r, enum ibv_wr_opcode opcode, __u32 size, unsigned int flags)
{
	const struct leg_address *peer = &r->leg->peer;
	const struct buffer *b = &r->buffer;
	bool reads = opcode == IBV_WR_RDMA_READ;

	/* Even one large message is slow on a slow link: allow for 8 Mb/s. */
	r->patience_ns = STALL_MS * NS_PER_MS + 2000ULL * size * r->leg->spec.qps;
	r->send_part = (struct ibv_sge){ b->address + (reads ? b->half : 0), size, b->mr->lkey };
	for (int i = 0; i < BATCH; i++)
		r->sends[i] = (struct ibv_send_wr){
			.next = i + 1 < BATCH ? &r->sends[i + 1] : NULL,
			.sg_list = &r->send_part,
			.num_sge = 1,
			.opcode = opcode,
			.send_flags = flags | (i + 1 < BATCH ? 0 : IBV_SEND_SIGNALED),
			.wr.rdma = { peer->buffer + (reads ? 0 : b->half), peer->rkey },
		};
}

static enum ibv_wr_opcode opcode_of(const struct leg *leg)
{
	static const enum ibv_wr_opcode opcodes[] = { [OP_WRITE] = IBV_WR_RDMA_WRITE,
						      [OP_READ] = IBV_WR_RDMA_READ,
						      [OP_SEND] = IBV_WR_SEND };

	return opcodes[leg->spec.op];
}

/* Posts the last @n of the chain. */
static inline int post(struct rdma *r, struct queue *queue, unsigned int n)
{
	struct ibv_send_wr *bad;
	int err;

	r->sends[BATCH - 1].wr_id = ID(queue - r->queues, n);
	err = ibv_post_send(queue->qp, &r->sends[BATCH - n], &bad);
	queue->in_flight += n;
	return err ? failed(r, "ibv_post_send", err) : 0;
}

/* Returns how many completions there were, or a negative errno. */
static inline int reap(struct rdma *r, int most)
{
	struct ibv_wc all[POLL_AT_ONCE];
	int n = ibv_poll_cq(r->cq, most, all);

	/* Where @most is 1, naming it here leaves no loop. */
	for (int i = 0; i < most && i < n; i++) {
		const struct ibv_wc *wc = &all[i];
		struct queue *queue;

		if (wc->status)
			return leg_fail(r->leg, TROUBLE_SILENT,
					"a message ended with \"%s\" (status %d)",
					lib.ibv_wc_status_str(wc->status), wc->status);
		if (!(wc->opcode & IBV_WC_RECV)) {
			r->queues[ID_QUEUE(wc->wr_id)].in_flight -= ID_MESSAGES(wc->wr_id);
			r->completed += ID_MESSAGES(wc->wr_id);
			continue;
		}
		r->received++;
		queue = queue_of(r, wc);
		if (++queue->used % BATCH == 0 && post_receives(r, queue))
			return -EIO;
	}
	return n < 0 ? failed(r, "ibv_poll_cq", EIO) : n;
}

static int stalled(struct rdma *r, __u64 ns)
{
	return leg_fail(r->leg, TROUBLE_SILENT, "no answer came for %.1f s", ns / 1e9);
}

static int sleep_on_queue(struct rdma *r)
{
	struct ibv_cq *cq;
	void *context;
	int n;

	ibv_req_notify_cq(r->cq, 0);
	n = reap(r, POLL_AT_ONCE);
	if (!n && poll(&(struct pollfd){ r->channel->fd, POLLIN }, 1, SLEEP_MS) > 0 &&
	    !lib.ibv_get_cq_event(r->channel, &cq, &context))
		lib.ibv_ack_cq_events(cq, 1);
	return n;
}

/* Returns as reap() does, but 0 only to a leg that @expects nothing and has been told to stop. */
static int await_completions(struct rdma *r, bool expects)
{
	int n = reap(r, POLL_AT_ONCE);

	for (__u64 since = n ? 0 : now_ns(); !n;) {
		__u64 waited = now_ns() - since;

		if (!expects && leg_is_stopping(r->leg))
			return 0;
		if (expects &&
		    waited > (leg_is_stopping(r->leg) ? STALL_MS * NS_PER_MS : r->patience_ns))
			return stalled(r, waited);
		n = waited < STREAM_SPIN_NS ? reap(r, POLL_AT_ONCE) : sleep_on_queue(r);
	}
	return n;
}

/* Keeps @window messages in flight on each queue, until @count are posted or it is @until. */
static int pump(struct rdma *r, __u64 count, __u64 until, unsigned int window, bool timed)
{
	struct queue *end = r->queues + r->leg->spec.qps;
	unsigned int batch = MIN(BATCH, MAX(window / 4, 1));
	__u64 posted = 0, seen = 0;

	r->completed = 0;
	while (r->completed < count) {
		__u64 ns;

		/* A batch to each in turn, so that a short run is shared out too. */
		for (bool room = true; room && posted < count;) {
			room = false;
			for (struct queue *queue = r->queues; queue < end && posted < count;
			     queue++) {
				unsigned int n = MIN(batch, count - posted);

				if (queue->in_flight + n > window)
					continue;
				if (post(r, queue, n))
					return -EIO;
				posted += n;
				room = true;
			}
		}
		if (await_completions(r, true) < 0)
			return -EIO;
		if (r->completed == seen)
			continue;
		seen = r->completed;
		ns = now_ns();
		if (timed)
			leg_advance(r->leg, seen * r->send_part.length, ns);
		if (ns >= until || leg_has_enough(r->leg))
			count = posted;
	}
	return 0;
}

/* The warm-up also finds the path's pace, so that a slow one is not sent more than it can drain. */
static int lead_stream(struct rdma *r)
{
	const struct leg *leg = r->leg;
	__u64 qps = leg->spec.qps, start = now_ns(), fits, drains;

	if (pump(r, MIN(leg->trial.count / 16 + 1, WINDOW * qps), start + WARM_NS, 2, false))
		return -EIO;
	fits = MOST_IN_FLIGHT / leg->trial.size / qps;
	drains = r->completed * DRAIN_NS / (now_ns() - start) / qps;
	return pump(r, leg->trial.count, leg_begin(r->leg),
		    MAX(2, MIN(WINDOW, MIN(MAX(fits, 4), drains))), true);
}

int engine_stream(struct leg *leg)
{
	struct rdma *r = leg->state;

	prepare(r, opcode_of(leg), leg->trial.size, 0);
	if (leg->trial.leads && lead_stream(r))
		return -EIO;
	leg_rest(leg);
	while (leg->trial.follows && leg->spec.op == OP_SEND && !leg_is_stopping(leg))
		if (await_completions(r, false) < 0)
			return -EIO;
	return 0;
}

/* A path that drops long frames still passes short ones, which shows where its limit is. */
int engine_probe(struct leg *leg)
{
	struct rdma *r = leg->state;
	__u32 passed = 0;

	for (__u32 size = 1; size <= leg->mtu; passed = size, size = MAX(2 * size, 512)) {
		prepare(r, IBV_WR_RDMA_WRITE, size, 0);
		r->patience_ns = PROBE_NS;
		if (!pump(r, 1, 0, 1, false))
			continue;
		if (passed) {
			leg->trouble = (struct trouble){ 0 };
			leg_fail(
				leg, TROUBLE_MTU_PATH,
				"a packet with a payload of %u bytes arrives, and one of %u does not",
				passed, size);
		}
		return -EIO;
	}
	return 0;
}

static inline int ping(void *state)
{
	struct rdma *r = state;
	struct ibv_send_wr *wr = r->sends, *bad;
	int err;

	/* The flag is never 0, as a fresh inbox is. */
	*r->flag_out = ++r->turns | 0x80;
	wr->send_flags &= ~IBV_SEND_SIGNALED;
	wr->send_flags |= r->turns % SIGNAL_EVERY ? 0 : IBV_SEND_SIGNALED;
	err = ibv_post_send(r->queues->qp, wr, &bad);
	return err ? failed(r, "ibv_post_send", err) : 0;
}

static inline int fetch(void *state)
{
	struct rdma *r = state;

	r->turns++;
	return post(r, r->queues, 1);
}

/* A write shows in memory, and anything else as a completion. */
static inline bool has_come(const struct rdma *r, __u64 turn)
{
	if (r->flag_in)
		return *r->flag_in == (__u8)(turn | 0x80);
	return r->completed + r->received >= turn;
}

/* Returns 0 once the message of @turn has come, and 1 if the end that follows is told to stop. */
static __attribute__((noinline)) int spin_for_turn(struct rdma *r, __u64 turn)
{
	const struct leg *leg = r->leg;
	__u64 since = 0, waited;

	for (unsigned int spins = 1; !has_come(r, turn); spins++) {
		bool looks_up = spins % (leg->spec.loopback ? LOOPBACK_SPINS : SPINS) == 0;

		if ((!r->flag_in || looks_up) && reap(r, 1) < 0)
			return -EIO;
		if (!looks_up)
			continue;
		since = since ?: now_ns();
		waited = now_ns() - since;
		if (!leg->trial.leads && leg_is_stopping(leg))
			return 1;
		if (leg->trial.leads && waited > r->patience_ns)
			return stalled(r, waited);
		/* The two ends of a loopback may have been given one CPU. */
		if (leg->spec.loopback && waited > LOOPBACK_SPIN_NS)
			sched_yield();
	}
	return 0;
}

static inline int await_turn(struct rdma *r, __u64 turn)
{
	if ((!r->flag_in || r->turns % SIGNAL_EVERY == 1) && reap(r, 1) < 0)
		return -EIO;
	return has_come(r, turn) ? 0 : spin_for_turn(r, turn);
}

static inline int await_pong(void *state)
{
	return await_turn(state, ((struct rdma *)state)->turns);
}

/* One read is in flight and nothing is received, so any completion is its. */
static inline int await_fetch(void *state)
{
	struct rdma *r = state;
	int n = reap(r, 1);

	return n > 0 ? 0 : n ?: spin_for_turn(r, r->turns);
}

__attribute__((flatten)) int engine_ping_pong(struct leg *leg)
{
	struct rdma *r = leg->state;
	__u32 size = leg->trial.size;
	bool watches = leg->spec.op == OP_WRITE && !rdma_receives(leg);
	int err;

	if (leg->spec.op == OP_READ) {
		r->flag_in = NULL;
		prepare(r, IBV_WR_RDMA_READ, size, 0);
		return leg->trial.leads ? leg_time_round_trips(leg, fetch, await_fetch, 0) : 0;
	}
	r->flag_out = watches ? r->buffer.host + size - 1 : &r->no_flag;
	r->flag_in = watches ? r->buffer.host + r->buffer.half + size - 1 : NULL;
	prepare(r,
		leg->spec.op == OP_WRITE && !watches ? IBV_WR_RDMA_WRITE_WITH_IMM : opcode_of(leg),
		size, size <= r->inline_bytes ? IBV_SEND_INLINE : 0);
	r->sends->next = NULL;
	if (leg->trial.leads)
		return leg_time_round_trips(leg, ping, await_pong, 0);
	while (!(err = await_turn(r, r->turns + 1) ?: ping(r)))
		;
	return MIN(err, 0);
}

int engine_arm(struct leg *leg)
{
	struct rdma *r = leg->state;
	int n;

	while ((n = reap(r, POLL_AT_ONCE)) > 0)
		;
	r->completed = 0;
	r->received = 0;
	r->turns = 0;
	return n ?: buffer_reset(&r->buffer, leg, leg->trial.size);
}

int engine_verify(struct leg *leg)
{
	const struct trial *trial = &leg->trial;
	struct rdma *r = leg->state;
	bool ping_pong = trial->kind == TRIAL_PING_PONG;

	if (leg->spec.op == OP_READ ? !trial->leads : !trial->follows && !ping_pong)
		return 0;
	/* A write's last byte was its flag. */
	if (buffer_check(&r->buffer, leg, trial->size - (ping_pong && leg->spec.op == OP_WRITE)))
		return -EIO;
	leg->measure.verified = true;
	return 0;
}
