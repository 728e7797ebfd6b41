/* SPDX-License-Identifier: GPL-2.0-only */
/* How fast a node's counts move, from one model to the next. A rate that is unknown is NAN. */
#ifndef PLANESTAT_MODEL_RATES_H
#define PLANESTAT_MODEL_RATES_H

#include "model/model.h"

#define RATES_HISTORY 160

/* Drivers measure pause in different ways, listed here from the least telling to the most. */
enum pause_unit { PAUSE_UNKNOWN, PAUSE_TICKS, PAUSE_FRAMES, PAUSE_SHARE };

struct pause_rate {
	enum pause_unit unit;
	float value; /* ticks or frames a second, or a share of the time from 0 to 1 */
};

/* In bytes a second. */
struct traffic_rates {
	double ip[PS_DIRECTIONS], rdma[PS_DIRECTIONS], misrouted;
	struct pause_rate pause[PS_DIRECTIONS]; /* a plane has its worst port's */
};

struct port_rates {
	struct traffic_rates traffic;
	float history[RATES_HISTORY]; /* of its busier direction; the newest is last */
	unsigned int nr_history;
};

struct flow_rates {
	double bytes[PS_DIRECTIONS];
	const struct flow *flow; /* in the model that it came from */
};

struct process_rates {
	double bytes[PS_DIRECTIONS];
	struct owner owner;
	struct ps_verdict verdict; /* of a misrouted flow if it has one, or else of its busiest */
	unsigned int flows;
};

struct rates {
	__u64 interval_ms; /* 0 if there was no earlier model */
	struct traffic_rates planes[PS_MAX_PLANES];
	struct port_rates ports[PS_MAX_PORTS];
	/* The busiest first and the unknown last. The idle are left out. */
	VEC(struct flow_rates) flows;
	VEC(struct process_rates) processes;
	struct baseline *baseline; /* what the next rates need of this model */
};

/* The rates of @model, read at @ms, since the model of @before, which may be NULL. */
struct rates *rates_new(const struct rates *before, const struct model *model, __u64 ms);
void rates_free(struct rates *rates);

static inline void rates_freep(struct rates **rates)
{
	rates_free(*rates);
}

#endif
