// SPDX-License-Identifier: GPL-2.0-only
/* The node's rates: live on a terminal, and otherwise once. */
#include <math.h>
#include "commands/feed.h"
#include "views/top.h"
#include "views/top_screen.h"

#define DEFAULT_INTERVAL_MS 1000ULL
/* Each frame has the agent list every flow. */
#define SHORTEST_INTERVAL_MS 100
#define LONGEST_INTERVAL_MS (3600 * 1000ULL)

#define WARM_UP_MS 250
#define WARM_UP_TRIES 20

struct watch {
	struct feed feed;
	struct model *model; /* or NULL, with an error */
	struct error error;
	struct rates *rates; /* of the last model that there was */
};

static bool watch_update(struct watch *w)
{
	w->model = feed_next(&w->feed, WANT_FLOWS, &w->error);
	if (w->model) {
		CLEANUP(rates_freep) struct rates *before = w->rates;

		w->rates = rates_new(before, w->model, now_ms());
	}
	return w->model;
}

static void watch_close(struct watch *w)
{
	rates_free(w->rates);
	feed_close(&w->feed);
}

static bool lacks_a_mean(const struct summary *s)
{
	for (unsigned int row = 0; row < s->tables.nr_ports; row++)
		if (s->ports[row].hardware.states[PS_RDMA_BYTES] == COUNTER_FRESH &&
		    isnan(s->ports[row].hardware.rates[PS_RDMA_BYTES]))
			return true;
	return false;
}

static int show_once(struct watch *w, __u64 interval_ms, bool json)
{
	CLEANUP(frame_free) struct frame frame = { 0 };
	struct output out = { .json = json };

	/* With no agent, the hardware has only just been sampled for the first time. */
	for (int i = 0; i < WARM_UP_TRIES && w->model && lacks_a_mean(&w->model->s); i++) {
		usleep(WARM_UP_MS * 1000);
		watch_update(w);
	}
	usleep(interval_ms * 1000);
	if (!watch_update(w))
		return log_failure(&w->error);
	if (json)
		view_rates(&out, w->model, w->rates);
	else
		top_compose(&frame, w->model, w->rates);
	vec_for_each(line, &frame.lines)
		output_line(&out, "%s", line->text);
	return output_finish(&out, EXIT_FINE);
}

static void draw(const struct watch *w)
{
	CLEANUP(frame_free) struct frame frame = screen_frame();

	if (w->model)
		top_compose(&frame, w->model, w->rates);
	else
		top_compose_failure(&frame, &w->error);
	screen_draw(&frame);
}

static void show_live(struct watch *w, __u64 interval_ms)
{
	/* The first frame has few rates, so a long interval does not keep it up. */
	__u64 due_ms = now_ms() + MIN(interval_ms, DEFAULT_INTERVAL_MS);
	enum screen_event event;

	do {
		draw(w);
		event = screen_wait(due_ms);
		if (event == SCREEN_DUE) {
			watch_update(w);
			due_ms = now_ms() + interval_ms;
		}
	} while (event != SCREEN_QUIT);
}

int command_top(const struct options *options)
{
	CLEANUP(watch_close) struct watch w = { .feed = { options } };
	__u64 us = DEFAULT_INTERVAL_MS * 1000;

	if (options->interval &&
	    (text_parse_duration(options->interval, &us) || us / 1000 < SHORTEST_INTERVAL_MS ||
	     us / 1000 > LONGEST_INTERVAL_MS)) {
		log_line("--interval takes a time from 100ms to 1h, not \"%s\"", options->interval);
		return EXIT_UNKNOWN;
	}
	if (!watch_update(&w))
		return log_failure(&w.error);
	if (options->json || !screen_open())
		return show_once(&w, us / 1000, options->json);
	show_live(&w, us / 1000);
	screen_close();
	return EXIT_FINE;
}
