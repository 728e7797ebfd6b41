// SPDX-License-Identifier: GPL-2.0-only
/* The layout is the one that help2man and the shell's completion read. */
#include "commands/catalog.h"
#include "lib/text.h"

static void print_option(int width, char letter, const char *name, const char *argument,
			 const char *help)
{
	struct word usage = { "" };

	if (letter)
		append(usage.s, "-%c, ", letter);
	append(usage.s, "--%s %s", name, argument ?: "");
	printf("  %-*s  %s\n", width, usage.s, help);
}

static void print_options(__u64 takes)
{
	puts("\nOptions:");
	for (size_t i = 0; i < OPTIONS; i++)
		if (takes & 1ULL << i)
			print_option(19, 0, option_table[i].name, option_table[i].argument,
				     option_table[i].help);
}

static void print_own_help(const struct own_options *own)
{
	puts(own->usage);
	for (const struct own_option *row = own->rows; row < own->rows + own->n; row++) {
		if (row->heading)
			printf("\n%s:\n", row->heading);
		print_option(26, row->letter, row->name, row->argument, row->help);
	}
	puts(own->ending);
}

static void print_overview(void)
{
	puts("Usage: planestat [COMMAND] [OPTION...]\n"
	     "Counts traffic per network plane, and names what is misrouted.\n\nCommands:");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-21s%s\n", command->name, command->help);
	print_options(~0ULL);
	puts("\nExit codes: 0 fine, 1 warning, 2 fault, 3 could not tell or bad usage.");
}

void print_help(const struct command *command)
{
	if (!command) {
		print_overview();
		return;
	}
	if (command->own) {
		print_own_help(command->own);
	} else {
		printf("Usage: planestat %s [OPTION...]%s%s\n%s\n", command->name,
		       command->words ? " " : "", command->words ?: "", command->help);
		print_options(command->takes);
	}
	printf("\nExamples:\n  planestat %s %s\n", command->name, command->example);
}
