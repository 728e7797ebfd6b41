// SPDX-License-Identifier: GPL-2.0-only
#include "commands/commands.h"
#include "lib/text.h"
#include "sources/record.h"
#include "views/timeline.h"

/* In microseconds. */
struct setting {
	const char *option;
	__u64 least, usual, most;
};

static const struct setting interval = { "interval", PS_RECORD_MIN_INTERVAL_US, 10000,
					 PS_RECORD_MAX_INTERVAL_US };
static const struct setting ip_interval = { "ip-interval", 100, 1000, 1000000 };
static const struct setting duration = { "duration", 10000, 5000000, PS_RECORD_MAX_DURATION_US };

static int parse(const struct setting *setting, const char *text, __u64 *us, struct error *error)
{
	*us = setting->usual;
	if (text && (text_parse_duration(text, us) || *us < setting->least || *us > setting->most))
		return fail(error, -EINVAL, "--%s takes a time from %gms to %gs, not \"%s\"",
			    setting->option, (double)setting->least / 1e3,
			    (double)setting->most / 1e6, text);
	return 0;
}

static int plan(struct timeline *t, const struct options *options, struct error *error)
{
	__u64 length_us;

	if (!options->nr_words)
		return fail(
			error, -EINVAL,
			"name what to record: a netdev, a bond, an RDMA device[:port] or a plane");
	if (parse(&interval, options->interval, &t->interval_us, error) ||
	    parse(&ip_interval, options->ip_interval, &t->ip_interval_us, error) ||
	    parse(&duration, options->duration, &length_us, error))
		return -EINVAL;
	if (length_us < MAX(t->interval_us, t->ip_interval_us))
		return fail(error, -EINVAL, "--duration is shorter than one interval");
	t->length_ns = length_us * NS_PER_US;

	for (int i = 0; i < options->nr_words; i++)
		if (timeline_choose(t, options->words[i], error))
			return -EINVAL;
	return geteuid() ? fail(error, -EPERM, "recording needs root") : 0;
}

static int trace_failure(const char *path)
{
	log_line("cannot write %s: %s", path, strerror(errno));
	return EXIT_UNKNOWN;
}

int command_record(const struct options *options)
{
	struct output out = { .json = options->json };
	struct error error;
	CLEANUP(model_freep) struct model *model = collect_ports(&options->collector, NULL, &error);
	CLEANUP(timeline_free) struct timeline *t = model ? timeline_new(model) : NULL;
	CLEANUP(fclosep) FILE *trace = NULL;
	int code;

	if (!t || plan(t, options, &error))
		return log_failure(&error);
	/* Opened now, so that a bad path does not cost the recording. */
	trace = options->output ? fopen(options->output, "we") : NULL;
	if (options->output && !trace)
		return trace_failure(options->output);
	if (record_run(t, &error))
		return log_failure(&error);

	timeline_find_episodes(t);
	code = timeline_measured(t) ? EXIT_FINE : EXIT_UNKNOWN;
	if (trace) {
		view_timeline_trace(trace, t);
		if (fflush(trace) || ferror(trace))
			code = trace_failure(options->output);
	}
	view_timeline(&out, t);
	return output_finish(&out, code);
}
