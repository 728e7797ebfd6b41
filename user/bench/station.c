// SPDX-License-Identifier: GPL-2.0-only
#include "bench/channel.h"
#include "bench/station.h"
#include "bench/tally.h"

/* A step must end well before the driver gives up. */
#define STEP_MARGIN_MS 8000

/* Some drivers bring their counters up to date only once a second. */
#define CATCH_UP_MS 1300
#define RECOUNT_US 50000

/* Only a leg whose probe was answered is ready, so none can be aimed at a host that did not agree. */
enum stage {
	STAGE_EMPTY,
	STAGE_OPEN,
	STAGE_CONNECTED,
	STAGE_READY,
	STAGE_ARMED,
	STAGE_RUNNING,
	STAGE_SPENT
};

struct station {
	const struct site *site;
	bool own;
	struct slot {
		struct leg *leg;
		enum stage stage;
	} slots[MOST_LEGS];
	struct tally *before;
	__u64 patience_ms;
	struct message order, answer;
	struct error *error;
};

#define for_each_ordered(item, s) vec_for_each(item, &(s)->order.legs)

static struct leg *leg_of(const struct station *s, const struct leg_message *item)
{
	return s->slots[item->slot].leg;
}

/* The answer has a part for each of the order's. */
static struct leg_message *answer_to(const struct station *s, const struct leg_message *item)
{
	return &s->answer.legs.at[item - s->order.legs.at];
}

static int await_legs(struct station *s)
{
	__u64 deadline_ms = now_ms() + s->patience_ms - STEP_MARGIN_MS;

	for_each_ordered(
		item,
		s) if (leg_wait(leg_of(s, item), LEG_IDLE, deadline_ms) !=
		       LEG_IDLE) return fail(s->error, -ETIMEDOUT,
					     "the driver of %s is not answering",
					     end_port_name(
						     &s->site->ports.at[leg_of(s, item)->spec.port]
							      .offer.end));
	return 0;
}

/* Has every leg of the order take a step at once, and answers with how each is after it. */
static int step(struct station *s, int (*take)(struct leg *leg))
{
	for_each_ordered(item, s) leg_take(leg_of(s, item), take);
	if (await_legs(s))
		return -ETIMEDOUT;
	for_each_ordered(item, s)
	{
		const struct leg *leg = leg_of(s, item);

		*answer_to(s, item) = (struct leg_message){ item->slot,
							    .address = leg->own,
							    .mtu = leg->mtu,
							    .measure = leg->measure,
							    .end = leg->end,
							    .link_downs = PS_UNKNOWN,
							    .trouble = leg->trouble };
	}
	return 0;
}

static int on_open(struct station *s)
{
	for_each_ordered(item, s)
	{
		const struct leg_spec *spec = &item->spec;
		struct leg *leg;

		if (spec->port >= s->site->ports.n ||
		    (spec->op != OP_TCP && s->site->ports.at[spec->port].offer.tcp))
			return fail(s->error, -EPERM,
				    "it was asked for a port that it did not offer");
		if (spec->gpu)
			s->patience_ms = GPU_ORDER_MS;
		leg = must(calloc(1, sizeof(*leg)));
		leg->spec = *spec;
		/* A listener never dials an address that it is given. */
		leg->spec.passive |= !s->own;
		site_place(s->site, leg);
		if (leg_start(leg)) {
			free(leg);
			return fail(s->error, -EAGAIN, "no thread could be started");
		}
		s->slots[item->slot].leg = leg;
	}
	return step(s, leg_open);
}

static int on_connect(struct station *s)
{
	for_each_ordered(item, s)
	{
		leg_of(s, item)->peer = item->address;
		leg_of(s, item)->mtu = item->mtu;
	}
	return step(s, leg_connect);
}

static int on_probe(struct station *s)
{
	return step(s, leg_probe);
}

