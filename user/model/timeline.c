// SPDX-License-Identifier: GPL-2.0-only
#include "lib/text.h"
#include "model/timeline.h"

/* Assumed of a link whose speed is not known. */
#define FASTEST_MBPS 800000

/* A wrap is believed if it makes the rate no more than this many times what it just was. */
#define WRAP_TOLERANCE 1.5

struct timeline *timeline_new(const struct model *model)
{
	struct timeline *t = must(calloc(1, sizeof(*t)));

	t->model = model;
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		for (int kind = 0; kind < SERIES_KINDS; kind++)
			t->series[row][kind] = (struct series){ .row = row, .kind = kind };
	return t;
}

void timeline_free(struct timeline **timeline)
{
	struct timeline *t = *timeline;

	if (!t)
		return;
	for (unsigned int row = 0; row < PS_MAX_PORTS; row++)
		for (int kind = 0; kind < SERIES_KINDS; kind++)
			vec_free(&t->series[row][kind].spans);
	vec_free(&t->bursts);
	vec_free(&t->stalls);
	vec_free(&t->notes);
	free(t);
	*timeline = NULL;
}

static bool is_named(const char *name, struct suggestion *wanted)
{
	if (!*name)
		return false;
	suggestion_offer(wanted, name);
	return !strcmp(name, wanted->typed);
}

static bool answers_to(const struct model *model, unsigned int row, struct suggestion *wanted)
{
	const struct ps_tables *tables = &model->s.tables;
	const struct ps_port *port = &tables->ports[row];
	char with_port[PS_DEVICE_NAME + 16] = "";

	for (unsigned int plane = 1; plane < tables->nr_planes; plane++)
		if ((ps_all_served(tables, row) & PS_PLANE_BIT(plane)) &&
		    is_named(tables->planes[plane].name, wanted))
			return true;
	append(with_port, "%s:%u", port->device, port->rdma_port);
	return is_named(port->netdev, wanted) || is_named(model->s.ports[row].bond, wanted) ||
	       is_named(port->device, wanted) ||
	       (port->device[0] && !strcmp(with_port, wanted->typed));
}

int timeline_choose(struct timeline *t, const char *name, struct error *error)
{
	struct suggestion wanted = { .typed = name };
	bool found = false, internal = false;

	for (unsigned int row = 0; row < t->model->s.tables.nr_ports; row++) {
		if (!answers_to(t->model, row, &wanted))
			continue;
		if (t->model->s.ports[row].internal)
			internal = true;
		else
			found = t->chosen[row] = true;
	}
	if (found && internal)
		timeline_note(t, "%s: its ports that manage an NVSwitch are left unread", name);
	if (found)
		return 0;
	if (internal)
		return fail(error, -EPERM, "%s manages an NVSwitch, and is left unread", name);
	if (wanted.best)
		return fail(error, -ENOENT, "no port answers to \"%s\"; did you mean \"%s\"?", name,
			    wanted.best);
	return fail(error, -ENOENT, "no port answers to \"%s\"; planestat map check lists them",
		    name);
}

const struct series *timeline_next(const struct timeline *t, const struct series *series)
{
	unsigned int i = series ? series->row * SERIES_KINDS + series->kind + 1 : 0;

	for (; i < t->model->s.tables.nr_ports * SERIES_KINDS; i++) {
		series = &t->series[i / SERIES_KINDS][i % SERIES_KINDS];
		if (series->spans.n)
			return series;
	}
	return NULL;
}

bool timeline_measured(const struct timeline *t)
{
	for (const struct series *series = NULL; (series = timeline_next(t, series));)
		vec_for_each(span, &series->spans)
			if (span->amount != PS_UNKNOWN)
				return true;
	return false;
}

static struct span *last_span(const struct series *series)
{
	return series->spans.n ? &series->spans.at[series->spans.n - 1] : NULL;
}

void series_add(struct series *series, struct span span)
{
	struct span *last = last_span(series);

	if (span.to <= span.from)
		return;
	if (last && last->amount == span.amount && (!span.amount || span.amount == PS_UNKNOWN))
		last->to = span.to;
	else
		*vec_push(&series->spans) = span;
}

/* How a counter behaves. @limit and @lap_ns are 0 where there is no such bound. */
struct counter {
	const char *name;
	__u32 unit;
	__u64 limit;
	__u64 lap_ns; /* the least time in which it can go all the way round */
};

/* How far the counter moved in @span to reach @raw, or PS_UNKNOWN. */
static __u64 advance(const struct series *series, const struct counter *counter, struct span span,
		     __u64 raw)
{
	const struct span *last = last_span(series);
	struct ps_meter meter = { .raw = series->raw };

	ps_meter_feed(&meter, raw, counter->limit, counter->unit);
	span.amount = meter.total;
	if (raw >= series->raw)
		return span.amount;
	/* A reset loses what came before it, and one from near the top looks like a wrap. */
	if (span.amount == raw || !last || last->amount == PS_UNKNOWN ||
	    span_rate(&span) > span_rate(last) * WRAP_TOLERANCE)
		return PS_UNKNOWN;
	return span.amount;
}

static void note_once(struct timeline *t, const struct series *series, bool *noted,
		      const struct counter *counter, const char *trouble)
{
	const struct ps_port *port = &t->model->s.tables.ports[series->row];

	if (!*noted)
		timeline_note(t, "%s:%u: %s %s", port->device, port->rdma_port, counter->name,
			      trouble);
	*noted = true;
}

static void feed(struct timeline *t, struct series *series, const struct counter *counter,
		 const struct ps_reading *reading, __u64 raw)
{
	__u64 asked = reading->asked_ns - t->start_ns;
	__u64 took = reading->answered_ns - reading->asked_ns;
	struct span span = { series->read_at, asked + took / 2, PS_UNKNOWN };
	bool good = !(reading->flags & PS_READING_FAILED);

	if (good && counter->limit && raw == counter->limit) {
		note_once(t, series, &series->stuck, counter, "is stuck at its highest value");
		good = false;
	}
	if (good && series->trusted) {
		/* A reading whose time is this vague would make a burst of steady traffic. */
		if (took > (asked - span.from) / 2)
			return;
		if (counter->lap_ns && span_length(&span) >= counter->lap_ns)
			note_once(
				t, series, &series->lapped, counter,
				"has 32 bits, and could wrap unseen between samples this far apart");
		else
			span.amount = advance(series, counter, span, raw);
	}
	if (series->read_at || !good)
		series_add(series, span);
	series->raw = raw;
	series->read_at = span.to;
	series->trusted = good;
}

void timeline_feed(struct timeline *t, unsigned int row, const struct ps_reading *reading)
{
	const struct counter wait = { "port_xmit_wait", 1, ps_counter_limit(PS_XMIT_WAIT, true) };
	__u64 limit = ps_counter_limit(PS_RDMA_BYTES, reading->flags & PS_READING_NARROW);
	__u64 lap_ns = limit * 8 * NS_PER_US / (t->model->s.ports[row].mbps ?: FASTEST_MBPS);

	if (reading->flags & PS_READING_WAIT) {
		feed(t, &t->series[row][SERIES_WAIT], &wait, reading, reading->values[0]);
		return;
	}
	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		const struct counter data = { dir == PS_TX ? "port_xmit_data" : "port_rcv_data",
					      PS_DATA_WORD, limit, lap_ns };

		feed(t, &t->series[row][SERIES_RDMA + dir], &data, reading, reading->values[dir]);
	}
}
