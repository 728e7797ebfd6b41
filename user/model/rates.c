// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "model/rates.h"

#define NO_ROW (-1)

/* It has no padding, so it is hashed and compared as bytes. */
struct flow_key {
	union ps_addr local, peer;
	__u16 row, vlan, local_port, peer_port;
	__u64 protocol;
};

struct flow_mark {
	struct flow_key key;
	__u64 bytes[PS_DIRECTIONS];
};

struct baseline {
	__u64 ms;
	struct summary s;
	struct flow_mark *marks;
	__u32 *slots; /* a hash table, at most half full, of indexes into marks plus one */
	size_t nr_slots;
};

/* Two readings of a node, and how the ports of the later are found in the earlier. */
struct step {
	const struct baseline *old;
	const struct summary *now;
	double seconds; /* NAN if the counts of the two cannot be compared */
	int old_rows[PS_MAX_PORTS];
};

static struct flow_key key_of(const struct flow *flow, unsigned int row)
{
	return (struct flow_key){ .local = flow->local,
				  .peer = flow->peer,
				  .row = row,
				  .vlan = flow->vlan,
				  .local_port = flow->local_port,
				  .peer_port = flow->peer_port,
				  .protocol = flow->protocol };
}

/* The slot that holds @key, or the empty one where it belongs. */
static __u32 *slot_of(const struct baseline *b, const struct flow_key *key)
{
	__u64 words[sizeof(*key) / sizeof(__u64)], hash = 0;
	size_t at;

	memcpy(words, key, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	at = hash % b->nr_slots;
	while (b->slots[at] && memcmp(&b->marks[b->slots[at] - 1].key, words, sizeof(words)))
		at = (at + 1) % b->nr_slots;
	return &b->slots[at];
}

static struct baseline *baseline_new(const struct model *model, __u64 ms)
{
	struct baseline *b = must(malloc(sizeof(*b)));

	b->ms = ms;
	b->s = model->s;
	b->nr_slots = 2 * model->flows.n + 1;
	b->slots = must(calloc(b->nr_slots, sizeof(*b->slots)));
	b->marks = must(calloc(model->flows.n + 1, sizeof(*b->marks)));
	for (size_t i = 0; i < model->flows.n; i++) {
		const struct flow *flow = &model->flows.at[i];

		b->marks[i] = (struct flow_mark){ key_of(flow, flow->row),
						  { flow->count[PS_TX].bytes,
						    flow->count[PS_RX].bytes } };
		*slot_of(b, &b->marks[i].key) = i + 1;
	}
	return b;
}

static double rate_of(__u64 old, __u64 now, double seconds)
{
	return old == PS_UNKNOWN || now == PS_UNKNOWN || now < old ? NAN : (now - old) / seconds;
}

static void rate_pair(double *rates, struct ps_bytes old, struct ps_bytes now, double seconds)
{
	rates[PS_TX] = rate_of(old.tx, now.tx, seconds);
	rates[PS_RX] = rate_of(old.rx, now.rx, seconds);
}

static int find_port(const struct summary *s, const struct port *port)
{
	for (int row = 0; row < s->tables.nr_ports; row++)
		if (!strcmp(s->ports[row].identity, port->identity))
			return row;
	return NO_ROW;
}

/* A netdev that was made anew, or gained or lost its hooks, counts from another origin. */
static bool port_is_steady(const struct step *step, unsigned int row)
{
	int old = step->old_rows[row];

	return step->old && old != NO_ROW &&
	       step->old->s.ports[old].hooked == step->now->ports[row].hooked &&
	       step->old->s.tables.ports[old].ifindex == step->now->tables.ports[row].ifindex;
}

static struct pause_rate port_pause(const struct port *port, enum ps_direction dir)
{
	const float *rates = port->hardware.rates;
	float frames = NAN, share;
	int priority;

	share = hardware_paused(&port->hardware, dir, &priority);
	if (!isnan(share))
		return (struct pause_rate){ PAUSE_SHARE, share };

	for (int i = 0; i < PS_PRIORITIES; i++) {
		float more = rates[PS_PRIORITY(PS_PFC_FRAMES, i) + dir];

		if (!isnan(more))
			frames = isnan(frames) ? more : frames + more;
	}
	/* A driver's count for the link may hold the priorities' too. */
	frames = fmaxf(frames, rates[PS_PAUSE_FRAMES + dir]);
	if (!isnan(frames))
		return (struct pause_rate){ PAUSE_FRAMES, frames };

	/* Waiting for credits is InfiniBand's way of being paused by the peer. */
	if (port->infiniband && dir == PS_RX && !isnan(rates[PS_XMIT_WAIT]))
		return (struct pause_rate){ PAUSE_TICKS, rates[PS_XMIT_WAIT] };
	return (struct pause_rate){ PAUSE_UNKNOWN, NAN };
}

/* An InfiniBand port's counters hold its IPoIB bytes too. */
static double hardware_rdma_rate(const struct summary *s, unsigned int row, enum ps_direction dir)
{
	const float *rates = s->ports[row].hardware.rates;
	float rdma = rates[PS_RDMA_BYTES + dir], ip = rates[PS_IP_BYTES + dir];

	return (s->tables.ports[row].flags & PS_PORT_IPOIB) && ip > 0 ? rdma - MIN(rdma, ip) : rdma;
}

static void rate_port(const struct step *step, unsigned int row, struct traffic_rates *rates)
{
	const struct port *port = &step->now->ports[row];
	const struct ps_traffic *now = &port->traffic, *old = now;
	double seconds = NAN;

	if (port_is_steady(step, row)) {
		old = &step->old->s.ports[step->old_rows[row]].traffic;
		seconds = step->seconds;
	}
	rate_pair(rates->ip, old->ip, now->ip, seconds);
	rate_pair(rates->rdma, old->rdma, now->rdma, seconds);
	rates->misrouted = rate_of(old->misrouted.bytes, now->misrouted.bytes, seconds);

	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		/* Hardware is sampled out of step with the models, so a difference would beat. */
		if (port->hardware.states[PS_RDMA_BYTES + dir] != COUNTER_UNKNOWN)
			rates->rdma[dir] = hardware_rdma_rate(step->now, row, dir);
		rates->pause[dir] = port_pause(port, dir);
	}
}

