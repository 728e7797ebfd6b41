/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PLANESTAT_COMMANDS_BENCH_H
#define PLANESTAT_COMMANDS_BENCH_H

#include "bench/settings.h"
#include "commands/commands.h"

/* The settings point into the command line. */
int bench_read_options(const struct options *options, struct bench_settings *settings,
		       struct error *error);

#endif
