// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "model/meters.h"

/* A rate is a mean over at least the first and about the second; less would flicker. */
#define SHORTEST_SPAN_MS 1800
#define LONGEST_SPAN_MS 6500
#define MARK_SPACING_MS 900

/* Both of a port's down counters see one flap, a moment apart. */
static void note_downs(struct meters *m, unsigned int counter, __u64 added, struct moment now)
{
	__u64 before = MAX(m->downs[0], m->downs[1]);

	m->downs[counter == PS_CARRIER_DOWN] += added;
	for (__u64 i = MIN(MAX(m->downs[0], m->downs[1]) - before, REMEMBERED_FLAPS); i; i--) {
		memmove(&m->flaps[1], &m->flaps[0], sizeof(m->flaps) - sizeof(*m->flaps));
		m->flaps[0] = now;
	}
}

static void feed(struct meter *meter, unsigned int counter, const struct reading *reading)
{
	__u64 raw = reading->raw[counter];

	/*
	 * Two sources of one counter may lag each other, which is no reset; and a driver's own
	 * statistics need not start where the standard counters do.
	 */
	if (meter->source && meter->source != reading->source &&
	    (raw < meter->value.raw || meter->source == SOURCE_DEVICE ||
	     reading->source == SOURCE_DEVICE))
		meter->value.raw = raw;

	ps_meter_count(&meter->value, counter, raw, reading->narrow);
	meter->saturated = reading->source >= SOURCE_SYSFS &&
			   ps_is_saturated(counter, raw, reading->narrow);
	meter->source = reading->source;
	meter->ms = reading->ms;

	if (meter->marks[0].ms && meter->ms - meter->marks[0].ms < MARK_SPACING_MS)
		return;
	memmove(&meter->marks[1], &meter->marks[0], sizeof(meter->marks) - sizeof(*meter->marks));
	meter->marks[0].total = meter->value.total;
	meter->marks[0].ms = meter->ms;
}

void meters_feed(struct meters *m, const struct reading *reading, struct moment now)
{
	for (unsigned int i = 0; i < PS_COUNTERS; i++) {
		struct meter *meter = &m->meters[i];
		__u64 before = meter->value.total;
		bool rose = meter->source && reading->raw[i] > meter->value.raw;

		if (reading->raw[i] == PS_UNKNOWN || reading->ms <= meter->ms)
			continue;
		/* A lesser source takes over only once the better one has missed its turn. */
		if (reading->source < meter->source && reading->ms - meter->ms < PS_STALE_MS / 2)
			continue;
		feed(meter, i, reading);
		/* A count from before the first reading is an old flap; one after a reset, a driver starting. */
		if (rose && (i == PS_LINK_DOWNED || i == PS_CARRIER_DOWN))
			note_downs(m, i, meter->value.total - before, now);
	}

	if (reading->source == SOURCE_ETHTOOL && reading->ms > m->settings_ms) {
		m->settings_ms = reading->ms;
		m->pfc = reading->pfc;
		m->global_pause = reading->global_pause;
		m->mbps = reading->mbps;
	}
}

static float rate_of(const struct meter *meter)
{
	float rate = NAN;

	for (int i = 0; i < METER_MARKS && meter->marks[i].ms; i++) {
		__u64 span = meter->ms - meter->marks[i].ms;

		if (span >= SHORTEST_SPAN_MS && span <= LONGEST_SPAN_MS)
			rate = (float)(meter->value.total - meter->marks[i].total) * 1000 /
			       (float)span;
	}
	return rate;
}

static enum counter_state state_of(const struct meters *m, unsigned int counter, __u64 ms)
{
	const struct meter *meter = &m->meters[counter];

	/* mlx5 lists a priority's pause, and the link's time paused, only while they are on. */
	if (!meter->source || (meter->source == SOURCE_ETHTOOL && meter->ms < m->settings_ms))
		return COUNTER_UNKNOWN;
	if (ms > meter->ms + PS_STALE_MS)
		return COUNTER_STALE;
	return meter->saturated ? COUNTER_SATURATED : COUNTER_FRESH;
}

void meters_read(const struct meters *m, struct hardware *hardware,
		 const struct thresholds *thresholds, __u64 ms)
{
	for (unsigned int i = 0; i < PS_COUNTERS; i++) {
		enum counter_state state = state_of(m, i, ms);

		hardware->states[i] = state;
		hardware->totals[i] = state == COUNTER_UNKNOWN ? PS_UNKNOWN :
								 m->meters[i].value.total;
		hardware->rates[i] = state == COUNTER_FRESH ? rate_of(&m->meters[i]) : NAN;
	}
	hardware->pfc = m->settings_ms ? m->pfc : NO_PFC;
	hardware->global_pause = m->global_pause;

	hardware->flaps = 0;
	while (hardware->flaps < REMEMBERED_FLAPS && m->flaps[hardware->flaps].ms &&
	       ms - m->flaps[hardware->flaps].ms <= thresholds->flap_seconds * 1000)
		hardware->flaps++;
	hardware->last_flap = hardware->flaps ? m->flaps[0].epoch : 0;
}
