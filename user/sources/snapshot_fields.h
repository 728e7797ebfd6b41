/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tables of a snapshot's fields. Stored files hold these keys and names: add rows freely, but
 * never rename one, change its meaning or unit, or shorten its member.
 */
#ifndef PLANESTAT_SOURCES_SNAPSHOT_FIELDS_H
#define PLANESTAT_SOURCES_SNAPSHOT_FIELDS_H

#include "model/snapshot.h"
#include "sources/fields.h"

extern const struct field snapshot_fields[], node_fields[], routing_fields[], inventory_fields[];

/* The totals, rates and states of a struct hardware. */
extern const struct codec counters_codec;

#define PRIORITIES(key, member)                                            \
	FIELD(key, member, bits_codec, .nullable = true, .unknown = ~0ULL, \
	      .most = PS_PRIORITIES - 1)

#endif
