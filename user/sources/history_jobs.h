/* SPDX-License-Identifier: GPL-2.0-only */
/* The history's tables of jobs. docs/jobs.md has their format. */
#ifndef PLANESTAT_SOURCES_HISTORY_JOBS_H
#define PLANESTAT_SOURCES_HISTORY_JOBS_H

#include "model/jobs.h"
#include "sources/history.h"

/* Writes all of @news or none, each over its earlier self. */
int history_keep_jobs(struct sqlite3 *db, const struct job_news *news, struct error *error);

/* Adds to @model those of @job's records, or with 0 every job's, that it does not have. */
int history_read_jobs(struct sqlite3 *db, __u32 job, __s64 since_ms, struct model *model,
		      struct error *error);

#endif
