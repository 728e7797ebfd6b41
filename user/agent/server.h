/* SPDX-License-Identifier: GPL-2.0-only */
/* The agent's socket. Any user may ask; what each is shown depends on who it is. */
#ifndef PLANESTAT_AGENT_SERVER_H
#define PLANESTAT_AGENT_SERVER_H

#include <event2/event.h>
#include "sources/collector.h"

#define NO_GROUP ((gid_t)-1)

struct server;

/* Root, the agent's own user and members of @group see everything. */
struct server *server_start(struct event_base *base, struct collector *collector, gid_t group,
			    struct error *error);
void server_stop(struct server *server);

#endif
