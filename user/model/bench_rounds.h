/* SPDX-License-Identifier: GPL-2.0-only */
/* Who meets whom, when many nodes test each other. */
#ifndef PLANESTAT_MODEL_BENCH_ROUNDS_H
#define PLANESTAT_MODEL_BENCH_ROUNDS_H

#include "lib/text.h"

/* How many rounds it takes for each of @n to meet every other once. */
size_t rounds_in_all(size_t n);

/* Whom @rank meets in a round; itself if it sits that one out, as one of an odd number does. */
size_t round_partner(size_t n, size_t round, size_t rank);

/* The name at @index of a list as Slurm writes it: "gpu[01-03,07],login". */
int hostlist_name(const char *list, __u64 index, struct word *name);

#endif
