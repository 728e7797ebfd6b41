/* SPDX-License-Identifier: GPL-2.0-only */
/* The acceptance tests of a handover, from an audit and the map's records. */
#ifndef PLANESTAT_RULES_ACCEPTANCE_H
#define PLANESTAT_RULES_ACCEPTANCE_H

#include "rules/audit.h"

enum test_state { TEST_NOT_RUN, TEST_PASSED, TEST_FAILED, TEST_BY_HAND };

struct test_result {
	const char *title;
	enum test_state state;
	char evidence[TEXT_MAX / 4];
};

struct test_result acceptance_judge(const struct audit *audit, enum acceptance_test test);

#endif
