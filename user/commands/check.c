// SPDX-License-Identifier: GPL-2.0-only
/* One line and an exit code, for whatever decides whether a node stays in service. */
#include "agent/client.h"
#include "commands/commands.h"
#include "views/check.h"

int command_check(const struct options *options)
{
	CLEANUP(model_freep) struct model *model = NULL;
	struct output out = { .json = options->json };
	const struct check_style *style;
	struct error error;
	int err;

	style = check_style(options->style ?: "nagios", &error);
	if (!style)
		return log_failure(&error);

	/* With no agent there is nothing to say, and nothing is to be gained by asking the drivers. */
	err = client_fetch(WANT_LAST, &model, &error);
	if (err == -ESRCH)
		error_describe(&error, "no agent is running");
	return output_finish(&out, view_check(&out, style, err ? NULL : model, error.text));
}
