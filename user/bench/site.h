/* SPDX-License-Identifier: GPL-2.0-only */
/* This node, as a benchmark sees it. Once surveyed it is only read, so any thread may use it. */
#ifndef PLANESTAT_BENCH_SITE_H
#define PLANESTAT_BENCH_SITE_H

#include "bench/leg.h"
#include "bench/settings.h"
#include "model/facts.h"

struct site_port {
	struct offer offer;
	unsigned int plane;
	int row; /* or -1, if the map names a port that is not there */
	__u32 ifindex; /* of its netdev or its bond, or 0 */
	const struct address *addresses[2]; /* its best of IPv4 and of IPv6, or NULL */
};

/* All zeroes is empty. */
struct site {
	const struct bench_settings *settings;
	struct facts facts; /* with no routing, and of the inventory only the PCI tree */
	struct habitat *habitat; /* only its RDMA ports and their keys */
	struct bench_node node;
	char machine[MACHINE_ID];
	VEC(struct site_port) ports;
	__u64 surveyed_ms;
};

/* The caller frees it even on failure. */
int site_survey(struct site *site, const struct bench_settings *settings, struct error *error);
void site_free(struct site *site);

/* Fails if something else is using the rails, unless the operator insists. */
int site_check_idle(const struct site *site, struct error *error);

/* Whether a row of the model is @port, or a member of its bond. */
bool site_port_has_row(const struct site *site, const struct site_port *port, unsigned int row);

/* site_legs.c: gives a leg that has its spec a port, a transport and an address; or else its trouble. */
void site_place(const struct site *site, struct leg *leg);

/* Says what this end knows of a trouble that it, or the other, has had. It may be nothing. */
struct trouble site_explain(const struct site *site, const struct leg *leg, enum trouble_kind kind);

#endif
