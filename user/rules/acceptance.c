// SPDX-License-Identifier: GPL-2.0-only
#include "rules/acceptance.h"

#define IN(group) (1U << GROUP_##group)

static const struct {
	const char *title, *how;
	unsigned int groups; /* of the audit: each must have a check that passed */
	unsigned int whole; /* those in which every check must have been made */
} tests[ACCEPTANCE_TESTS] = {
	[ACCEPT_REACHABILITY] = { "Reachability", "list endpoints in the map, and use --probe.",
				  IN(REACHABILITY), IN(REACHABILITY) },
	[ACCEPT_ROUTING] = { "Routing", "give each plane its subnets in the map, on a live node.",
			     IN(ROUTING) },
	[ACCEPT_LINK_IDENTITY] = { "Link identity", "write a map, start lldpd, and be root.",
				   IN(OWNERSHIP) | IN(LINKS) | IN(NEIGHBOURS), IN(NEIGHBOURS) },
	[ACCEPT_EACH_PLANE_ALONE] = { "Each plane alone",
				      "planestat bench PEER, and again with --plane storage; give the results to --bench." },
	[ACCEPT_MIXED_TRAFFIC] = { "Mixed traffic",
				   "planestat bench PEER --mixed; give the results to --bench." },
	[ACCEPT_FAILOVER] = { "Failover",
			      "planestat bench PEER --failover, and take down one link of each redundant pair; give the results to --bench." },
	[ACCEPT_BMC_RECOVERY] = { "BMC recovery",
				  "with the host's network down, reach the console and cycle the power." },
};

/* Whether an unmade check is of the way to a subnet, or to a plane that has addresses. */
static bool leaves_egress_open(const struct model *model, const struct check *check)
{
	__u16 addressed = 0;

	vec_for_each(address, &model->addresses)
		addressed |= address->planes;
	for (unsigned int i = 1; i < model->s.tables.nr_planes; i++)
		if (!strcmp(check->subject, model_plane_name(model, i)) &&
		    !(addressed & PS_PLANE_BIT(i)))
			return false;
	return !strcmp(check->name, "egress");
}

struct test_result acceptance_judge(const struct audit *audit, const bench_list *benches,
				    enum acceptance_test test)
{
	enum wish recorded = audit->facts->map.acceptance[test].passed;
	struct test_result result = { tests[test].title };
	unsigned int counts[OUTCOMES] = { 0 }, passed = 0;
	/* An inferred map describes the node as it is, and so cannot say that it is right. */
	bool proven = tests[test].groups && audit->facts->map.text;
	enum test_state measured = acceptance_measure(audit->facts, benches, test, &result);
	const char *failure = NULL;

	vec_for_each(check, &audit->checks) {
		unsigned int group = 1U << check->group;

		if (!(tests[test].groups & group))
			continue;
		counts[check->outcome]++;
		passed |= check->outcome == CHECK_PASSED ? group : 0;
		if (check->outcome == CHECK_NOT_MADE)
			proven &= !check->blind && !(tests[test].whole & group) &&
				  !leaves_egress_open(audit->facts->model, check);
		else if (check->outcome != CHECK_PASSED)
			failure = failure ?: check->detail;
	}
	proven = (proven && passed == tests[test].groups) || measured == TEST_PASSED;
	result.measured = measured != TEST_NOT_RUN;

	/* No record hides a failure, and no pass hides a failure on record. */
	if (failure || measured == TEST_FAILED)
		result.state = TEST_FAILED;
	else if (proven && recorded != WISH_NO)
		result.state = TEST_PASSED;
	else if (recorded)
		result.state = TEST_BY_HAND;

	for (int outcome = 0; outcome < OUTCOMES; outcome++)
		if (counts[outcome])
			append(result.evidence, "%s%u %s",
			       *result.evidence ? ", " : "Checks: ", counts[outcome],
			       outcome_name(outcome));
	if (*result.evidence)
		append(result.evidence, ".");
	if (failure)
		append(result.evidence, " %s %s.",
		       counts[CHECK_FAILED] + counts[CHECK_WAIVED] > 1 ? "The first:" : "That is:",
		       failure);
	if (result.state == TEST_NOT_RUN)
		append(result.evidence, "%sTo run it: %s", *result.evidence ? " " : "",
		       tests[test].how);
	return result;
}
