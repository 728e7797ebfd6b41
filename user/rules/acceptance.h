/* SPDX-License-Identifier: GPL-2.0-only */
/* The acceptance tests of a handover, from an audit, benchmarks and the map's records. */
#ifndef PLANESTAT_RULES_ACCEPTANCE_H
#define PLANESTAT_RULES_ACCEPTANCE_H

#include "model/bench.h"
#include "rules/audit.h"

enum test_state { TEST_NOT_RUN, TEST_PASSED, TEST_FAILED, TEST_BY_HAND };

struct test_result {
	const char *title;
	enum test_state state;
	bool measured; /* by a benchmark */
	char evidence[TEXT_MAX / 4];
};

struct test_result acceptance_judge(const struct audit *audit, const bench_list *benches,
				    enum acceptance_test test);

/* acceptance_bench.c: what the benchmarks alone show of a test. It adds to @result's evidence. */
enum test_state acceptance_measure(const struct facts *facts, const bench_list *benches,
				   enum acceptance_test test, struct test_result *result);

#endif
