/* SPDX-License-Identifier: GPL-2.0-only */
/* The socket hooks, and the owners that they have recorded. */
#ifndef PLANESTAT_SOURCES_OWNERS_H
#define PLANESTAT_SOURCES_OWNERS_H

#include "model/model.h"
#include "model/roster.h"

struct owners;

/* Attaches and pins the hooks, and adds to @roster, which it keeps, what is older than they are. */
struct owners *owners_start(struct roster *roster, struct error *error);

/* Leaves the hooks running. @owners may be NULL. */
void owners_close(struct owners *owners);

/* Detaches the hooks that a crashed agent, or a failed start, left. */
void owners_remove(void);

/* Readable when a process has opened a verbs device. */
int owners_fd(const struct owners *owners);

/* Notes the devices that have been opened or closed. A scan of /proc is given @wait_ms; returns whether one ended. */
bool owners_poll(struct owners *owners, __u64 wait_ms, __u64 ms);

/* Adds to @model what cannot be seen. */
void owners_report(const struct owners *owners, struct model *model, __u64 ms);

/*
 * Finds the socket behind a flow that began at about @began_ms. Returns whether there is one; its
 * @process is then NULL only if it is the kernel's.
 */
bool owners_find(struct owners *owners, const struct ps_flow *flow, __u64 began_ms,
		 struct ps_socket *socket, struct process **process);

#endif
