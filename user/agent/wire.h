/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What passes over the agent's socket: one request, then the model, as the
 * structs that it is made of. Both ends are the same program, and check that.
 */
#ifndef PLANESTAT_AGENT_WIRE_H
#define PLANESTAT_AGENT_WIRE_H

#include "model/model.h"
#include "sources/rundir.h"

#define AGENT_SOCKET RUN_DIRECTORY "/agent.sock"

/* The request, and the start of the reply. */
struct wire_hello {
	char version[24];
	__u32 layout;
	__u32 want; /* WANT_* */
};

struct wire_hello wire_hello(unsigned int want);
bool wire_compatible(const struct wire_hello *hello);

/* Writes a model, or reads one, by moving exactly @size bytes at each call. */
typedef int wire_mover(void *bytes, size_t size, void *context);

int wire_send(struct model *model, wire_mover *send, void *context);
int wire_receive(struct model *model, wire_mover *receive, void *context);

#endif
