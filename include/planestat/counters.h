/* SPDX-License-Identifier: GPL-2.0-only */
/* A port's hardware counters, in one vocabulary for every driver, and how they become totals. */
#ifndef PLANESTAT_COUNTERS_H
#define PLANESTAT_COUNTERS_H

#include <planestat/traffic.h>

#define PS_PRIORITIES 8

/*
 * A pair is indexed by adding 0 for tx and 1 for rx. For pause, tx is what this
 * port asked of its peer, and rx is how it was paused itself.
 */
enum ps_counter {
	/* The standard ones: the first two are one query, and the rest another. */
	PS_RDMA_BYTES,
	PS_XMIT_WAIT = PS_RDMA_BYTES + 2, /* in ticks, whose length varies by chip */
	PS_LINK_DOWNED,
	PS_SYMBOL_ERRORS,
	PS_RCV_ERRORS,
	PS_XMIT_DISCARDS,
	PS_STANDARD_COUNTERS,

	PS_PAUSE_FRAMES = PS_STANDARD_COUNTERS, /* at the link level */
	PS_MODULE_COUNTERS = PS_PAUSE_FRAMES + 2, /* the module samples all before this */

	PS_PAUSE_US = PS_MODULE_COUNTERS,
	PS_CNP_SENT = PS_PAUSE_US + 2,
	PS_CNP_HANDLED,
	PS_ECN_MARKED,
	PS_OUT_OF_SEQUENCE,
	PS_SEQUENCE_ERRORS,
	PS_TIMEOUTS,
	PS_RNR_NAKS,
	PS_CARRIER_DOWN,
	PS_LINK_COUNTERS, /* debugfs shows all before this */

	PS_IP_BYTES = PS_LINK_COUNTERS,

	/* A pair for each priority: see PS_PRIORITY(). */
	PS_PFC_FRAMES = PS_IP_BYTES + 2,
	PS_PFC_US = PS_PFC_FRAMES + 2 * PS_PRIORITIES,
	PS_PRIORITY_BYTES = PS_PFC_US + 2 * PS_PRIORITIES,
	PS_COUNTERS = PS_PRIORITY_BYTES + 2 * PS_PRIORITIES
};

#define PS_PRIORITY(pair, priority) ((pair) + 2 * (priority))

/* The name of a congestion or error counter, in JSON and debugfs; NULL for any other. */
static inline const char *ps_counter_name(unsigned int counter)
{
	static const char *const names[PS_LINK_COUNTERS] = {
		[PS_XMIT_WAIT] = "xmit_wait_ticks",
		[PS_LINK_DOWNED] = "link_downs",
		[PS_SYMBOL_ERRORS] = "symbol_errors",
		[PS_RCV_ERRORS] = "receive_errors",
		[PS_XMIT_DISCARDS] = "transmit_discards",
		[PS_CNP_SENT] = "cnp_sent_packets",
		[PS_CNP_HANDLED] = "cnp_handled_packets",
		[PS_ECN_MARKED] = "ecn_marked_packets",
		[PS_OUT_OF_SEQUENCE] = "out_of_sequence_packets",
		[PS_SEQUENCE_ERRORS] = "sequence_errors",
		[PS_TIMEOUTS] = "timeouts",
		[PS_RNR_NAKS] = "rnr_naks",
		[PS_CARRIER_DOWN] = "carrier_downs",
	};

	return counter < PS_LINK_COUNTERS ? names[counter] : NULL;
}

/* The standard data counters count words of this many bytes, at any link width. */
#define PS_DATA_WORD 4

/* The highest value of a counter, or 0. Data has one only where it is @narrow, at 32 bits. */
static inline __u64 ps_counter_limit(unsigned int counter, bool narrow)
{
	if (counter < PS_XMIT_WAIT)
		return narrow ? 0xffffffffULL * PS_DATA_WORD : 0;
	if (counter == PS_XMIT_WAIT ||
	    (counter >= PS_OUT_OF_SEQUENCE && counter <= PS_CARRIER_DOWN))
		return 0xffffffff;
	if (counter >= PS_STANDARD_COUNTERS)
		return 0;
	return counter == PS_LINK_DOWNED ? 0xff : 0xffff;
}

/* A total that starts from its counter's value, and never falls. All zeroes is unread. */
struct ps_meter {
	__u64 total, raw;
};

/**
 * ps_meter_feed() - advance a total by a new reading of its counter
 * @meter: the total
 * @raw: the reading
 * @limit: the counter's highest value, or 0 if it cannot be reached
 * @unit: what one step of the counter adds to @raw
 *
 * A fall from the top quarter of the range to the bottom one is a wrap. Any
 * other is a reset, after which the counter holds only what is new.
 */
static inline void ps_meter_feed(struct ps_meter *meter, __u64 raw, __u64 limit, __u32 unit)
{
	if (raw >= meter->raw)
		meter->total += raw - meter->raw;
	else if (meter->raw <= limit && meter->raw > limit - limit / 4 && raw < limit / 4)
		meter->total += limit - meter->raw + unit + raw;
	else
		meter->total += raw;
	meter->raw = raw;
}

/* The same, for any of the counters above. */
static inline void ps_meter_count(struct ps_meter *meter, unsigned int counter, __u64 raw,
				  bool narrow)
{
	ps_meter_feed(meter, raw, ps_counter_limit(counter, narrow),
		      counter < PS_XMIT_WAIT ? PS_DATA_WORD : 1);
}

/* The standard counters stick at their highest value, and then tell nothing more. */
static inline bool ps_is_saturated(unsigned int counter, __u64 raw, bool narrow)
{
	return counter < PS_STANDARD_COUNTERS && raw && raw == ps_counter_limit(counter, narrow);
}

/* A value that has not been read for this long is stale. */
#define PS_STALE_MS 6000

/* Each failed read of a restricted function logs a firmware error, so they become rare. */
#define PS_LONGEST_BACKOFF_MS (5 * 60 * 1000)

struct ps_backoff {
	__u64 until_ms, pause_ms;
};

static inline void ps_back_off(struct ps_backoff *backoff, __u64 ms, __u64 period_ms)
{
	backoff->pause_ms = 2 * (backoff->pause_ms ?: period_ms);
	if (backoff->pause_ms > PS_LONGEST_BACKOFF_MS)
		backoff->pause_ms = PS_LONGEST_BACKOFF_MS;
	backoff->until_ms = ms + backoff->pause_ms;
}

#endif
