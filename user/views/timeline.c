// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "lib/spark.h"
#include "lib/text.h"
#include "views/timeline.h"

#define COLUMNS 50

struct series_name series_name(const struct timeline *t, const struct series *series)
{
	static const char *const counters[SERIES_KINDS] = { "ip_tx", "ip_rx", "rdma_tx", "rdma_rx",
							    "xmit_wait" };
	const struct ps_port *port = &t->model->s.tables.ports[series->row];
	struct series_name name = { .counter = counters[series->kind] };

	if (series->kind >= SERIES_RDMA && port->device[0])
		append(name.port, "%s:%u", port->device, port->rdma_port);
	else
		append(name.port, "%s", port->netdev);
	return name;
}

static void start_row(struct output *out, const struct timeline *t, const struct series *series)
{
	struct series_name name = series_name(t, series);

	output_row(out);
	output_text(out, "port", "PORT", name.port);
	output_text(out, "counter", "COUNTER", name.counter);
}

static void show_time(struct output *out, const char *key, const char *title, __u64 ns)
{
	struct word text = { "" };

	append(text.s, "%.1f ms", (double)ns / NS_PER_MS);
	output_number(out, key, NULL, ns / NS_PER_US);
	output_text(out, NULL, title, text.s);
}

static void show_amount(struct output *out, const struct series *series, __u64 amount)
{
	struct word ticks = { "" };

	if (series->kind != SERIES_WAIT) {
		output_bytes(out, "bytes", "AMOUNT", amount);
		return;
	}
	append(ticks.s, "%llu ticks", amount);
	output_number(out, "ticks", NULL, amount);
	output_text(out, NULL, "AMOUNT", amount == PS_UNKNOWN ? "?" : ticks.s);
}

static void show_peak(struct output *out, const struct series *series, double peak)
{
	bool wait = series->kind == SERIES_WAIT;
	struct word text = { "" };

	if (isnan(peak))
		append(text.s, "?");
	else if (wait)
		append(text.s, "%.3g ticks/s", peak);
	else if (peak * 8 >= 1e9)
		append(text.s, "%.1f Gb/s", peak * 8 / 1e9);
	else
		append(text.s, "%.1f Mb/s", peak * 8 / 1e6);
	output_number(out, wait ? "peak_ticks_per_second" : "peak_bytes_per_second", NULL,
		      peak < 0x1p64 ? (__u64)peak : PS_UNKNOWN);
	output_text(out, NULL, "PEAK", text.s);
}

/* A column shows its highest rate, so that no burst is averaged away. Only a sure one is idle. */
static void show_sparkline(struct output *out, const struct timeline *t,
			   const struct series *series, double peak)
{
	char line[COLUMNS * SPARK_BYTES + 3] = "|";
	bool doubt[COLUMNS] = { false };
	float rates[COLUMNS];

	for (int i = 0; i < COLUMNS; i++)
		rates[i] = NAN;
	vec_for_each(span, &series->spans) {
		__u64 last = MIN((span->to - 1) * COLUMNS / t->length_ns, COLUMNS - 1);

		for (__u64 i = span->from * COLUMNS / t->length_ns; i <= last; i++) {
			if (span->amount == PS_UNKNOWN)
				doubt[i] = true;
			else
				rates[i] = fmaxf(rates[i], (float)span_rate(span));
		}
	}
	for (int i = 0; i < COLUMNS; i++)
		if (doubt[i] && rates[i] == 0)
			rates[i] = NAN;
	spark_append(line, sizeof(line), rates, COLUMNS, (float)peak);
	append(line, "|");
	output_text(out, NULL, "TIMELINE", line);
}

static void show_series(struct output *out, const struct timeline *t, const struct series *series)
{
	__u64 amount = 0, measured = 0;
	double peak = NAN;

	vec_for_each(span, &series->spans) {
		if (span->amount == PS_UNKNOWN)
			continue;
		amount += span->amount;
		measured += span_length(span);
		peak = fmax(peak, span_rate(span));
	}
	start_row(out, t, series);
	show_amount(out, series, measured ? amount : PS_UNKNOWN);
	show_peak(out, series, peak);
	show_time(out, "measured_us", NULL, measured);
	show_sparkline(out, t, series, peak);
}

static void show_span(struct output *out, const struct timeline *t, const struct series *series,
		      const struct span *span)
{
	start_row(out, t, series);
	show_time(out, "start_us", "AT", span->from);
	show_time(out, "length_us", "FOR", span_length(span));
	show_amount(out, series, span->amount);
}

static void show_episodes(struct output *out, const struct timeline *t, const char *key,
			  const char *title, const episode_list *episodes)
{
	if (episodes->n) {
		output_line(out, "%s", "");
		output_line(out, "%s", title);
	}
	output_list(out, key);
	vec_for_each(episode, episodes) {
		show_span(out, t, episode->series, &episode->span);
		show_peak(out, episode->series, episode->peak);
	}
	output_list_end(out);
}

static void show_for_scripts(struct output *out, const struct timeline *t)
{
	output_object(out, "recording");
	output_number(out, "start_unix_ns", NULL, t->start_unix_ns);
	output_number(out, "start_monotonic_ns", NULL, t->start_ns);
	output_number(out, "length_us", NULL, t->length_ns / NS_PER_US);
	output_number(out, "interval_us", NULL, t->interval_us);
	output_number(out, "ip_interval_us", NULL, t->ip_interval_us);
	output_flag(out, "interrupted", t->interrupted);
	output_object_end(out);

	output_list(out, "notes");
	vec_for_each(note, &t->notes) {
		output_row(out);
		output_text(out, "text", NULL, note->text);
	}
	output_list_end(out);

	output_list(out, "samples");
	for (const struct series *series = NULL; (series = timeline_next(t, series));)
		vec_for_each(span, &series->spans)
			show_span(out, t, series, span);
	output_list_end(out);
}

void view_timeline(struct output *out, const struct timeline *t)
{
	if (timeline_next(t, NULL))
		output_line(out, "Recorded %.3f s%s. A column is %.3g ms; ? was not measured.",
			    (double)t->length_ns / NS_PER_S,
			    t->interrupted ? ", until interrupted" : "",
			    (double)t->length_ns / NS_PER_MS / COLUMNS);
	else
		output_line(out, "Nothing was recorded.");

	output_list(out, "series");
	for (const struct series *series = NULL; (series = timeline_next(t, series));)
		show_series(out, t, series);
	output_list_end(out);
	show_episodes(out, t, "bursts", "Largest bursts:", &t->bursts);
	show_episodes(out, t, "stalls", "Longest stalls:", &t->stalls);

	if (out->json)
		show_for_scripts(out, t);
	if (t->notes.n)
		output_line(out, "%s", "");
	vec_for_each(note, &t->notes)
		output_line(out, "Note: %s", note->text);
}
