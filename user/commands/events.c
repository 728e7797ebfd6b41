// SPDX-License-Identifier: GPL-2.0-only
#include "commands/commands.h"

int command_events(const struct options *options)
{
	return EXIT_UNKNOWN;
}
