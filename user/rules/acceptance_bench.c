// SPDX-License-Identifier: GPL-2.0-only
/* The acceptance tests that a benchmark makes. A saved verdict stands as it was given. */
#include "rules/acceptance.h"

static bool is_alone(const struct bench *bench, const struct bench_result *r)
{
	return bench->mode != BENCH_FAILOVER && (r->load == LOAD_PORT || r->load == LOAD_PLANE) &&
	       r->op != OP_COMMAND && r->role != PS_ROLE_INBAND;
}

static bool is_of_row(const struct model *model, unsigned int row, const struct bench_end *end)
{
	const struct ps_port *names = &model->s.tables.ports[row];

	if (end->device[0] && names->device[0])
		return !strcmp(end->device, names->device) && end->port == names->rdma_port;
	return end->netdev[0] && (!strcmp(end->netdev, names->netdev) ||
				  !strcmp(end->netdev, model->s.ports[row].bond));
}

/* Among many nodes, a failure is the partner's if the port has both sent and received well. */
static enum test_state judge_port(const struct model *model, unsigned int row,
				  const struct bench *bench)
{
	bool passed[2] = { false, false }, failed = false;

	vec_for_each(r, &bench->results) {
		const struct bench_end *end = result_end_on(r, model->s.hostname);
		bool passes = (r->verdict == VERDICT_PASS || r->verdict == VERDICT_WARNING) &&
			      !r->loopback && !isnan(r->pass_gbps);

		if (!end || !is_alone(bench, r) || !is_of_row(model, row, end))
			continue;
		failed |= r->verdict == VERDICT_FAIL;
		passed[end == &r->near] |= passes;
		passed[end != &r->near] |= passes && r->bidirectional;
	}
	if (failed && !(bench->mode == BENCH_CLUSTER && passed[0] && passed[1]))
		return TEST_FAILED;
	return passed[0] || passed[1] ? TEST_PASSED : TEST_NOT_RUN;
}

static enum test_state each_plane_alone(const struct facts *facts, const bench_list *benches,
					struct test_result *result)
{
	static const char *const titles[] = { [TEST_NOT_RUN] = "Not measured",
					      [TEST_PASSED] = "Met its mark",
					      [TEST_FAILED] = "Failed" };
	const struct model *model = facts->model;
	const struct ps_tables *t = &model->s.tables;
	__u16 planes = t->by_role[PS_ROLE_COMPUTE] | t->by_role[PS_ROLE_STORAGE];
	char ports[ARRAY_SIZE(titles)][TEXT_MAX / 8] = { "" };

	for (unsigned int row = 0; row < t->nr_ports; row++) {
		enum test_state state = TEST_NOT_RUN;

		if (!(ps_all_served(t, row) & planes) ||
		    port_is_derived(&facts->inventory, model, row))
			continue;
		vec_for_each(bench, benches)
			state = MAX(state, judge_port(model, row, bench));
		append_item(ports[state], ", ",
			    t->ports[row].device[0] ? t->ports[row].device : t->ports[row].netdev);
	}
	vec_for_each(missing, &model->missing)
		if (planes & PS_PLANE_BIT(missing->plane))
			append_item(ports[TEST_NOT_RUN], ", ", missing->named.pattern);
	if (!ports[TEST_PASSED][0] && !ports[TEST_FAILED][0])
		return TEST_NOT_RUN;
	for (int state = TEST_FAILED; state >= TEST_NOT_RUN; state--)
		if (ports[state][0])
			append(result->evidence, "%s%s: %s.", result->evidence[0] ? " " : "",
			       titles[state], ports[state]);
	return ports[TEST_FAILED][0]  ? TEST_FAILED :
	       ports[TEST_NOT_RUN][0] ? TEST_NOT_RUN :
					TEST_PASSED;
}

static enum test_state whole_runs(const bench_list *benches, enum bench_mode mode,
				  struct test_result *result)
{
	enum test_state state = TEST_NOT_RUN;

	vec_for_each(bench, benches) {
		bool failed = bench->verdict == VERDICT_FAIL;

		if (bench->mode != mode)
			continue;
		vec_for_each(plane, &bench->planes)
			failed |= plane->slowed;
		if (failed || bench->verdict == VERDICT_PASS || bench->verdict == VERDICT_WARNING)
			state = MAX(state, failed ? TEST_FAILED : TEST_PASSED);
		append(result->evidence, "%s%s.", result->evidence[0] ? " " : "", bench->summary);
	}
	return state;
}

enum test_state acceptance_measure(const struct facts *facts, const bench_list *benches,
				   enum acceptance_test test, struct test_result *result)
{
	switch (test) {
	case ACCEPT_EACH_PLANE_ALONE:
		return each_plane_alone(facts, benches, result);
	case ACCEPT_MIXED_TRAFFIC:
		return whole_runs(benches, BENCH_MIXED, result);
	case ACCEPT_FAILOVER:
		return whole_runs(benches, BENCH_FAILOVER, result);
	default:
		return TEST_NOT_RUN;
	}
}
