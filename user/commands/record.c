// SPDX-License-Identifier: GPL-2.0-only
#include "commands/commands.h"

int command_record(const struct options *options)
{
	return EXIT_UNKNOWN;
}
