/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One table of commands and one of options. They drive the parser and the help, and through the
 * help the manual pages and the shell's completion.
 */
#ifndef PLANESTAT_COMMANDS_CATALOG_H
#define PLANESTAT_COMMANDS_CATALOG_H

#include "commands/commands.h"

enum {
	OPT_JSON,
	OPT_MAP,
	OPT_ROOT,
	OPT_DISABLE,
	OPT_GROUP,
	OPT_CLEANUP,
	OPT_SINCE,
	OPT_INTERVAL,
	OPT_IP_INTERVAL,
	OPT_DURATION,
	OPT_OUTPUT,
	OPT_JOB,
	OPT_PID,
	OPT_DEVICE,
	OPT_ENV,
	OPT_PROBE,
	OPT_VERBOSE,
	OPT_SNAPSHOT,
	OPT_REDACT,
	OPT_FORMAT,
	OPT_BENCH,
	OPT_LISTEN,
	OPT_STYLE,
	OPT_HELP,
	OPT_VERSION,
	OPTIONS
};

#define TAKES(option) (1ULL << OPT_##option)

/* How an option is stored, and where in struct options. */
enum storage { SPECIALLY, AS_FLAG, AS_TEXT, AS_ID };

struct option_row {
	const char *name, *argument, *help;
	enum storage storage;
	size_t offset;
};

struct command {
	const char *name;
	int (*run)(const struct options *options);
	__u64 takes;
	const char *help, *example; /* the latter is what follows its name */
	const char *words; /* what may follow it, or NULL */
	const struct own_options *own; /* or NULL */
};

extern const struct option_row option_table[OPTIONS];

/* The first is the default, and the last has no name. */
extern const struct command commands[];

/* With no @command, of them all. */
void print_help(const struct command *command);

#endif
