/* SPDX-License-Identifier: GPL-2.0-only */
/* A benchmark's records as JSON: in its results, and between its two ends. docs/bench.md lists the keys. */
#ifndef PLANESTAT_SOURCES_BENCH_FIELDS_H
#define PLANESTAT_SOURCES_BENCH_FIELDS_H

#include "model/bench.h"
#include "sources/fields.h"
#include "sources/jsonfile.h"

extern const struct json_format bench_format;

/* Reads saved results into an empty @bench, which the caller frees even on failure. */
int bench_read(struct bench *bench, const char *path, struct error *error);

/* Has @redactor learn its hosts. */
void bench_teach(const struct bench *bench, struct redactor *redactor);

extern const char *const bench_role_names[];

/* The two halves of a struct bench_end. */
extern const struct field bench_port_fields[], bench_counter_fields[];

extern const struct codec trouble_codec; /* null where there is none */

extern const struct field bench_node_fields[], bench_result_fields[], bench_fields[];

#endif
