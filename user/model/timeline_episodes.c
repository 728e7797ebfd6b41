// SPDX-License-Identifier: GPL-2.0-only
/* Bursts and stalls: runs of spans whose rate is far from the usual one of their series. */
#include <math.h>
#include "model/timeline.h"

/* Both are well beyond what the vagueness of a reading's time can do to a steady rate. */
#define BURST_ABOVE 1.5
#define STALL_BELOW 0.25

#define EPISODES_KEPT 10

static int by_rate(const void *a, const void *b)
{
	return COMPARE(span_rate(a), span_rate(b));
}

/* The median, over the time that was measured. */
static double usual_rate(const struct series *series)
{
	VEC(struct span) known = { 0 };
	__u64 total = 0, passed = 0;
	double rate = 0;

	vec_for_each(span, &series->spans) {
		if (span->amount == PS_UNKNOWN)
			continue;
		*vec_push(&known) = *span;
		total += span_length(span);
	}
	vec_sort(&known, by_rate);
	for (size_t i = 0; i < known.n && passed <= total / 2; i++) {
		rate = span_rate(&known.at[i]);
		passed += span_length(&known.at[i]);
	}
	vec_free(&known);
	return rate;
}

/* Adds each run of spans with rates between @low and @high, exclusive. */
static void find_runs(const struct series *series, double low, double high, episode_list *runs)
{
	struct episode *run = NULL;

	vec_for_each(span, &series->spans) {
		if (span->amount == PS_UNKNOWN || span_rate(span) <= low ||
		    span_rate(span) >= high) {
			run = NULL;
			continue;
		}
		if (!run) {
			run = vec_push(runs);
			*run = (struct episode){ series, { .from = span->from } };
		}
		run->span.to = span->to;
		run->span.amount += span->amount;
		run->peak = MAX(run->peak, span_rate(span));
	}
}

static int by_amount(const void *a, const void *b)
{
	const struct episode *x = a, *y = b;

	return COMPARE(y->span.amount, x->span.amount) ?: COMPARE(x->span.from, y->span.from);
}

static int by_length(const void *a, const void *b)
{
	const struct episode *x = a, *y = b;

	return COMPARE(span_length(&y->span), span_length(&x->span)) ?: by_amount(a, b);
}

static void keep_largest(episode_list *episodes, int (*order)(const void *, const void *))
{
	vec_sort(episodes, order);
	episodes->n = MIN(episodes->n, EPISODES_KEPT);
}

void timeline_find_episodes(struct timeline *t)
{
	for (const struct series *series = NULL; (series = timeline_next(t, series));) {
		double usual = usual_rate(series);

		/* A burst of waiting is a stall. */
		find_runs(series, usual * BURST_ABOVE, INFINITY,
			  series->kind == SERIES_WAIT ? &t->stalls : &t->bursts);
		if (series->kind != SERIES_WAIT)
			find_runs(series, -INFINITY, usual * STALL_BELOW, &t->stalls);
		keep_largest(&t->bursts, by_amount);
		keep_largest(&t->stalls, by_length);
	}
}
