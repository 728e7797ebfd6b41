/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks the running agent for its model. */
#ifndef PLANESTAT_AGENT_CLIENT_H
#define PLANESTAT_AGENT_CLIENT_H

#include "model/model.h"

/* Asks it nothing, so that the answer comes even when it is stuck. */
bool agent_is_running(void);

/* Returns 0, -ESRCH if no agent is running, or another negative errno. The caller frees *@model. */
int client_fetch(unsigned int want, struct model **model, struct error *error);

#endif