static size_t ordered_ports(const struct station *s, const struct site_port **ports)
{
	size_t n = 0;

	for_each_ordered(item, s) ports[n++] = &s->site->ports.at[leg_of(s, item)->spec.port];
	return n;
}

static int on_arm(struct station *s)
{
	const struct site_port *ports[MOST_LEGS];

	for_each_ordered(item, s)
	{
		struct leg *leg = leg_of(s, item);

		if (item->trial.size > leg->spec.size)
			return fail(s->error, -EPERM,
				    "it was asked for a message larger than its buffer");
		leg->trial = item->trial;
		leg->enough = false;
		leg->stop = false;
	}
	if (s->order.count) {
		free(s->before);
		s->before = tally_take(s->site, ports, ordered_ports(s, ports));
	}
	return step(s, leg_arm);
}

static int on_run(struct station *s)
{
	__u64 deadline_ms = now_ms() + s->order.ms;

	for_each_ordered(item, s)
	{
		if (s->order.enough)
			leg_of(s, item)->enough = true;
		if (s->slots[item->slot].stage == STAGE_ARMED)
			leg_take(leg_of(s, item), leg_run);
	}
	for_each_ordered(item, s) leg_wait(leg_of(s, item), LEG_RESTING, deadline_ms);
	for_each_ordered(item, s)
	{
		struct leg *leg = leg_of(s, item);
		enum leg_state state = leg_wait(leg, LEG_IDLE, 0);
		__u64 started = leg->progress.started_ns, latest = leg->progress.latest_ns;
		struct leg_message *answer = answer_to(s, item);

		answer->measure = (struct measure){ .bytes = leg->progress.bytes,
						    .ns = started ? latest - started : 0,
						    .idle_ns = started ? now_ns() - latest : 0,
						    .longest_gap_ns = leg->progress.longest_gap_ns,
						    .done = state != LEG_WORKING };
		answer->trouble.kind = state == LEG_IDLE ? leg->trouble.kind : TROUBLE_NONE;
	}
	return 0;
}

/* Returns whether the counters have caught up with what the driver saw move. */
static bool count(struct station *s)
{
	const struct site_port *ports[MOST_LEGS];
	size_t n = ordered_ports(s, ports);
	CLEANUP(freep) struct tally *after = tally_take(s->site, ports, n);
	__u64 seen = 0;

	for (size_t i = 0; i < n; i++) {
		struct leg_message *answer = &s->answer.legs.at[i];

		tally_describe(s->site, s->before, after, ports, n, i,
			       leg_of(s, answer)->spec.op != OP_TCP, &answer->end);
		answer->link_downs = tally_link_downs(s->site, s->before, after, ports[i]);
		ps_add(&seen, answer->end.tx_bytes);
		ps_add(&seen, answer->end.rx_bytes);
	}
	return seen >= s->order.bytes;
}

static int on_finish(struct station *s)
{
	__u64 deadline_ms;

	for_each_ordered(item, s)
	{
		leg_of(s, item)->enough = true;
		leg_of(s, item)->stop = true;
	}
	if (await_legs(s) || step(s, leg_verify))
		return -ETIMEDOUT;
	deadline_ms = now_ms() + CATCH_UP_MS;
	while (s->order.count && s->before && !count(s) && now_ms() < deadline_ms)
		usleep(RECOUNT_US);
	return 0;
}

static int on_explain(struct station *s)
{
	for_each_ordered(item, s) answer_to(s, item)->trouble =
		site_explain(s->site, leg_of(s, item), item->trouble.kind);
	return 0;
}

static int on_close(struct station *s)
{
	if (step(s, leg_close))
		return -ETIMEDOUT;
	for_each_ordered(item, s)
	{
		leg_free(leg_of(s, item));
		s->slots[item->slot].leg = NULL;
	}
	return 0;
}

#define FROM(stage) (1U << STAGE_##stage)

