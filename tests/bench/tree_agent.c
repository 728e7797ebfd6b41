// SPDX-License-Identifier: GPL-2.0-only
/* tree_agent ROOT ADDR:PORT: the agent's samplers, update and /metrics, on a tree of files. */
#include <err.h>
#include "agent/exporter.h"
#include "sources/files.h"

static void on_tick(evutil_socket_t fd, short what, void *collector)
{
	collector_update(collector, 0);
}

int main(int argc, char **argv)
{
	struct event_base *base = event_base_new();
	struct collector *collector;
	struct error error;

	if (argc != 3)
		errx(2, "usage: tree_agent ROOT ADDR:PORT");
	files_set_root(argv[1]);
	collector = collector_new(&(struct collector_options){ 0 }, &error);
	if (!collector || !exporter_start(base, argv[2], &collector, &error))
		errx(2, "%s", error.text);
	collector_update(collector, 0);
	event_add(event_new(base, -1, EV_PERSIST, on_tick, collector), &(struct timeval){ 1 });
	return event_base_dispatch(base);
}
