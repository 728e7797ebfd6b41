// SPDX-License-Identifier: GPL-2.0-only
/* Keeps every port loaded while the operator removes a path, connecting again whatever that breaks. */
#include "bench/channel.h"
#include "bench/plans.h"
#include "rules/bench.h"

#define USUAL_MS 60000
#define POLL_MS 50
#define RETRY_MS 250

/* Capacity is a mean over this long, at the start and at the end. */
#define WINDOW_MS 2000

/* A path's progress, over all of its connections. */
struct course {
	__u64 earlier_bytes, bytes;
	__u64 moved_ms; /* when it last did */
	__u64 outage_ms;
	bool resuming;
};

struct sample {
	__u64 ms, bytes[MOST_LEGS];
};

struct watch {
	path_list paths;
	struct course courses[MOST_LEGS];
	struct sample first, baseline;
	VEC(struct sample) recent; /* from a window ago */
	__u64 window_ms;
};

static void watch_free(struct watch *w)
{
	vec_free(&w->paths);
	vec_free(&w->recent);
}

static __u64 longer_gap(__u64 known_ms, __u64 from_ms, __u64 to_ms)
{
	return MAX(known_ms, to_ms - MIN(from_ms, to_ms));
}

static void follow(struct course *course, const struct path *path, __u64 ms)
{
	const struct measure *near = &path->measures[NEAR];

	if (path->running && near->bytes) {
		__u64 moved_ms = ms - near->idle_ns / NS_PER_MS;

		/* Its new connection's clock started when the outage ended. */
		if (course->resuming)
			course->outage_ms = longer_gap(course->outage_ms, course->moved_ms,
						       moved_ms - near->ns / NS_PER_MS);
		course->resuming = false;
		course->moved_ms = moved_ms;
		course->bytes = course->earlier_bytes + near->bytes + path->measures[FAR].bytes;
		course->outage_ms = MAX(course->outage_ms, near->longest_gap_ns / NS_PER_MS);
	}
	course->outage_ms = longer_gap(course->outage_ms, course->moved_ms, ms);
}

/* A plane is out while all of its ports are. */
static void follow_plane(struct watch *w, struct bench_plane *plane, __u64 ms)
{
	__u64 idle_ms = PS_UNKNOWN, ports = 0, only = 0;

	vec_for_each(path, &w->paths) {
		const struct course *course = &w->courses[path->slot];

		if (strcmp(path->result.plane, plane->name))
			continue;
		idle_ms = MIN(idle_ms, ms - MIN(course->moved_ms, ms));
		only = course->outage_ms;
		ports++;
	}
	plane->outage_ms = ports == 1 ? only : fmax(plane->outage_ms, idle_ms);
}

static int take_sample(struct session *s, struct watch *w)
{
	int done = session_poll(s, &w->paths, POLL_MS, false);
	struct sample sample = { now_ms() };

	if (done < 0)
		return done;
	vec_for_each(path, &w->paths) {
		follow(&w->courses[path->slot], path, sample.ms);
		sample.bytes[path->slot] = w->courses[path->slot].bytes;
	}
	vec_for_each(plane, &s->bench->planes)
		follow_plane(w, plane, sample.ms);
	*vec_push(&w->recent) = sample;
	while (w->recent.n > 2 && w->recent.at[1].ms + w->window_ms <= sample.ms)
		memmove(w->recent.at, w->recent.at + 1, --w->recent.n * sizeof(sample));
	if (done)
		usleep(POLL_MS * 1000);
	return 0;
}

/* A queue pair gives up for good after two seconds; a new one shows when the path is back. */
static int revive(struct session *s, struct watch *w)
{
	if (session_finish_failed(s, &w->paths) || session_close(s, &w->paths, true))
		return s->err;
	vec_for_each(path, &w->paths) {
		struct course *course = &w->courses[path->slot];

		if (!path->result.trouble.kind)
			continue;
		course->earlier_bytes = course->bytes;
		course->resuming = true;
		if (path->offers[FAR])
			path->result.trouble = (struct trouble){ 0 };
	}
	return session_open(s, &w->paths) ?: session_begin(s, &w->paths, false);
}

