/* SPDX-License-Identifier: GPL-2.0-only */
/* Serves /metrics, from the agent's last update. */
#ifndef PLANESTAT_AGENT_EXPORTER_H
#define PLANESTAT_AGENT_EXPORTER_H

#include <event2/event.h>
#include "sources/collector.h"

struct exporter;

/* @address is ADDR:PORT, with an IPv6 address in brackets. */
struct exporter *exporter_start(struct event_base *base, const char *address,
				struct collector *const *collector, struct error *error);

/* @exporter may be NULL. */
void exporter_stop(struct exporter *exporter);

#endif
