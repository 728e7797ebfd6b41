// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include "agent/client.h"
#include "commands/feed.h"
#include "sources/files.h"

static bool is_same_file(const char *a, const char *b)
{
	char real_a[PATH_MAX], real_b[PATH_MAX];

	return realpath(a, real_a) && realpath(b, real_b) && !strcmp(real_a, real_b);
}

struct model *feed_next(struct feed *feed, unsigned int want, struct error *error)
{
	struct collector_options alone = feed->options->collector;
	struct model *model;
	int err;

	model_free(feed->fetched);
	feed->fetched = NULL;
	err = files_are_live() ? client_fetch(want, &feed->fetched, error) : -ESRCH;
	if (!err && (!alone.map_path || is_same_file(alone.map_path, feed->fetched->s.map_path))) {
		/* Two samplers would double the firmware's load. */
		collector_free(feed->collector);
		feed->collector = NULL;
		return feed->fetched;
	}
	if (err && err != -ESRCH)
		return NULL;

	alone.beside_agent = !err;
	feed->collector = feed->collector ?: collector_new(&alone, error);
	if (!feed->collector)
		return NULL;
	model = collector_update(feed->collector, want);
	if (files_are_live() && geteuid())
		model_restrict(model, geteuid());
	return model;
}

void feed_close(struct feed *feed)
{
	model_free(feed->fetched);
	collector_free(feed->collector);
}
