// SPDX-License-Identifier: GPL-2.0-only
#include "commands/feed.h"
#include "views/audit.h"

int command_audit(const struct options *options)
{
	CLEANUP(feed_close) struct feed feed = { options };
	CLEANUP(audit_free) struct audit audit = { 0 };
	struct output out = { .json = options->json };
	struct error error;
	const struct facts *facts = feed_facts(&feed, &error);

	if (!facts)
		return log_failure(&error);
	audit_run(&audit, facts);
	return output_finish(&out, view_audit(&out, &audit, options->verbose));
}
