// SPDX-License-Identifier: GPL-2.0-only
#include "commands/commands.h"

int command_audit(const struct options *options)
{
	log_line("not built yet");
	return EXIT_UNKNOWN;
}
