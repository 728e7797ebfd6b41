// SPDX-License-Identifier: GPL-2.0-only
/* A port's hardware counters in a snapshot: totals, rates, and the names of the doubtful. */
#include <math.h>
#include "sources/snapshot_fields.h"

/* A petabyte a second. The rules turn rates into integers. */
#define HIGHEST_RATE 1e15

#define PAIR(name, unit, first, n)                 \
	{ name "_tx_" unit, first + PS_TX, n },    \
	{                                          \
		name "_rx_" unit, first + PS_RX, n \
	}

static const struct counter {
	const char *key;
	enum ps_counter first;
	int priorities; /* or 0 for a lone number */
} counters[] = {
	PAIR("rdma", "bytes", PS_RDMA_BYTES, 0),
	PAIR("ip", "bytes", PS_IP_BYTES, 0),
	PAIR("pause", "frames", PS_PAUSE_FRAMES, 0),
	PAIR("pause", "us", PS_PAUSE_US, 0),
	PAIR("pfc", "frames", PS_PFC_FRAMES, PS_PRIORITIES),
	PAIR("pfc", "us", PS_PFC_US, PS_PRIORITIES),
	PAIR("priority", "bytes", PS_PRIORITY_BYTES, PS_PRIORITIES),
	{ "xmit_wait_ticks", PS_XMIT_WAIT },
	{ "link_downs", PS_LINK_DOWNED },
	{ "symbol_errors", PS_SYMBOL_ERRORS },
	{ "receive_errors", PS_RCV_ERRORS },
	{ "transmit_discards", PS_XMIT_DISCARDS },
	{ "cnp_sent_packets", PS_CNP_SENT },
	{ "cnp_handled_packets", PS_CNP_HANDLED },
	{ "ecn_marked_packets", PS_ECN_MARKED },
	{ "out_of_sequence_packets", PS_OUT_OF_SEQUENCE },
	{ "sequence_errors", PS_SEQUENCE_ERRORS },
	{ "timeouts", PS_TIMEOUTS },
	{ "rnr_naks", PS_RNR_NAKS },
	{ "carrier_downs", PS_CARRIER_DOWN },
};

_Static_assert(ARRAY_SIZE(counters) + 6 * (PS_PRIORITIES - 1) == PS_COUNTERS,
	       "each counter needs a row");

#define for_each_counter(c) \
	for (const struct counter *c = counters; c < counters + ARRAY_SIZE(counters); c++)

static struct json_object *write_rate(const struct field *field, const void *value,
				      struct walk *walk)
{
	float rate = *(const float *)value;
	struct word text = { "" };

	if (isnan(rate))
		return NULL;
	/* Nine digits give the same float back. */
	append(text.s, "%.9g", fminf(rate, HIGHEST_RATE / 2));
	return must(json_object_new_double_s(rate, text.s));
}

static int read_rate(const struct field *field, void *value, struct json_object *json,
		     struct walk *walk)
{
	double rate = json ? json_object_get_double(json) : NAN;

	if (json && !((json_object_is_type(json, json_type_double) ||
		       json_object_is_type(json, json_type_int)) &&
		      rate >= 0 && rate <= HIGHEST_RATE))
		return refuse(walk, "expected a rate from 0 to %g", HIGHEST_RATE);
	*(float *)value = rate;
	return 0;
}

static const struct codec rate_codec = { write_rate, read_rate };

/* Each row describes one element of its array. */
#define RECORD struct hardware
static const struct field measures[] = {
	COUNT("totals", totals[0]),
	FIELD("per_second", rates[0], rate_codec),
};

static const struct doubt {
	const char *key;
	enum counter_state state;
} doubts[] = { { "stale", COUNTER_STALE }, { "saturated", COUNTER_SATURATED } };

static size_t offset_of(const struct field *measure, const struct counter *c, int priority)
{
	return measure->offset + PS_PRIORITY(c->first, priority) * measure->size;
}

