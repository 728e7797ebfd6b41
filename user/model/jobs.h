/* SPDX-License-Identifier: GPL-2.0-only */
/* The latest jobs' bytes and findings, kept after they end. */
#ifndef PLANESTAT_MODEL_JOBS_H
#define PLANESTAT_MODEL_JOBS_H

#include "model/model.h"

struct kept_share {
	struct job_share share;
	__u64 changed_ms, saved_ms;
};

struct kept_finding {
	struct finding_record record;
	__u64 saved_ms; /* 0 if it must be saved now */
	bool seen;
};

struct jobs {
	VEC(struct kept_share) shares; /* the oldest first */
	VEC(struct kept_finding) findings;
};

/* What is due to be written to the history. */
struct job_news {
	VEC(struct job_share) shares;
	VEC(struct finding_record) findings;
};

/* The share to add to, with @port NULL for IP. The pointer lasts until the next call. */
struct job_share *jobs_share(struct jobs *jobs, const struct owner *owner, const char *plane,
			     const struct ps_port *port, __u64 ms);

/* Each open finding of a job's is noted; those that were not are then cleared. */
void jobs_note_finding(struct jobs *jobs, const struct finding_record *record, __s64 now);
void jobs_clear_findings(struct jobs *jobs, __s64 now);

/* Adds the shares and the findings to @model. */
void jobs_list(const struct jobs *jobs, struct model *model);

/* Adds what has changed and has waited long enough; or with @all, whatever has changed. */
void jobs_take_news(struct jobs *jobs, struct job_news *news, bool all, __u64 ms);

void job_news_free(struct job_news *news);
void jobs_free(struct jobs *jobs);

/* Whether two records are of one and the same thing. */
bool job_shares_match(const struct job_share *a, const struct job_share *b);
bool job_findings_match(const struct finding_record *a, const struct finding_record *b);

#endif
