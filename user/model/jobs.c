// SPDX-License-Identifier: GPL-2.0-only
#include "model/event.h"
#include "model/jobs.h"

/* Some sixty jobs that each use every rail. The history has the earlier ones. */
#define MAX_SHARES 1024
#define MAX_FINDINGS 64

/* A busy job is saved each minute, and one that has gone quiet, as it does at its end, at once. */
#define SAVE_MS 60000
#define QUIET_MS 2000
#define QUIET_SAVE_MS 10000

bool job_shares_match(const struct job_share *a, const struct job_share *b)
{
	return a->job == b->job && a->first_ms == b->first_ms && a->port == b->port &&
	       !strcmp(a->plane, b->plane) && !strcmp(a->device, b->device);
}

bool job_findings_match(const struct finding_record *a, const struct finding_record *b)
{
	return a->owner.job == b->owner.job && a->since == b->since && !strcmp(a->code, b->code) &&
	       !strcmp(a->device, b->device);
}

static struct kept_share *new_share(struct jobs *jobs)
{
	struct kept_share *idlest = jobs->shares.at;

	if (jobs->shares.n == MAX_SHARES) {
		vec_for_each(kept, &jobs->shares)
			if (kept->changed_ms < idlest->changed_ms)
				idlest = kept;
		vec_keep(kept, &jobs->shares, kept != idlest);
	}
	return vec_push(&jobs->shares);
}

struct job_share *jobs_share(struct jobs *jobs, const struct owner *owner, const char *plane,
			     const struct ps_port *port, __u64 ms)
{
	struct job_share wanted = { .job = owner->job, .counted = PS_UNKNOWN_BYTES };
	struct kept_share *kept = NULL;

	copy_name(wanted.plane, plane);
	copy_name(wanted.device, port ? port->device : "");
	wanted.port = port ? port->rdma_port : 0;
	for (size_t i = jobs->shares.n; !kept && i--;) {
		wanted.first_ms = jobs->shares.at[i].share.first_ms;
		if (job_shares_match(&jobs->shares.at[i].share, &wanted))
			kept = &jobs->shares.at[i];
	}
	if (!kept) {
		wanted.first_ms = event_clock_ms();
		kept = new_share(jobs);
		kept->share = wanted;
	}

	/* Slurm's own steps in a job run as root. */
	kept->share.uid = kept->share.uid ?: owner->uid;
	if (kept->changed_ms != ms)
		kept->share.last_ms = event_clock_ms();
	kept->changed_ms = ms;
	return &kept->share;
}

static struct kept_finding *new_finding(struct jobs *jobs)
{
	struct kept_finding *oldest = NULL;

	if (jobs->findings.n >= MAX_FINDINGS) {
		vec_for_each(kept, &jobs->findings)
			if (!oldest && kept->record.cleared)
				oldest = kept;
		vec_keep(kept, &jobs->findings, kept != oldest);
	}
	return vec_push(&jobs->findings);
}

void jobs_note_finding(struct jobs *jobs, const struct finding_record *record, __s64 now)
{
	struct kept_finding *found = NULL;
	__s64 since;

	vec_for_each(kept, &jobs->findings)
		if (!kept->record.cleared && kept->record.owner.job == record->owner.job &&
		    !strcmp(kept->record.code, record->code) &&
		    !strcmp(kept->record.device, record->device))
			found = kept;
	if (found && found->seen)
		return;

	since = found ? found->record.since : record->since ?: now;
	found = found ?: new_finding(jobs);
	if (strcmp(found->record.cause, record->cause))
		found->saved_ms = 0;
	found->record = *record;
	found->record.since = since;
	found->seen = true;
}

void jobs_clear_findings(struct jobs *jobs, __s64 now)
{
	vec_for_each(kept, &jobs->findings) {
		if (!kept->seen && !kept->record.cleared) {
			kept->record.cleared = now;
			kept->saved_ms = 0;
		}
		kept->seen = false;
	}
}

void jobs_list(const struct jobs *jobs, struct model *model)
{
	vec_for_each(kept, &jobs->shares)
		*vec_push(&model->shares) = kept->share;
	vec_for_each(kept, &jobs->findings)
		*vec_push(&model->job_findings) = kept->record;
}

void jobs_take_news(struct jobs *jobs, struct job_news *news, bool all, __u64 ms)
{
	vec_for_each(kept, &jobs->shares) {
		__u64 wait_ms = ms - kept->changed_ms >= QUIET_MS ? QUIET_SAVE_MS : SAVE_MS;

		if (kept->changed_ms < kept->saved_ms ||
		    (!all && kept->saved_ms && ms - kept->saved_ms < wait_ms))
			continue;
		*vec_push(&news->shares) = kept->share;
		kept->saved_ms = ms;
	}
	vec_for_each(kept, &jobs->findings) {
		if (kept->saved_ms &&
		    (kept->record.cleared || (!all && ms - kept->saved_ms < SAVE_MS)))
			continue;
		*vec_push(&news->findings) = kept->record;
		kept->saved_ms = ms;
	}
}

void job_news_free(struct job_news *news)
{
	vec_free(&news->shares);
	vec_free(&news->findings);
}

void jobs_free(struct jobs *jobs)
{
	vec_free(&jobs->shares);
	vec_free(&jobs->findings);
}