static struct json_object *write_counter(const struct field *measure, const struct counter *c,
					 const char *hardware, struct walk *walk)
{
	struct json_object *values[PS_PRIORITIES] = { 0 }, *list;
	bool known = false;

	for (int i = 0; i < MAX(c->priorities, 1); i++) {
		values[i] =
			measure->codec->write(measure, hardware + offset_of(measure, c, i), walk);
		known |= !!values[i];
	}
	if (!known || !c->priorities)
		return values[0];
	list = must(json_object_new_array());
	for (int i = 0; i < c->priorities; i++)
		json_object_array_add(list, values[i]);
	return list;
}

/* Most drivers have few of these counters, so the unknown are left out. */
static struct json_object *write_measure(const struct field *measure, const void *hardware,
					 struct walk *walk)
{
	struct json_object *object = must(json_object_new_object());

	for_each_counter(c) {
		struct json_object *value = write_counter(measure, c, hardware, walk);

		if (value)
			json_object_object_add(object, c->key, value);
	}
	return object;
}

static struct json_object *write_doubt(const struct doubt *doubt, const struct hardware *hardware)
{
	struct json_object *list = must(json_object_new_array());

	for_each_counter(c) {
		bool in_doubt = false;

		for (int i = 0; i < MAX(c->priorities, 1); i++)
			in_doubt |= hardware->states[PS_PRIORITY(c->first, i)] == doubt->state;
		if (in_doubt)
			json_object_array_add(list, must(json_object_new_string(c->key)));
	}
	return list;
}

static struct json_object *write_counters(const struct field *field, const void *hardware,
					  struct walk *walk)
{
	struct json_object *object = must(json_object_new_object());

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		json_object_object_add(object, measures[i].key,
				       write_measure(&measures[i], hardware, walk));
	for (size_t i = 0; i < ARRAY_SIZE(doubts); i++)
		json_object_object_add(object, doubts[i].key, write_doubt(&doubts[i], hardware));
	return object;
}

static int read_counter(const struct field *measure, const struct counter *c, char *hardware,
			struct json_object *json, struct walk *walk)
{
	if (c->priorities && field_expect(json, json_type_array, walk))
		return -EINVAL;
	for (int i = 0; i < MAX(c->priorities, 1); i++)
		if (measure->codec->read(
			    measure, hardware + offset_of(measure, c, i),
			    json && c->priorities ? json_object_array_get_idx(json, i) : json,
			    walk))
			return -EINVAL;
	return 0;
}

static int read_measure(const struct field *measure, void *hardware, struct json_object *json,
			struct walk *walk)
{
	if (field_expect(json, json_type_object, walk))
		return -EINVAL;
	for_each_counter(c)
		if (read_counter(measure, c, hardware, json_object_object_get(json, c->key), walk))
			return field_failed(walk, c->key);
	return 0;
}

static int read_doubt(const struct doubt *doubt, struct hardware *hardware,
		      struct json_object *json, struct walk *walk)
{
	if (field_expect(json, json_type_array, walk))
		return -EINVAL;
	for (size_t at = 0; json && at < json_object_array_length(json); at++) {
		const char *key = json_object_get_string(json_object_array_get_idx(json, at));

		for_each_counter(c)
			for (int i = 0; key && i < MAX(c->priorities, 1); i++)
				if (!strcmp(key, c->key) &&
				    hardware->states[PS_PRIORITY(c->first, i)])
					hardware->states[PS_PRIORITY(c->first, i)] = doubt->state;
	}
	return 0;
}

static int read_counters(const struct field *field, void *value, struct json_object *json,
			 struct walk *walk)
{
	struct hardware *hardware = value;

	if (field_expect(json, json_type_object, walk))
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		if (read_measure(&measures[i], hardware,
				 json_object_object_get(json, measures[i].key), walk))
			return field_failed(walk, measures[i].key);
	for (int i = 0; i < PS_COUNTERS; i++)
		hardware->states[i] = hardware->totals[i] == PS_UNKNOWN ? COUNTER_UNKNOWN :
									  COUNTER_FRESH;
	for (size_t i = 0; i < ARRAY_SIZE(doubts); i++)
		if (read_doubt(&doubts[i], hardware, json_object_object_get(json, doubts[i].key),
			       walk))
			return field_failed(walk, doubts[i].key);
	return 0;
}

const struct codec counters_codec = { write_counters, read_counters };
