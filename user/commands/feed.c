// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <math.h>
#include "agent/client.h"
#include "commands/feed.h"
#include "sources/facts.h"
#include "sources/files.h"
#include "sources/history.h"
#include "sources/snapshot.h"
#include "views/views.h"

/* A rate needs two samples nearly two seconds apart, and pause is sampled every two. */
#define LONGEST_MEASURE_MS 4500
#define MEASURE_STEP_US 100000

static bool is_same_file(const char *a, const char *b)
{
	char real_a[PATH_MAX], real_b[PATH_MAX];

	return realpath(a, real_a) && realpath(b, real_b) && !strcmp(real_a, real_b);
}

static struct snapshot *read_saved(struct feed *feed, struct error *error)
{
	const struct options *options = feed->options;
	struct error why;

	if (!files_are_live() || options->probe) {
		error_describe(error,
			       "--snapshot reads nothing but the file, so it does not go with --%s",
			       options->probe ? "probe" : "root");
		return NULL;
	}
	if (!snapshot_read(&feed->snapshot, options->snapshot, options->collector.map_path, &why))
		return &feed->snapshot;
	error_describe(error, "cannot use %s: %s", options->snapshot, why.text);
	return NULL;
}

static struct model *next_saved(struct feed *feed, struct error *error)
{
	if (!feed->options->collector.map_path)
		return read_saved(feed, error) ? snapshot_restore(&feed->snapshot) : NULL;
	error_describe(error, "a snapshot's traffic was counted and judged by its own map; "
			      "only audit and report can apply another");
	return NULL;
}

static struct model *next_live(struct feed *feed, unsigned int want, struct error *error)
{
	struct collector_options alone = feed->options->collector;
	struct model *model;
	int err;

	model_free(feed->fetched);
	feed->fetched = NULL;
	err = files_are_live() ? client_fetch(want, &feed->fetched, error) : -ESRCH;
	if (!err && (!alone.map_path || is_same_file(alone.map_path, feed->fetched->s.map_path))) {
		/* Two samplers would double the firmware's load. */
		collector_free(feed->collector);
		feed->collector = NULL;
		return feed->fetched;
	}
	if (err && err != -ESRCH)
		return NULL;

	alone.beside_agent = !err;
	feed->collector = feed->collector ?: collector_new(&alone, error);
	if (!feed->collector)
		return NULL;
	model = collector_update(feed->collector, want);
	if (files_are_live() && geteuid())
		model_restrict(model, geteuid());
	return model;
}

struct model *feed_next(struct feed *feed, unsigned int want, struct error *error)
{
	return feed->options->snapshot ? next_saved(feed, error) : next_live(feed, want, error);
}

struct facts *feed_facts(struct feed *feed, struct error *error)
{
	const struct options *options = feed->options;
	struct facts *facts = &feed->snapshot.facts;

	if (options->snapshot)
		return read_saved(feed, error) ? facts : NULL;
	return facts_collect(facts, NULL, &options->collector, options->probe, error) ? NULL :
											facts;
}

/* Whether a port that counts pause still lacks a rate that the storm rules need. */
static bool awaits_rates(const struct model *model)
{
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const struct hardware *hardware = &model->s.ports[row].hardware;
		bool pauses = false, lacking = false;

		for (int i = 0; i <= PS_WHOLE_LINK; i++)
			pauses |= hardware_has_pause(hardware, i);
		for (int i = 0; i < PS_COUNTERS; i++)
			lacking |= hardware->states[i] == COUNTER_FRESH &&
				   isnan(hardware->rates[i]);
		if (pauses && lacking)
			return true;
	}
	return false;
}

static void keep_findings(struct snapshot *snapshot, const struct model *model)
{
	finding_list findings = { 0 };

	rules_evaluate(model, &findings);
	vec_for_each(finding, &findings) {
		struct finding_record *record = vec_push(&snapshot->findings);

		*record = finding_record(finding);
		copy_name(record->user, user_name(record->owner.uid) ?: "");
	}
	vec_free(&findings);
}

static void keep_events(struct snapshot *snapshot, __s64 since_ms, size_t most)
{
	CLEANUP(history_close) struct sqlite3 *db = NULL;
	typeof(snapshot->events) *kept = &snapshot->events;
	struct history_event batch[HISTORY_BATCH];
	__s64 cursor = 0;
	int count;

	snapshot->events_since_ms = MAX(since_ms, 0);
	if (!files_are_live()) {
		error_describe(&snapshot->no_events, "--root reads no history");
		return;
	}
	if (history_open_to_read(&db, &snapshot->no_events))
		return;
	while ((count = history_read(db, since_ms, &cursor, batch, &snapshot->no_events)) > 0) {
		memcpy(vec_extend(kept, count), batch, count * sizeof(*batch));
		if (kept->n <= most)
			continue;
		memmove(kept->at, kept->at + kept->n - most, most * sizeof(*batch));
		kept->n = most;
		snapshot->more_events = true;
	}
}

/* The counts go with the agent's map, wherever that is. */
static int collect_facts(struct feed *feed, const struct model *counted, struct error *error)
{
	struct collector_options options = feed->options->collector;
	struct facts *facts = &feed->snapshot.facts;
	struct error why;

	if (options.map_path || !counted->s.agent_pid || !counted->s.map_path[0])
		return facts_collect(facts, NULL, &options, feed->options->probe, error);
	options.map_path = counted->s.map_path;
	if (facts_collect(facts, NULL, &options, feed->options->probe, &why))
		return fail(error, -EINVAL, "with the agent's map: %s; name another with --map",
			    why.text);
	return 0;
}

struct snapshot *feed_snapshot(struct feed *feed, __u64 span_ms, size_t most_events,
			       struct error *error)
{
	struct snapshot *snapshot = &feed->snapshot;
	__u64 deadline_ms = now_ms() + LONGEST_MEASURE_MS;
	const struct model *model;

	if (feed->options->snapshot)
		return read_saved(feed, error);

	/* The first sample is taken first, so that the facts are read while the second is due. */
	model = next_live(feed, WANT_FRESH, error);
	if (!model || collect_facts(feed, model, error))
		return NULL;
	while ((model = next_live(feed, 0, error)) && awaits_rates(model) && now_ms() < deadline_ms)
		usleep(MEASURE_STEP_US);
	if (!model)
		return NULL;

	snapshot_keep(snapshot, model);
	keep_findings(snapshot, model);
	keep_events(snapshot, snapshot->taken * 1000 - (__s64)span_ms, most_events);
	return snapshot;
}

void feed_close(struct feed *feed)
{
	snapshot_free(&feed->snapshot);
	model_free(feed->fetched);
	collector_free(feed->collector);
}
