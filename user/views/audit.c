// SPDX-License-Identifier: GPL-2.0-only
#include "views/audit.h"
#include "views/hardware.h"
#include "views/views.h"

static unsigned int count_findings(const struct audit *audit, enum severity severity)
{
	unsigned int n = 0;

	vec_for_each(f, &audit->findings)
		n += f->severity == severity;
	return n;
}

static void show_verdict_line(struct output *out, const struct audit *audit, enum exit_code code)
{
	static const char *const words[] = { "PASS", "WARN", "FAIL", "UNKNOWN" };
	static const char *const keys[] = { "pass", "warning", "fault", "unknown" };
	const struct {
		const char *key, *one, *many;
		unsigned int n;
	} counts[] = {
		{ "faults", "fault", "faults", count_findings(audit, SEVERITY_FAULT) },
		{ "warnings", "warning", "warnings", count_findings(audit, SEVERITY_WARNING) },
		{ "waived", "waived", "waived", audit_count(audit, AUDIT_GROUPS, CHECK_WAIVED) },
		{ "passed", "passed", "passed", audit_count(audit, AUDIT_GROUPS, CHECK_PASSED) },
		{ "not_checked", "not checked", "not checked",
		  audit_count(audit, AUDIT_GROUPS, CHECK_NOT_MADE) },
	};
	const char *host = audit->facts->model->s.hostname;
	char line[160] = "";

	output_object(out, "summary");
	output_text(out, "verdict", NULL, keys[code]);
	output_text(out, "node", NULL, or_null(host));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		output_number(out, counts[i].key, NULL, counts[i].n);
		if (counts[i].n)
			append(line, "%s%u %s", *line ? ", " : "", counts[i].n,
			       counts[i].n == 1 ? counts[i].one : counts[i].many);
	}
	output_object_end(out);
	output_line(out, "%s%s%s: %s", words[code], *host ? " " : "", host, line);
}

static void list_checks(struct output *out, const struct audit *audit)
{
	output_list(out, "checks");
	vec_for_each(check, &audit->checks) {
		const struct finding *f = audit_finding(audit, check);

		output_row(out);
		output_text(out, "group", NULL, audit_group_name(check->group));
		output_text(out, "name", NULL, check->name);
		output_text(out, "subject", NULL, or_null(check->subject));
		output_text(out, "outcome", NULL, outcome_name(check->outcome));
		output_flag(out, "blind", check->blind);
		output_text(out, "code", NULL, f ? f->code : NULL);
		output_text(out, "detail", NULL, check->detail);
	}
	output_list_end(out);
}

static bool says_the_same(const struct check *a, const struct check *b)
{
	return a->outcome == b->outcome && a->group == b->group && !strcmp(a->name, b->name) &&
	       !strcmp(a->detail, b->detail);
}

/* Checks that differ only in their subjects, as eight rails' often do, share a line. */
static void tell_checks(struct output *out, const struct audit *audit, enum outcome outcome,
			const char *word)
{
	if (audit_count(audit, AUDIT_GROUPS, outcome))
		output_line(out, "%s", "");
	vec_for_each(check, &audit->checks) {
		char subjects[TEXT_MAX / 2] = "";
		const struct check *first = NULL;

		if (check->outcome != outcome)
			continue;
		vec_for_each(other, &audit->checks) {
			if (!says_the_same(check, other))
				continue;
			first = first ?: other;
			if (other->subject[0])
				append_item(subjects, ", ", other->subject);
		}
		if (first == check)
			output_line(out, "%s %s %s%s%s%s: %s", check->blind ? "BLIND" : word,
				    audit_group_name(check->group), check->name,
				    *subjects ? " (" : "", subjects, *subjects ? ")" : "",
				    check->detail);
	}
}

static void tell_groups(struct output *out, const struct audit *audit)
{
	static const char *const titles[OUTCOMES] = { "PASSED", "FAILED", "WAIVED", "NOT CHECKED" };

	output_line(out, "%s", "");
	output_list(out, "groups");
	for (int group = 0; group < AUDIT_GROUPS; group++) {
		output_row(out);
		output_text(out, NULL, "CHECKS", audit_group_name(group));
		for (int outcome = 0; outcome < OUTCOMES; outcome++)
			output_number(out, NULL, titles[outcome],
				      audit_count(audit, group, outcome));
	}
	output_list_end(out);
}

int view_audit(struct output *out, const struct audit *audit, bool verbose)
{
	enum exit_code code = audit_verdict(audit);

	show_verdict_line(out, audit, code);
	show_map_source(out, audit->facts->model);
	if (audit->findings.n)
		output_line(out, "%s", "");
	show_findings(out, &audit->findings);
	show_topology(out, audit->facts);
	show_hardware(out, audit->facts, verbose);
	if (out->json) {
		list_checks(out, audit);
	} else {
		tell_checks(out, audit, CHECK_NOT_MADE, "SKIP");
		if (verbose)
			tell_checks(out, audit, CHECK_PASSED, "PASS");
		tell_groups(out, audit);
	}
	return code;
}
