/* SPDX-License-Identifier: GPL-2.0-only */
/* What each reporting command shows of a model. docs/commands.md lists the keys. */
#ifndef PLANESTAT_VIEWS_VIEWS_H
#define PLANESTAT_VIEWS_VIEWS_H

#include "rules/rules.h"
#include "views/output.h"

/* Each returns the command's exit code. */
int view_status(struct output *out, struct model *model);
int view_ports(struct output *out, struct model *model);
int view_flows(struct output *out, struct model *model);
int view_qps(struct output *out, struct model *model);
int view_findings(struct output *out, struct model *model);
int view_jobs(struct output *out, struct model *model);
int view_job_findings(struct output *out, struct model *model, __u32 job);
int view_doctor(struct output *out, struct model *model);
int view_map(struct output *out, struct model *model);

/* The list called "findings"; and one row of it, to which the caller may add keys. */
void show_findings(struct output *out, const finding_list *findings);
void show_finding(struct output *out, const struct finding_record *finding);

/* On this machine; or NULL. */
const char *user_name(__u32 uid);

/* verbs.c */
void show_failed_calls(struct output *out, const struct model *model);

/* Fields that several views share. An identity is an owner without its pid, and has no columns. */
void show_identity(struct output *out, const struct owner *owner, const char *user);
void show_owner(struct output *out, const struct owner *owner);
void show_verdict(struct output *out, const struct model *model, const struct ps_verdict *verdict);
void show_port_names(struct output *out, const struct model *model, unsigned int row);
void show_port(struct output *out, const struct model *model, unsigned int row);
void show_map_source(struct output *out, const struct model *model);

/* A port's congestion and error counters; and for people, a table of the ports that have any. */
void show_counters(struct output *out, const struct hardware *hardware, bool columns);
void show_troubled_ports(struct output *out, const struct model *model);

/* Which of a port's counters are stale or saturated: for scripts, and for people (@only those keys, if given). */
void show_doubts(struct output *out, const struct model *model, unsigned int row);
void explain_doubts(struct output *out, const struct model *model, const char *only);

/* Ends a report with what it could not see, so that silence is never taken for health. */
void show_limits(struct output *out, const struct model *model);

#endif
