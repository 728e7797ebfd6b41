// SPDX-License-Identifier: GPL-2.0-only
#include "commands/feed.h"
#include "lib/outfile.h"
#include "sources/snapshot.h"

/* Enough for a report, and little for diff to read. */
#define EVENTS_SAVED 100
#define EVENTS_SPAN_MS (7 * 86400000LL)

int command_snapshot(const struct options *options)
{
	CLEANUP(feed_close) struct feed feed = { options };
	CLEANUP(outfile_close) struct outfile file = { 0 };
	struct error error;
	const struct snapshot *snapshot =
		feed_snapshot(&feed, EVENTS_SPAN_MS, EVENTS_SAVED, &error);

	if (!snapshot || outfile_open(&file, options->output, &error) ||
	    snapshot_write(snapshot, &error) || outfile_commit(&file, &error))
		return log_failure(&error);
	return EXIT_FINE;
}
