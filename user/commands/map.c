// SPDX-License-Identifier: GPL-2.0-only
#include "agent/client.h"
#include "commands/commands.h"
#include "sources/module.h"
#include "views/views.h"

static int check_or_load(const struct options *options, struct module *module)
{
	struct output out = { .json = options->json };
	struct error error;
	CLEANUP(model_freep) struct model *model = collect_ports(&options->collector, NULL, &error);

	if (!model || (module && module_set_tables(module, &model->s.tables, &error)))
		return log_failure(&error);
	output_line(&out, "%s %u planes on %u ports.",
		    module ? "The module now has" : "The map is valid:",
		    model->s.tables.nr_planes - 1, model->s.tables.nr_ports);
	return output_finish(&out, view_map(&out, model));
}

int command_map_check(const struct options *options)
{
	return check_or_load(options, NULL);
}

int command_map_load(const struct options *options)
{
	CLEANUP(module_close) struct module *module = NULL;
	CLEANUP(model_freep) struct model *agent = NULL;
	struct error error;

	if (!client_fetch(0, &agent, NULL) && agent->s.layers[LAYER_MODULE].on) {
		log_line("the agent keeps the module's tables; to reload its map: kill -HUP %u",
			 agent->s.agent_pid);
		return EXIT_UNKNOWN;
	}
	module = module_open(&error);
	return module ? check_or_load(options, module) : log_failure(&error);
}
