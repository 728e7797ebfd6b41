// SPDX-License-Identifier: GPL-2.0-only
#include "bench/channel.h"
#include "bench/plans.h"
#include "rules/bench.h"

enum bench_op plan_op(const struct session *s)
{
	return __builtin_ctz(s->settings->ops);
}

static bool names_ports(const struct session *s, int side)
{
	vec_for_each(offer, &s->sides[side].hello.offers)
		if (offer->named)
			return true;
	return false;
}

const struct offer *plan_partner(const struct session *s, const struct offer *near)
{
	/* Where both ends named their ports, they are paired in order, as perftest's would be. */
	bool by_name = near->named && names_ports(s, FAR);
	int place = 0;

	for (const struct offer *before = s->sides[NEAR].hello.offers.at; before < near; before++)
		place += before->named;
	vec_for_each(far, &s->sides[FAR].hello.offers)
		if (by_name ? far->named && !place-- :
			      far->role == near->role && far->end.rail == near->end.rail)
			return far;
	return NULL;
}

bool plan_wants(const struct session *s, const struct offer *near, unsigned int roles)
{
	const struct offer *far = plan_partner(s, near);

	if (names_ports(s, NEAR))
		return near->named;
	if (names_ports(s, FAR))
		return far && far->named;
	if (s->settings->plane)
		return offer_is_on(near, s->settings->plane);
	return roles & 1U << near->role;
}

int plan_add_paths(struct session *s, path_list *paths, unsigned int roles)
{
	vec_for_each(near, &s->sides[NEAR].hello.offers) {
		bool tcp = s->settings->tcp && near->role != PS_ROLE_COMPUTE;

		if (!plan_wants(s, near, roles))
			continue;
		/* One more may be needed, for management. */
		if (paths->n == MOST_LEGS - 1)
			return session_fail(s, -E2BIG, "at most %d ports can be loaded at once",
					    MOST_LEGS - 1);
		session_add_path(s, paths, near, plan_partner(s, near), tcp ? OP_TCP : plan_op(s),
				 or_else(s->settings->size, USUAL_SIZE));
	}
	return 0;
}

const struct design *plan_design(const struct session *s, const struct path *path)
{
	size_t port = path->offers[NEAR] - s->sides[NEAR].hello.offers.at;

	return &s->site->facts.map.planes[s->site->ports.at[port].plane].design;
}

struct trial plan_endless_stream(const struct session *s, const struct path *path)
{
	return (struct trial){
		TRIAL_STREAM,  path->largest, MOST_MESSAGES,
		MOST_TRIAL_MS, .leads = true, .follows = s->settings->bidirectional
	};
}

struct bench_result *plan_keep(struct session *s, struct path *path, enum bench_load load)
{
	struct bench_result *kept = vec_push(&s->bench->results);
	unsigned int ports = 0;

	*kept = path->result;
	kept->load = load;
	vec_for_each(offer, &s->sides[NEAR].hello.offers)
		ports += !strcmp(offer->plane, kept->plane);
	if (s->settings->mode != BENCH_FAILOVER && (load == LOAD_PORT || load == LOAD_PLANE))
		bench_set_marks(kept, &s->settings->marks, plan_design(s, path), ports,
				s->settings->sweep);
	result_forget(&path->result);
	return kept;
}

int plan_check(struct session *s)
{
	return s->err ?: interrupted ? session_fail(s, -EINTR, "interrupted") : 0;
}
