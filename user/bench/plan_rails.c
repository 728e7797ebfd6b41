// SPDX-License-Identifier: GPL-2.0-only
/* Bandwidth and latency, of each rail in turn or of all at once. */
#include "bench/channel.h"
#include "bench/plans.h"

#define SMALLEST_SIZE 2
#define LARGEST_SIZE (8 << 20)
#define LATENCY_SIZE 8
#define USUAL_ROUND_TRIPS 5000

#define STREAM_MS 1000
#define SWEEP_STREAM_MS 200
#define PING_PONG_MS 500
#define SWEEP_PING_PONG_MS 100

struct pair {
	const struct offer *near, *far;
};

typedef VEC(struct pair) pair_list;

static struct trial make_trial(const struct bench_settings *settings, enum trial_kind kind,
			       __u32 size, bool reverse)
{
	struct trial trial = { kind, size, .leads = !reverse, .follows = reverse };
	__u32 usual_ms = settings->sweep ? SWEEP_STREAM_MS : STREAM_MS;

	if (kind == TRIAL_STREAM) {
		trial.count = or_else(settings->count, MOST_MESSAGES);
		trial.follows |= settings->bidirectional;
	} else {
		trial.count =
			or_else(settings->count, settings->bandwidth || settings->ms == PS_UNKNOWN ?
							 USUAL_ROUND_TRIPS :
							 MOST_ROUND_TRIPS);
		trial.size = settings->sweep || settings->size != PS_UNKNOWN ? size : LATENCY_SIZE;
		usual_ms = settings->sweep ? SWEEP_PING_PONG_MS : PING_PONG_MS;
	}
	trial.ms = or_else(settings->ms, settings->count == PS_UNKNOWN ? usual_ms : MOST_TRIAL_MS);
	return trial;
}

static int run_trial(struct session *s, path_list *paths, const char *title, struct trial trial,
		     bool count)
{
	s->doing[0] = '\0';
	append(s->doing, "%s: %s %s of %s", title, bench_op_names[paths->at->result.op],
	       trial.kind == TRIAL_STREAM ? "bandwidth" : "latency", text_bytes(trial.size).s);
	vec_for_each(path, paths)
		path->trial = trial;
	return session_begin(s, paths, count) ?: session_finish(s, paths, count, false);
}

static void turn_round(struct bench_result *r)
{
	struct bench_end near = r->near;

	r->near = r->far;
	r->far = near;
	r->trouble.at_peer = !r->trouble.at_peer;
}

static int test_size(struct session *s, path_list *paths, const char *title, __u32 size,
		     bool reverse)
{
	const struct bench_settings *settings = s->settings;
	struct trial ping_pong = make_trial(settings, TRIAL_PING_PONG, size, reverse);

	if (settings->bandwidth &&
	    run_trial(s, paths, title, make_trial(settings, TRIAL_STREAM, size, reverse), true))
		return s->err;
	/* If the peer is lost now, the bandwidth is still worth keeping. */
	if (settings->latency && !interrupted &&
	    run_trial(s, paths, title, ping_pong, !settings->bandwidth) && !settings->bandwidth)
		return s->err;
	vec_for_each(path, paths) {
		struct bench_result *kept;

		if (path->reported)
			continue;
		path->reported = path->result.trouble.kind;
		path->result.size = settings->bandwidth ? size : ping_pong.size;
		path->result.bidirectional = settings->bandwidth && settings->bidirectional;
		kept = plan_keep(s, path, settings->together ? LOAD_PLANE : LOAD_PORT);
		if (reverse)
			turn_round(kept);
	}
	return plan_check(s);
}

static void forbid(struct path *path)
{
	path->result.trouble =
		(struct trouble){ TROUBLE_FORBIDDEN, .evidence = "the map has cross_rail: forbid" };
}

static int test_pairs(struct session *s, const struct pair *pairs, size_t n, enum bench_op op,
		      const char *title)
{
	const struct bench_settings *settings = s->settings;
	__u32 largest = settings->sweep ? LARGEST_SIZE : or_else(settings->size, USUAL_SIZE);
	/* Among many nodes, each must be seen both to send and to receive. */
	bool both_ways = settings->mode == BENCH_CLUSTER && !settings->bidirectional;
	CLEANUP(paths_free) path_list paths = { 0 };

	for (const struct pair *pair = pairs; pair < pairs + n; pair++) {
		struct path *path = session_add_path(s, &paths, pair->near, pair->far, op, largest);

		if (pair->far && pair->far->role == PS_ROLE_COMPUTE &&
		    pair->near->end.rail != pair->far->end.rail &&
		    (pair->near->rails_apart || pair->far->rails_apart))
			forbid(path);
	}
	progress_show("%s: connecting", title);
	if (plan_check(s) || session_open(s, &paths))
		return s->err;
	for (__u32 size = settings->sweep ? SMALLEST_SIZE : largest; size <= largest; size *= 2)
		if (test_size(s, &paths, title, size, false) ||
		    (both_ways && test_size(s, &paths, title, size, true)))
			return s->err;
	return session_close(s, &paths, false);
}

static void choose_pairs(const struct session *s, pair_list *pairs)
{
	vec_for_each(near, &s->sides[NEAR].hello.offers) {
		const struct offer *partner = plan_partner(s, near);

		if (!plan_wants(s, near, 1U << PS_ROLE_COMPUTE))
			continue;
		if (!partner || !s->settings->cross_rail)
			*vec_push(pairs) = (struct pair){ near, partner };
		vec_for_each(far, &s->sides[FAR].hello.offers)
			if (s->settings->cross_rail && far->role == near->role)
				*vec_push(pairs) = (struct pair){ near, far };
	}
}

static int test_op(struct session *s, const pair_list *pairs, enum bench_op op)
{
	if (s->settings->together && pairs->n > MOST_LEGS)
		return session_fail(s, -E2BIG, "at most %d ports can be loaded at once", MOST_LEGS);
	if (s->settings->together)
		return test_pairs(s, pairs->at, pairs->n, op, "all at once");
	vec_for_each(pair, pairs) {
		char title[120] = "";

		append(title, "%zu/%zu %s", (size_t)(pair - pairs->at) + 1, pairs->n,
		       end_port_name(&pair->near->end));
		/* A port without RDMA has only the one operation. */
		if (pair->near->tcp && op != OP_TCP && op != plan_op(s))
			continue;
		if (test_pairs(s, pair, 1, op, title))
			break;
	}
	return s->err;
}

int plan_rails(struct session *s)
{
	pair_list pairs = { 0 };
	size_t rails = 0;

	choose_pairs(s, &pairs);
	vec_for_each(near, &s->sides[NEAR].hello.offers)
		rails += near->role == PS_ROLE_COMPUTE &&
			 plan_wants(s, near, 1U << PS_ROLE_COMPUTE);
	s->bench->partial = rails < s->site->node.rails || !s->settings->bandwidth ||
			    s->settings->loopback;
	if (!pairs.n)
		session_fail(s, -ENODEV, "%s has none of the ports that were asked for",
			     s->site->node.host);
	for (enum bench_op op = OP_WRITE; op <= OP_TCP && !s->err; op++)
		if (s->settings->tcp ? op == OP_TCP : s->settings->ops & 1U << op)
			test_op(s, &pairs, op);
	vec_free(&pairs);
	return s->err;
}