/* Each order finds its legs at one of some stages, and leaves them at another. */
static const struct {
	int (*obey)(struct station *s);
	unsigned int from;
	enum stage to;
} orders[MESSAGE_TYPES] = {
	[MESSAGE_OPEN] = { on_open, FROM(EMPTY), STAGE_OPEN },
	[MESSAGE_CONNECT] = { on_connect, FROM(OPEN), STAGE_CONNECTED },
	[MESSAGE_PROBE] = { on_probe, FROM(CONNECTED), STAGE_READY },
	[MESSAGE_ARM] = { on_arm, FROM(READY), STAGE_ARMED },
	[MESSAGE_RUN] = { on_run, FROM(ARMED) | FROM(RUNNING), STAGE_RUNNING },
	[MESSAGE_FINISH] = { on_finish, FROM(RUNNING), STAGE_READY },
	[MESSAGE_EXPLAIN] = { on_explain, FROM(OPEN) | FROM(CONNECTED) | FROM(READY), STAGE_SPENT },
	[MESSAGE_CLOSE] = { on_close, ~(FROM(EMPTY) | FROM(RUNNING)), STAGE_EMPTY },
};

static int obey(struct station *s)
{
	enum message_type type = s->order.type;
	bool in_turn = orders[type].obey && !s->order.is_answer;
	int err;

	message_free(&s->answer);
	s->answer = (struct message){ type, true };
	for_each_ordered(item, s)
	{
		in_turn &= !!(orders[type].from & 1U << s->slots[item->slot].stage);
		vec_push(&s->answer.legs)->slot = item->slot;
	}
	if (!in_turn)
		return fail(s->error, -EPROTO, "it was given an order out of turn");
	err = orders[type].obey(s);
	for_each_ordered(item, s) s->slots[item->slot].stage = orders[type].to;
	return err;
}

/* A leg whose driver has hung is left to the process's end. */
static void station_close(struct station *s)
{
	__u64 deadline_ms = now_ms() + STALL_MS + 2000;

	for (struct slot *slot = s->slots; slot < s->slots + MOST_LEGS; slot++)
		if (slot->leg)
			slot->leg->enough = slot->leg->stop = true;
	for (struct slot *slot = s->slots; slot < s->slots + MOST_LEGS; slot++) {
		if (!slot->leg || leg_wait(slot->leg, LEG_IDLE, deadline_ms) != LEG_IDLE)
			continue;
		if (!slot->leg->ending)
			leg_take(slot->leg, leg_close);
		if (leg_wait(slot->leg, LEG_IDLE, now_ms() + STALL_MS) == LEG_IDLE)
			leg_free(slot->leg);
	}
	message_free(&s->order);
	message_free(&s->answer);
	free(s->before);
}

int station_serve(const struct site *site, int fd, bool own, struct error *outcome)
{
	CLEANUP(station_close)
	struct station s = { site, own, .patience_ms = ORDER_MS, .error = outcome };
	__u64 serve_ms = own ? MOST_TRIAL_MS : site->settings->serve_ms,
	      end_ms = now_ms() + serve_ms;
	int err;

	s.answer = (struct message){ MESSAGE_HELLO, true, .node = site->node, .ms = serve_ms };
	copy_name(s.answer.machine, site->machine);
	vec_for_each(port, &site->ports)
		*vec_push(&s.answer.offers) = port->offer;
	for (;;) {
		__u64 left_ms = ms_until(end_ms);

		err = channel_send(fd, &s.answer, outcome) ?:
							     channel_receive(fd, &s.order,
						     own ? serve_ms : MIN(left_ms + 1, s.patience_ms),
									     !own, outcome);
		if (!err && s.order.type == MESSAGE_BYE)
			return fail(outcome, 0, "%s", s.order.text);
		if (now_ms() >= end_ms)
			err = fail(outcome, -ETIME,
				   "it has served for its limit of %llu s, which --max-time raises",
				   serve_ms / 1000);
		err = err ?: obey(&s);
		if (err)
			break;
	}
	if (err != -ECONNRESET)
		channel_refuse(fd, outcome->text);
	return err;
}
