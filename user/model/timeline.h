/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording: how much each counter moved, in each short span of time. */
#ifndef PLANESTAT_MODEL_TIMELINE_H
#define PLANESTAT_MODEL_TIMELINE_H

#include <planestat/record.h>
#include "model/model.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/* The first four are the tc programs' lanes. */
enum series_kind {
	SERIES_IP = PS_LANE_IP,
	SERIES_RDMA = PS_LANE_SOFT_RDMA,
	SERIES_WAIT = PS_RECORD_LANES,
	SERIES_KINDS
};

/* Times are in nanoseconds since the recording started. */
struct span {
	__u64 from, to;
	__u64 amount; /* bytes or ticks; or PS_UNKNOWN */
};

struct series {
	unsigned int row; /* of its port */
	enum series_kind kind;
	VEC(struct span) spans; /* each begins where the last ended */
	/* The latest reading of a hardware counter. */
	__u64 raw, read_at;
	bool trusted;
	bool stuck, lapped; /* each has been noted */
};

/* A burst or a stall. */
struct episode {
	const struct series *series;
	struct span span;
	double peak; /* a second */
};

typedef VEC(struct episode) episode_list;

struct timeline {
	const struct model *model;
	bool chosen[PS_MAX_PORTS]; /* by row */
	__u64 interval_us, ip_interval_us;
	__u64 start_ns, start_unix_ns; /* one moment, on CLOCK_MONOTONIC and CLOCK_REALTIME */
	__u64 length_ns; /* as asked for, until the recording ends */
	bool interrupted;
	struct series series[PS_MAX_PORTS][SERIES_KINDS]; /* those with no spans are absent */
	episode_list bursts, stalls; /* the largest first */
	VEC(struct error) notes; /* what is missing or coarser than was asked, and why */
};

/* @model must outlast it. */
struct timeline *timeline_new(const struct model *model);
void timeline_free(struct timeline **timeline);

/* Chooses the ports of a plane, a bond, a netdev or an RDMA device[:port]. */
int timeline_choose(struct timeline *timeline, const char *name, struct error *error);

#define timeline_note(timeline, ...) error_describe(vec_push(&(timeline)->notes), __VA_ARGS__)

/* The series with spans that follows @series, or with NULL the first. */
const struct series *timeline_next(const struct timeline *timeline, const struct series *series);

/* Whether any span is known. */
bool timeline_measured(const struct timeline *timeline);

/* Adds a span. Runs of idle ones are joined, and so are runs of unknown ones. */
void series_add(struct series *series, struct span span);

/* Turns a reading of the port in @row into spans. Readings must come in order. */
void timeline_feed(struct timeline *timeline, unsigned int row, const struct ps_reading *reading);

/* timeline_episodes.c: fills in the bursts and stalls. */
void timeline_find_episodes(struct timeline *timeline);

static inline __u64 span_length(const struct span *span)
{
	return span->to - span->from;
}

/* A second. The amount must be known. */
static inline double span_rate(const struct span *span)
{
	return (double)span->amount * NS_PER_S / (double)span_length(span);
}

#endif
