/* SPDX-License-Identifier: GPL-2.0-only */
/* A benchmark's verdicts and their causes. docs/bench.md gives each threshold's reason. */
#ifndef PLANESTAT_RULES_BENCH_H
#define PLANESTAT_RULES_BENCH_H

#include "model/bench.h"
#include "model/facts.h"
#include "rules/rules.h"

/* Gives each result its proof and verdict, and the run its verdict and summary. The findings point into it. */
enum exit_code bench_judge(struct bench *bench, finding_list *findings);

/* The marks are those @asked for, or else the map's for a plane of @ports, or else a share of the port's rate. */
void bench_set_marks(struct bench_result *result, const struct marks *asked,
		     const struct design *design, unsigned int ports, bool sweep);

/* What a plane that should carry @mbps must reach; NAN if that is 0. */
double bench_capacity_mark(__u64 mbps, const struct marks *asked, const struct design *design);

/* bench_mishaps.c: all that one node can see of a leg's failure. */
struct mishap {
	const struct facts *facts; /* with its routing, if there is a @from */
	const struct habitat *habitat; /* with the routes to @peer, likewise */
	const struct bench_end *end;
	unsigned int plane;
	union ps_addr own, peer; /* addresses, or GIDs */
	const struct address *from; /* the node's record of @own, or NULL */
	__u16 pkey_index;
	int unpinned; /* the errno with which memory could not be pinned, or 0 */
	__u64 pinned_bytes; /* the most that the run may have needed */
	bool rdma, down;
};

/* Gives @trouble a cause and a fix, and a more exact kind, as far as the mishap shows them. */
void mishap_explain(const struct mishap *mishap, struct trouble *trouble);

/* The rest is shared by the bench*.c files. */

/* More would bury the first. The summary still counts every failure. */
#define MOST_BENCH_FINDINGS 64

struct judging {
	struct bench *bench;
	finding_list *findings;
	const struct bench_end *about[MOST_BENCH_FINDINGS]; /* each finding's port */
	struct finding spare; /* written in place of one that is not wanted */
};

/* Returns a finding to fill in. It is thrown away if @end, which may be NULL, has one with that code. */
struct finding *bench_raise(struct judging *j, const char *code, enum severity severity,
			    enum blame blame, const struct bench_result *result,
			    const struct bench_end *end);

/* "mlx5_0 of gpu042" */
struct end_title {
	char s[160];
};

struct end_title end_title(const struct bench_end *end);

static inline bool result_is_slow(const struct bench_result *r)
{
	return r->gbps < r->pass_gbps;
}

/* Whether it is the timing of management, and no load. */
static inline bool result_is_management(const struct bench *bench, const struct bench_result *r)
{
	return bench->mode == BENCH_MIXED && r->role == PS_ROLE_INBAND;
}

/* bench_culprits.c: the slow and the dead, and whose fault each is. */
void judge_culprits(struct judging *j);

/* bench_planes.c: each also fills in the planes, and writes what a pass would say. */
void judge_mixed(struct judging *j);
void judge_failover(struct judging *j);

#endif
