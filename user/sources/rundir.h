/* SPDX-License-Identifier: GPL-2.0-only */
/* The directory of the agent's socket and of the locks. A sandboxed agent can write to no other in /run. */
#ifndef PLANESTAT_SOURCES_RUNDIR_H
#define PLANESTAT_SOURCES_RUNDIR_H

#define RUN_DIRECTORY "/run/planestat"

/* Opens a file there to lock, and makes both if need be. Returns -1 and sets errno if it cannot. */
int rundir_open_lock(const char *path);

#endif
