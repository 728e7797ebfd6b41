// SPDX-License-Identifier: GPL-2.0-only
#include "rules/rules.h"

static void (*const rules[])(const struct model *model, finding_list *findings) = {
	rule_misroutes,
	rule_pause,
	rule_links,
	rule_map,
};

static int gravest_first(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;

	return COMPARE(y->severity, x->severity) ?:
		       strcmp(x->code, y->code)	 ?:
						   strverscmp(x->evidence, y->evidence);
}

void rules_evaluate(const struct model *model, finding_list *findings)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		rules[i](model, findings);
	vec_sort(findings, gravest_first);
}

enum exit_code rules_verdict(const struct model *model, const finding_list *findings)
{
	enum severity worst = SEVERITY_INFO;

	vec_for_each(finding, findings)
		worst = MAX(worst, finding->severity);
	if (worst == SEVERITY_INFO)
		return model->blind.n ? EXIT_UNKNOWN : EXIT_FINE;
	return worst == SEVERITY_FAULT ? EXIT_FAULT : EXIT_WARNING;
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "info", "warning", "fault" };

	return names[severity];
}

const char *blame_name(enum blame blame)
{
	static const char *const names[] = { "job", "node", "fabric" };

	return names[blame];
}