static void extend_history(struct port_rates *port, const struct port_rates *old)
{
	const struct traffic_rates *t = &port->traffic;
	double tx = t->rdma[PS_TX] + t->ip[PS_TX], rx = t->rdma[PS_RX] + t->ip[PS_RX];
	unsigned int kept = MIN(old->nr_history, RATES_HISTORY - 1);

	memcpy(port->history, old->history + old->nr_history - kept, kept * sizeof(float));
	port->history[kept] = isnan(tx + rx) ? NAN : MAX(tx, rx);
	port->nr_history = kept + 1;
}

/* Any pause is worse than an unknown amount, and that is worse than none. */
static bool is_worse(struct pause_rate a, struct pause_rate b)
{
	int x = a.value > 0 ? 2 : !a.unit, y = b.value > 0 ? 2 : !b.unit;

	return (COMPARE(x, y) ?: COMPARE(a.unit, b.unit) ?: COMPARE(a.value, b.value)) > 0;
}

/* A plane's totals are sums, so they jump when a port joins, and can hide one port's fall. */
static void rate_plane_totals(const struct step *step, unsigned int plane, struct rates *rates)
{
	const struct ps_traffic *now = &step->now->planes[plane], *old = now;
	const struct ps_tables *t = &step->now->tables,
			       *old_t = step->old ? &step->old->s.tables : t;
	double seconds = NAN;
	int ports = 0;

	for (unsigned int i = 1; step->old && i < old_t->nr_planes; i++) {
		if (strcmp(old_t->planes[i].name, t->planes[plane].name))
			continue;
		old = &step->old->s.planes[i];
		seconds = step->seconds;
		for (unsigned int row = 0; row < old_t->nr_ports; row++)
			ports += !!(ps_all_served(old_t, row) & PS_PLANE_BIT(i));
		for (unsigned int row = 0; row < t->nr_ports; row++) {
			const double *ip = rates->ports[row].traffic.ip;

			if (!(ps_all_served(t, row) & PS_PLANE_BIT(plane)))
				continue;
			ports--;
			if (isnan(ip[PS_TX] + ip[PS_RX]) ||
			    !(ps_all_served(old_t, step->old_rows[row]) & PS_PLANE_BIT(i)))
				seconds = NAN;
		}
	}
	if (ports)
		seconds = NAN;
	rate_pair(rates->planes[plane].ip, old->ip, now->ip, seconds);
	rates->planes[plane].misrouted =
		rate_of(old->misrouted.bytes, now->misrouted.bytes, seconds);
}

static void rate_plane_hardware(const struct ps_tables *t, unsigned int plane,
				enum ps_direction dir, struct rates *rates)
{
	struct pause_rate worst = { PAUSE_UNKNOWN, NAN };
	bool present = false;
	double rdma = 0;

