/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A trace's events, from its own copy of the verbs probes and from the module, whichever can be
 * had. All that it starts in the kernel belongs to its descriptors, and ends when they close.
 */
#ifndef PLANESTAT_SOURCES_TRACE_H
#define PLANESTAT_SOURCES_TRACE_H

#include "model/trace.h"

/* The kernel's buffers last this long at over 150,000 events a second. */
#define TRACE_PERIOD_MS 50

struct trace;

/* Returns NULL if nothing could ever be seen. */
struct trace *trace_open(struct error *error);
void trace_close(struct trace **trace);

/* Replaces @events with what has happened since the last call, in order. */
void trace_read(struct trace *trace, trace_events *events);

/* It changes as the module and ib_uverbs come and go. */
struct trace_coverage trace_coverage(const struct trace *trace);

#endif
