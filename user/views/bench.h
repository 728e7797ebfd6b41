/* SPDX-License-Identifier: GPL-2.0-only */
/* A benchmark's results, once they have been judged. docs/bench.md lists the keys. */
#ifndef PLANESTAT_VIEWS_BENCH_H
#define PLANESTAT_VIEWS_BENCH_H

#include "model/bench.h"
#include "views/views.h"

void view_bench(struct output *out, const struct bench *bench, const finding_list *findings);

/* "PASS", or "CANNOT TELL" */
const char *bench_verdict_title(enum bench_verdict verdict);

/* What a result ran with: "host memory, RC write, 64.0 KiB, 4 QPs, MTU 4096, class 0". */
void bench_append_settings(char *text, size_t size, const struct bench_result *result);

#endif
