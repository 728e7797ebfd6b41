// SPDX-License-Identifier: GPL-2.0-only
/* planestat report */
#include "commands/feed.h"
#include "lib/outfile.h"
#include "sources/bench_fields.h"
#include "sources/snapshot.h"
#include "views/handover.h"

#define USUAL_SPAN "24h"
#define MOST_EVENTS 500

static const struct {
	const char *name;
	const struct document_format *format;
} formats[] = {
	{ "markdown", &markdown_format }, { "md", &markdown_format }, { "html", &html_format },
	{ "htm", &html_format },	  { "json", NULL },
};

static int choose_format(const struct options *options, struct document *doc, struct error *error)
{
	const char *dot = strrchr(options->output ?: "", '.');
	const char *name = options->format ?: options->json ? "json" : dot ? dot + 1 : "";

	if (options->json && strcasecmp(name, "json"))
		return fail(error, -EINVAL, "choose one of --json and --format");
	doc->format = &markdown_format;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcasecmp(name, formats[i].name)) {
			doc->format = formats[i].format;
			return 0;
		}
	}
	return options->format ?
		       fail(error, -EINVAL, "--format takes markdown or html, not \"%s\"", name) :
		       0;
}

static void handover_free(struct handover *handover)
{
	vec_for_each(bench, &handover->benches)
		bench_free(bench);
	vec_free(&handover->benches);
}

static int read_benches(const char *const *paths, struct handover *handover, struct error *error)
{
	const char *host = handover->snapshot->hostname;

	for (; *paths; paths++) {
		struct bench *bench = vec_push(&handover->benches);
		bool took_part = false;
		struct error why;

		if (bench_read(bench, *paths, &why))
			return fail(error, -EINVAL, "cannot use %s: %s", *paths, why.text);
		vec_for_each(node, &bench->nodes)
			took_part |= hosts_are_same(node->host, host);
		if (!took_part)
			return fail(error, -EINVAL,
				    "cannot use %s: this node, \"%s\", took no part in that run",
				    *paths, host);
	}
	return 0;
}

int command_handover(const struct options *options)
{
	CLEANUP(feed_close) struct feed feed = { options };
	CLEANUP(audit_free) struct audit audit = { 0 };
	CLEANUP(redactor_free) struct redactor *redactor = options->redact ? redactor_new() : NULL;
	CLEANUP(outfile_close) struct outfile file = { 0 };
	CLEANUP(handover_free)
	struct handover handover = { .audit = &audit,
				     .remapped = options->snapshot && options->collector.map_path };
	struct document doc = { .redactor = redactor };
	struct error error;

	if (choose_format(options, &doc, &error) ||
	    parse_since(options->since ?: USUAL_SPAN, &handover.span_ms, &error))
		return log_failure(&error);
	handover.snapshot = feed_snapshot(&feed, handover.span_ms, MOST_EVENTS, &error);
	if (!handover.snapshot || read_benches(options->benches, &handover, &error) ||
	    outfile_open(&file, options->output, &error))
		return log_failure(&error);

	audit_run(&audit, &handover.snapshot->facts);
	if (redactor)
		snapshot_teach(handover.snapshot, redactor);
	vec_for_each(bench, &handover.benches)
		if (redactor)
			bench_teach(bench, redactor);
	view_handover(&doc, &handover);
	return outfile_commit(&file, &error) ? log_failure(&error) : EXIT_FINE;
}
