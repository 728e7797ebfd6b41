/* SPDX-License-Identifier: GPL-2.0-only */
/* What a run does with its session. Each adds to the session's results, and keeps those so far if it fails. */
#ifndef PLANESTAT_BENCH_PLANS_H
#define PLANESTAT_BENCH_PLANS_H

#include "bench/session.h"

#define USUAL_SIZE 65536

int plan_rails(struct session *s);
int plan_mixed(struct session *s);
int plan_failover(struct session *s);

/* plans.c has what they share. */

/* The operation of a plan that takes only one. */
enum bench_op plan_op(const struct session *s);

/* Whether the operator asked for one of this node's ports; if they named none, whether it has one of @roles. */
bool plan_wants(const struct session *s, const struct offer *near, unsigned int roles);

/* The peer's port for the same rail, or NULL. */
const struct offer *plan_partner(const struct session *s, const struct offer *near);

/* Adds a path, to its partner, for each port that is wanted. Fails if there are too many. */
int plan_add_paths(struct session *s, path_list *paths, unsigned int roles);

/* What the map says of a path's plane. */
const struct design *plan_design(const struct session *s, const struct path *path);

/* A stream that runs until it is told to end. */
struct trial plan_endless_stream(const struct session *s, const struct path *path);

/* Keeps a path's result with its pass marks, and clears what it measured. */
struct bench_result *plan_keep(struct session *s, struct path *path, enum bench_load load);

/* Fails the session if the operator has interrupted it. */
int plan_check(struct session *s);

static inline void paths_free(path_list *paths)
{
	vec_free(paths);
}

#endif
