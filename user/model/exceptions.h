/* SPDX-License-Identifier: GPL-2.0-only */
/* What the map excuses. docs/exceptions.md describes both kinds. */
#ifndef PLANESTAT_MODEL_EXCEPTIONS_H
#define PLANESTAT_MODEL_EXCEPTIONS_H

#include <planestat/tables.h>
#include "lib/base.h"

/* The tables hold the peers and services that a plane allows; only user space knows a command. */
struct allowed_command {
	char pattern[64];
	__u16 planes;
};

/* Each part that is not empty or 0 must match. */
struct waiver {
	char code[32];
	char node[64], port[80], command[64]; /* globs */
	__u32 job;
	char reason[160];
	char expires[12]; /* the last day on which it holds, as 2027-01-31 */
	__s64 until; /* that day's end in UTC, in seconds since the epoch */
};

struct exceptions {
	VEC(struct ps_allowance) allowances;
	VEC(struct allowed_command) commands;
	VEC(struct waiver) waivers;
};

#endif
