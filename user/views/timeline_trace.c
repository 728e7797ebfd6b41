// SPDX-License-Identifier: GPL-2.0-only
/* A recording as Chrome trace events, on the time axis of PyTorch's profiler. */
#include <json-c/json.h>
#include "lib/text.h"
#include "views/timeline.h"

/* Kineto counts wall-clock time from the latest multiple of this, a quarter of a mean year. */
#define KINETO_PERIOD_NS (7889238 * NS_PER_S)

/* Above any real pid, so that the tracks stay apart when traces are merged. */
#define TRACE_PID 5000000

/* A counter holds its value until the next, so a gap needs one that no rate can have. */
#define NOT_MEASURED (-1.0)

struct track {
	FILE *file;
	__u64 origin_ns; /* of the recording, from the trace's base */
	unsigned int id;
	const char *name; /* as a JSON string */
};

/* Leaves the event open. */
static void start_event(const struct track *track, char phase, const char *name, __u64 at)
{
	__u64 ns = track->origin_ns + at;

	fprintf(track->file,
		",\n{\"ph\": \"%c\", \"name\": %s, \"pid\": %d, \"tid\": %u, \"ts\": %llu.%03llu, ",
		phase, name, TRACE_PID, track->id, ns / NS_PER_US, ns % NS_PER_US);
}

static void write_slice(const struct track *track, const char *name, const struct span *span)
{
	start_event(track, 'X', name, span->from);
	fprintf(track->file, "\"dur\": %.3f}", (double)span_length(span) / NS_PER_US);
}

static void write_value(const struct track *track, const struct series *series, __u64 at,
			double rate)
{
	bool wait = series->kind == SERIES_WAIT;

	start_event(track, 'C', track->name, at);
	fprintf(track->file, "\"args\": {\"%s\": %.6g}}", wait ? "ticks/s" : "Gb/s",
		wait || rate < 0 ? rate : rate * 8 / 1e9);
}

static void write_episodes(const struct track *track, const struct series *series, const char *name,
			   const episode_list *episodes)
{
	vec_for_each(episode, episodes)
		if (episode->series == series)
			write_slice(track, name, &episode->span);
}

static void write_series(struct track *track, const struct timeline *t, const struct series *series)
{
	struct series_name name = series_name(t, series);
	char label[sizeof(name.port) + 16] = "";
	struct json_object *quoted;

	append(label, "%s %s", name.port, name.counter);
	quoted = must(json_object_new_string(text_printable(label)));
	track->name = json_object_to_json_string(quoted);
	track->id++;

	start_event(track, 'M', "\"thread_name\"", 0);
	fprintf(track->file, "\"args\": {\"name\": %s}}", track->name);
	vec_for_each(span, &series->spans) {
		bool known = span->amount != PS_UNKNOWN;

		write_value(track, series, span->from, known ? span_rate(span) : NOT_MEASURED);
		if (!known)
			write_slice(track, "\"not measured\"", span);
	}
	write_value(track, series, series->spans.at[series->spans.n - 1].to, NOT_MEASURED);
	write_episodes(track, series, "\"burst\"", &t->bursts);
	write_episodes(track, series, "\"stall\"", &t->stalls);
	json_object_put(quoted);
}

void view_timeline_trace(FILE *file, const struct timeline *t)
{
	struct track track = { file, t->start_unix_ns % KINETO_PERIOD_NS, TRACE_PID };

	fprintf(file,
		"{\"displayTimeUnit\": \"ms\", \"baseTimeNanoseconds\": %llu, \"traceEvents\": [\n"
		"{\"ph\": \"M\", \"name\": \"process_name\", \"pid\": %d, "
		"\"args\": {\"name\": \"planestat\"}}",
		t->start_unix_ns - track.origin_ns, TRACE_PID);
	for (const struct series *series = NULL; (series = timeline_next(t, series));)
		write_series(&track, t, series);
	fputs("]}\n", file);
}
