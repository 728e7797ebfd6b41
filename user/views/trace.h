/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace, as a line for each event: a sentence for people, or a JSON object. */
#ifndef PLANESTAT_VIEWS_TRACE_H
#define PLANESTAT_VIEWS_TRACE_H

#include "model/trace.h"
#include "views/output.h"

/* Every time here is in nanoseconds since the epoch. */
void show_trace_start(struct output *out, __u64 when, const struct trace_coverage *coverage);
void show_trace_change(struct output *out, __u64 when, const struct trace_coverage *coverage);
void show_trace_event(struct output *out, __u64 when, const struct trace_event *event);
void show_trace_end(struct output *out, __u64 when, __u64 shown, __u64 lost);

#endif
