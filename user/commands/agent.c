// SPDX-License-Identifier: GPL-2.0-only
#include "agent/agent.h"
#include "commands/commands.h"

int command_agent(const struct options *options)
{
	struct collector_options collector = options->collector;
	struct error error;

	collector.agent = true;
	if (options->cleanup ? agent_cleanup(&error) :
			       agent_run(&collector, options->group, options->listen, &error))
		return log_failure(&error);
	return EXIT_FINE;
}
