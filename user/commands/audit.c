// SPDX-License-Identifier: GPL-2.0-only
#include "commands/commands.h"
#include "sources/facts.h"
#include "views/audit.h"

int command_audit(const struct options *options)
{
	CLEANUP(facts_free) struct facts facts = { 0 };
	CLEANUP(audit_free) struct audit audit = { 0 };
	struct output out = { .json = options->json };
	struct error error;

	if (facts_collect(&facts, NULL, &options->collector, options->probe, &error))
		return log_failure(&error);
	audit_run(&audit, &facts);
	return output_finish(&out, view_audit(&out, &audit, options->verbose));
}