static double gbps_between(const struct sample *from, const struct sample *to, __u32 slot)
{
	return to->ms > from->ms ?
		       8e-6 * (to->bytes[slot] - from->bytes[slot]) / (to->ms - from->ms) :
		       NAN;
}

static void keep_results(struct session *s, struct watch *w)
{
	vec_for_each(path, &w->paths) {
		struct bench_result *r = plan_keep(s, path, LOAD_MIXED);
		const struct sample *last = &w->recent.at[w->recent.n - 1];

		r->bytes = w->courses[path->slot].bytes;
		r->messages = r->bytes / r->size;
		r->seconds = (last->ms - w->first.ms) / 1e3;
		r->gbps = gbps_between(&w->first, last, path->slot);
		r->mpps = NAN;
		r->bidirectional = path->trial.follows;
		r->before_gbps = gbps_between(&w->first, &w->baseline, path->slot);
		r->after_gbps = gbps_between(w->recent.at, last, path->slot);
		r->outage_ms = w->courses[path->slot].outage_ms;
	}
}

static void add_planes(struct session *s, const struct watch *w)
{
	const char *last = NULL;

	vec_for_each(path, &w->paths) {
		const struct bench_result *r = &path->result;

		if (!last || strcmp(last, r->plane))
			bench_add_plane(s->bench, r->plane, r->role)->pass_gbps =
				bench_capacity_mark(plan_design(s, path)->degraded_mbps,
						    &s->settings->marks, plan_design(s, path));
		last = r->plane;
	}
}

/* The first samples are of queue pairs warming up. */
static int take_baseline(struct session *s, struct watch *w)
{
	__u64 warm_ms = now_ms() + w->window_ms / 4;

	for (int i = 0; i < MOST_LEGS; i++)
		w->courses[i].moved_ms = warm_ms;
	while (!take_sample(s, w) && now_ms() < warm_ms)
		;
	if (s->err)
		return s->err;
	w->first = w->recent.at[w->recent.n - 1];
	while (!plan_check(s) && now_ms() < w->first.ms + w->window_ms)
		take_sample(s, w);
	w->baseline = w->recent.at[w->recent.n - 1];
	return s->err;
}

int plan_failover(struct session *s)
{
	__u64 ms = or_else(s->settings->ms, USUAL_MS), end_ms, retry_ms = 0;
	CLEANUP(watch_free)
	struct watch w = { .window_ms = MIN(WINDOW_MS, MAX(ms / 4, 2 * POLL_MS)) };

	if (plan_add_paths(s, &w.paths, 1U << PS_ROLE_COMPUTE | 1U << PS_ROLE_STORAGE))
		return s->err;
	if (!w.paths.n)
		return session_fail(s, -ENODEV, "%s has none of the ports that were asked for",
				    s->site->node.host);
	add_planes(s, &w);
	vec_for_each(path, &w.paths)
		path->trial = plan_endless_stream(s, path);
	copy_name(s->doing, "measuring the healthy paths");
	if (session_open(s, &w.paths) || session_begin(s, &w.paths, true) || take_baseline(s, &w))
		return s->err;

	progress_clear();
	log_line(
		"traffic is running: remove a path now, and leave it out. The test ends in %llu s, or at Ctrl-C",
		howmany(ms, 1000));
	copy_name(s->doing, "running");
	for (end_ms = now_ms() + ms; !take_sample(s, &w) && !interrupted && now_ms() < end_ms;) {
		if (now_ms() < retry_ms || now_ms() + w.window_ms > end_ms)
			continue;
		revive(s, &w);
		retry_ms = now_ms() + RETRY_MS;
	}
	session_finish(s, &w.paths, true, true);
	keep_results(s, &w);
	return s->err;
}
