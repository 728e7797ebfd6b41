/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A run on many nodes, started by srun. One task on each node takes part. All join the first, which
 * tells each whom to test in each round, and gathers the results.
 */
#ifndef PLANESTAT_BENCH_CLUSTER_H
#define PLANESTAT_BENCH_CLUSTER_H

#include "bench/channel.h"
#include "bench/site.h"

#define MOST_NODES 16384

/* A task's place in its step. */
struct step {
	__u64 job; /* with the step's number */
	__u32 rank, nodes;
	bool spare; /* another task takes part for this node */
	const char *hosts; /* as Slurm lists them */
};

/* Returns -ESRCH if this is not a task of srun's. */
int step_read(struct step *step, struct error *error);

/* Only the first task gets results. @site may have failed its survey, which @unfit then says. */
int cluster_run(const struct step *step, const struct site *site, const char *unfit,
		struct bench *bench, struct error *error);

/* coordinator.c: the first task's extra thread. It closes @door once all have joined. */
void coordinate(const struct step *step, const struct bench_settings *settings, struct door *door,
		struct bench *bench);

/* A dead node sends nothing, and a round may be long; so the kernel is asked to notice. */
void socket_keep_alive(int fd);

#endif