	for (unsigned int row = 0; row < t->nr_ports; row++) {
		const struct traffic_rates *port = &rates->ports[row].traffic;
		__u16 served = ps_all_served(t, row);

		if (!(served & PS_PLANE_BIT(plane)))
			continue;
		if (ps_rdma_plane(t, served) == plane)
			rdma += port->rdma[dir];
		if (!present || is_worse(port->pause[dir], worst))
			worst = port->pause[dir];
		present = true;
	}
	rates->planes[plane].rdma[dir] = present ? rdma : NAN;
	rates->planes[plane].pause[dir] = worst;
}

static void rate_flow(const struct step *step, const struct flow *flow, struct rates *rates)
{
	struct flow_rates rate = { { NAN, NAN }, flow };

	if (port_is_steady(step, flow->row)) {
		struct flow_key key = key_of(flow, step->old_rows[flow->row]);
		__u32 mark = *slot_of(step->old, &key);

		/* One that was not there has moved all its bytes since. */
		for (int dir = 0; dir < PS_DIRECTIONS; dir++)
			rate.bytes[dir] = rate_of(mark ? step->old->marks[mark - 1].bytes[dir] : 0,
						  flow->count[dir].bytes, step->seconds);
	}
	if (rate.bytes[PS_TX] + rate.bytes[PS_RX] != 0)
		*vec_push(&rates->flows) = rate;
}

/* Sorts flows and processes alike: both start with their bytes. */
static int busiest_first(const void *a, const void *b)
{
	const double *x = a, *y = b;
	double first = x[PS_TX] + x[PS_RX], second = y[PS_TX] + y[PS_RX];

	return COMPARE(!!isnan(first), !!isnan(second)) ?: COMPARE(second, first);
}

static int compare_owners(const struct owner *x, const struct owner *y)
{
	return COMPARE(x->pid, y->pid) ?: COMPARE(x->kernel, y->kernel);
}

static int by_owner(const void *a, const void *b)
{
	const struct flow_rates *x = a, *y = b;

	return compare_owners(&x->flow->owner, &y->flow->owner) ?: busiest_first(a, b);
}

static void sum_processes(struct rates *rates)
{
	struct process_rates *process = NULL;

	vec_sort(&rates->flows, by_owner);
	vec_for_each(rate, &rates->flows) {
		const struct flow *flow = rate->flow;

		if (!process || compare_owners(&process->owner, &flow->owner)) {
			process = vec_push(&rates->processes);
			process->owner = flow->owner;
		}
		if (!process->flows++ || (flow->verdict.code && !process->verdict.code))
			process->verdict = flow->verdict;
		for (int dir = 0; dir < PS_DIRECTIONS; dir++)
			process->bytes[dir] += rate->bytes[dir];
	}
}

/* Each agent, and the module, keeps totals of its own. */
static bool same_source(const struct summary *a, const struct summary *b)
{
	return a->agent_pid == b->agent_pid &&
	       a->layers[LAYER_MODULE].on == b->layers[LAYER_MODULE].on;
}

struct rates *rates_new(const struct rates *before, const struct model *model, __u64 ms)
{
	struct step step = { before ? before->baseline : NULL, &model->s, NAN };
	struct rates *rates = must(calloc(1, sizeof(*rates)));
	const struct ps_tables *t = &model->s.tables;

	rates->interval_ms = step.old ? ms - step.old->ms : 0;
	if (rates->interval_ms && same_source(&step.old->s, &model->s))
		step.seconds = rates->interval_ms / 1e3;

	for (unsigned int row = 0; row < t->nr_ports; row++) {
		int old = step.old ? find_port(&step.old->s, &model->s.ports[row]) : NO_ROW;

		step.old_rows[row] = old;
		rate_port(&step, row, &rates->ports[row].traffic);
		if (old != NO_ROW)
			extend_history(&rates->ports[row], &before->ports[old]);
	}
	for (unsigned int plane = 1; plane < t->nr_planes; plane++) {
		rate_plane_totals(&step, plane, rates);
		for (int dir = 0; dir < PS_DIRECTIONS; dir++)
			rate_plane_hardware(t, plane, dir, rates);
	}
	vec_for_each(flow, &model->flows)
		rate_flow(&step, flow, rates);
	sum_processes(rates);
	vec_sort(&rates->flows, busiest_first);
	vec_sort(&rates->processes, busiest_first);

	rates->baseline = baseline_new(model, ms);
	return rates;
}

void rates_free(struct rates *rates)
{
	if (!rates)
		return;
	free(rates->baseline->marks);
	free(rates->baseline->slots);
	free(rates->baseline);
	vec_free(&rates->flows);
	vec_free(&rates->processes);
	free(rates);
}
