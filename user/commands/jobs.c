// SPDX-License-Identifier: GPL-2.0-only
/* The commands about jobs, which join what the agent remembers to what the history has kept. */
#include "commands/feed.h"
#include "sources/files.h"
#include "sources/history_jobs.h"
#include "views/views.h"

static void add_history(struct model *model, __u32 job, __s64 since_ms)
{
	CLEANUP(history_close) struct sqlite3 *db = NULL;
	struct error error;
	int err = history_open_to_read(&db, &error);

	err = err ?: history_read_jobs(db, job, since_ms, model, &error);
	if (err && err != -ENOENT && err != -EACCES)
		model_blind(model, "earlier jobs: %s", error.text);
}

static int report_jobs(const struct options *options, bool findings)
{
	CLEANUP(feed_close) struct feed feed = { options };
	struct output out = { .json = options->json };
	__u32 job = options->job;
	struct model *model;
	struct error error;
	__s64 since_ms;
	__u64 span_ms;

	if (options->since && parse_since(options->since, &span_ms, &error))
		return log_failure(&error);
	since_ms = options->since ? event_clock_ms() - (__s64)span_ms : 0;
	model = feed_next(&feed, WANT_JOBS, &error);
	if (!model)
		return log_failure(&error);

	vec_keep(share, &model->shares, (!job || share->job == job) && share->last_ms >= since_ms);
	vec_keep(record, &model->job_findings, record->owner.job == job);
	if (files_are_live() && !options->snapshot)
		add_history(model, job, since_ms);
	return output_finish(&out, findings ? view_job_findings(&out, model, job) :
					      view_jobs(&out, model));
}

int command_jobs(const struct options *options)
{
	return report_jobs(options, false);
}

int command_job_findings(const struct options *options)
{
	return report_jobs(options, true);
}
