// SPDX-License-Identifier: GPL-2.0-only
/* Runs trials on open paths, and turns their measures into results. */
#include "bench/channel.h"
#include "bench/session.h"

#define POLL_MS 250

static bool is_to_arm(const struct path *path)
{
	return path->open && !path->running && path->trial.size && !path->result.trouble.kind;
}

static bool is_running(const struct path *path)
{
	return path->running;
}

static bool is_broken(const struct path *path)
{
	return path->running && path->broken;
}

static void write_trial(const struct session *s, const struct path *path, int side,
			struct leg_message *item)
{
	item->trial = path->trial;
	if (side == NEAR)
		return;
	item->trial.leads = path->trial.follows;
	item->trial.follows = path->trial.leads;
}

static void read_armed(struct path *path, int side, const struct leg_message *item)
{
	path->measures[side] = (struct measure){ 0 };
	path->running = true;
	path_note_trouble(path, side, &item->trouble);
}

int session_begin(struct session *s, path_list *paths, bool count)
{
	return session_give(
		s, paths,
		&(struct order){
			{ MESSAGE_ARM, .count = count }, is_to_arm, write_trial, read_armed });
}

static void read_progress(struct path *path, int side, const struct leg_message *item)
{
	path->measures[side] = item->measure;
	path->broken |= item->trouble.kind;
}

static double gbps_of(const struct path *path)
{
	double gbps = NAN;

	for (const struct measure *m = path->measures; m < path->measures + SIDES; m++)
		if (m->ns && m->bytes)
			gbps = (isnan(gbps) ? 0 : gbps) + 8.0 * m->bytes / m->ns;
	return gbps;
}

int session_poll(struct session *s, path_list *paths, __u32 ms, bool enough)
{
	const struct order run = {
		{ MESSAGE_RUN, .ms = ms, .enough = enough }, is_running, NULL, read_progress
	};
	bool done = true;
	double gbps = 0;

	if (session_give(s, paths, &run))
		return s->err;
	vec_for_each(path, paths) {
		if (!path->running)
			continue;
		done &= path->measures[NEAR].done && path->measures[FAR].done;
		gbps += path->broken || isnan(gbps_of(path)) ? 0 : gbps_of(path);
	}
	progress_show("%s%s%s%s", s->doing, gbps ? ": " : "", gbps ? figure_text(gbps).s : "",
		      gbps ? " Gb/s" : "");
	return done;
}

static void take_stream(struct path *path)
{
	const struct measure *m = path->measures;
	struct bench_result *r = &path->result;

	r->messages = m[NEAR].messages + m[FAR].messages;
	r->bytes = m[NEAR].bytes + m[FAR].bytes;
	r->seconds = MAX(m[NEAR].ns, m[FAR].ns) / 1e9;
	r->gbps = gbps_of(path);
	r->mpps = r->op == OP_TCP ? NAN : r->gbps * 1000 / 8 / path->trial.size;
}

/* As perftest has it: a read's whole round trip, and half of a write's or a send's. */
static void take_ping_pong(struct path *path)
{
	const struct measure *m = &path->measures[path->trial.leads ? NEAR : FAR];
	struct bench_result *r = &path->result;
	double ns_per_us = r->op == OP_READ || path->trial.paced ? 1000 : 2000;

	r->latency_size = path->trial.size;
	r->round_trips = m->messages;
	if (!m->messages)
		return;
	r->min_us = m->min_ns / ns_per_us;
	r->p50_us = m->p50_ns / ns_per_us;
	r->mean_us = m->mean_ns / ns_per_us;
	r->p99_us = m->p99_ns / ns_per_us;
	r->p999_us = m->p999_ns / ns_per_us;
	r->max_us = m->max_ns / ns_per_us;
}

static void read_finished(struct path *path, int side, const struct leg_message *item)
{
	struct bench_result *r = &path->result;

	path->measures[side] = item->measure;
	path_note_trouble(path, side, &item->trouble);
	if (item->end.tx_bytes != PS_UNKNOWN || item->end.other_bytes != PS_UNKNOWN)
		end_take_counters(path_end(path, side), &item->end);
	if (item->link_downs != PS_UNKNOWN)
		r->link_downs = MAX(or_else(r->link_downs, 0), item->link_downs);
	if (side == NEAR)
		return;
	path->running = false;
	path->broken = false;
	r->verified = !r->trouble.kind && (path->measures[NEAR].verified || item->measure.verified);
	if (r->trouble.kind)
		return;
	if (path->trial.kind == TRIAL_STREAM)
		take_stream(path);
	else
		take_ping_pong(path);
}

int session_finish(struct session *s, path_list *paths, bool count, bool enough)
{
	struct order finish = {
		{ MESSAGE_FINISH, .count = count }, is_running, NULL, read_finished
	};

	while (!session_poll(s, paths, POLL_MS, enough || interrupted))
		;
	vec_for_each(path, paths)
		if (path->running && !path->broken && !path->result.loopback)
			finish.message.bytes +=
				path->measures[NEAR].bytes + path->measures[FAR].bytes;
	return session_give(s, paths, &finish) ?: session_explain(s, paths);
}

int session_finish_failed(struct session *s, path_list *paths)
{
	return session_give(s, paths, &(struct order){ { MESSAGE_FINISH }, is_broken, NULL, read_finished }) ?:
		       session_explain(s, paths);
}
