// SPDX-License-Identifier: GPL-2.0-only
/* The metrics once, for node_exporter's textfile collector or for a look. */
#include "commands/feed.h"
#include "lib/outfile.h"
#include "views/metrics.h"

int command_metrics(const struct options *options)
{
	CLEANUP(feed_close) struct feed feed = { options };
	CLEANUP(outfile_close) struct outfile file = { 0 };
	struct error error;
	const struct model *model = feed_next(&feed, WANT_LAST, &error);

	if (!model || outfile_open(&file, options->output, &error))
		return log_failure(&error);
	view_metrics(stdout, model);
	return outfile_commit(&file, &error) ? log_failure(&error) : EXIT_FINE;
}
