/* SPDX-License-Identifier: GPL-2.0-only */
/* The agent: keeps a collector up to date and answers for it, until it is told to stop. */
#ifndef PLANESTAT_AGENT_AGENT_H
#define PLANESTAT_AGENT_AGENT_H

#include "agent/server.h"

/* @listen is where to serve /metrics, or NULL. */
int agent_run(const struct collector_options *options, gid_t group, const char *listen,
	      struct error *error);

/* Removes what a crashed agent left. */
int agent_cleanup(struct error *error);

#endif
