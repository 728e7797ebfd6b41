// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <planestat/judge.h>
#include "model/attempts.h"
#include "rules/audit_hardware.h"
#include "rules/rails.h"

static void audit_routing(struct audit *audit)
{
	static const struct {
		const char *name;
		void (*run)(struct audit *audit);
	} rules[] = {
		{ "egress", audit_egress },	    { "prefix", audit_prefixes },
		{ "cross-rail", audit_cross_rail }, { "default-route", audit_default_routes },
		{ "forwarding", audit_forwarding }, { "servers", audit_servers },
		{ "listeners", audit_listeners },
	};
	const struct routing *routing = &audit->facts->routing;

	audit_bridges(audit);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (routing->unread[0])
			audit_skip(audit, rules[i].name, "", "%s", routing->unread)->blind =
				routing->failed;
		else
			rules[i].run(audit);
	}
	if (routing->more_routes)
		audit_skip(audit, "egress", "", "only the first %zu routes were each looked into",
			   routing->routes.n);
}

static const struct {
	const char *name;
	void (*run)(struct audit *audit);
} groups[AUDIT_GROUPS] = {
	[GROUP_OWNERSHIP] = { "ownership", audit_ownership },

	[GROUP_ROUTING] = { "routing", audit_routing },

	[GROUP_LINKS] = { "links", audit_links },
	[GROUP_TOPOLOGY] = { "topology", audit_topology },
	[GROUP_OOB] = { "oob", audit_oob },
	[GROUP_NEIGHBOURS] = { "neighbours", audit_neighbours },

	[GROUP_REACHABILITY] = { "reachability", audit_reachability },
};

static struct check *add_check(struct audit *audit, const char *name, const char *subject,
			       enum outcome outcome)
{
	struct check *check = vec_push(&audit->checks);

	*check = (struct check){ .group = audit->group, .name = name, .outcome = outcome };
	copy_name(check->subject, subject);
	return check;
}

void audit_pass(struct audit *audit, const char *name, const char *subject, const char *format, ...)
{
	struct check *check = add_check(audit, name, subject, CHECK_PASSED);
	va_list args;

	va_start(args, format);
	vsnprintf(check->detail, sizeof(check->detail), format, args);
	va_end(args);
}

struct check *audit_skip(struct audit *audit, const char *name, const char *subject,
			 const char *format, ...)
{
	struct check *check = add_check(audit, name, subject, CHECK_NOT_MADE);
	va_list args;

	va_start(args, format);
	vsnprintf(check->detail, sizeof(check->detail), format, args);
	va_end(args);
	return check;
}

struct finding *audit_fail(struct audit *audit, const char *name, const char *subject,
			   const char *code, enum severity severity)
{
	struct finding *f = vec_push(&audit->findings);

	f->code = code;
	f->severity = severity;
	f->blame = BLAME_NODE;
	f->check = audit->checks.n;
	add_check(audit, name, subject, severity == SEVERITY_INFO ? CHECK_PASSED : CHECK_FAILED);
	return f;
}

void audit_point_at(const struct audit *audit, struct finding *f, unsigned int row)
{
	const struct model *model = audit->facts->model;

	f->netdev = model->s.tables.ports[row].netdev;
	f->device = model->s.tables.ports[row].device;
	f->expected_plane =
		model_plane_name(model, ps_first_plane(ps_all_served(&model->s.tables, row)));
}

void audit_run(struct audit *audit, const struct facts *facts)
{
	audit->facts = facts;
	for (audit->group = 0; audit->group < AUDIT_GROUPS; audit->group++) {
		if (audit->group != GROUP_REACHABILITY && facts_are_of_jump_host(facts))
			audit_skip(
				audit, "all", "",
				"this host has none of the map's ports, so it is taken for a jump host");
		else if (groups[audit->group].run)
			groups[audit->group].run(audit);
	}

	rules_finish(facts->model, &audit->findings);
	vec_for_each(f, &audit->findings) {
		struct check *check = &audit->checks.at[f->check];

		copy_name(check->detail, f->summary);
		if (f->waived)
			check->outcome = CHECK_WAIVED;
	}
}

void audit_free(struct audit *audit)
{
	vec_free(&audit->checks);
	vec_free(&audit->findings);
}

unsigned int audit_count(const struct audit *audit, enum audit_group group, enum outcome outcome)
{
	unsigned int n = 0;

	vec_for_each(check, &audit->checks)
		n += check->outcome == outcome && (group == AUDIT_GROUPS || group == check->group);
	return n;
}

enum exit_code audit_verdict(const struct audit *audit)
{
	enum severity worst = audit->findings.n ? audit->findings.at->severity : SEVERITY_INFO;

	if (worst != SEVERITY_INFO)
		return worst == SEVERITY_FAULT ? EXIT_FAULT : EXIT_WARNING;
	vec_for_each(check, &audit->checks)
		if (check->blind)
			return EXIT_UNKNOWN;
	return audit_count(audit, AUDIT_GROUPS, CHECK_NOT_MADE) < audit->checks.n ? EXIT_FINE :
										    EXIT_UNKNOWN;
}

const struct finding *audit_finding(const struct audit *audit, const struct check *check)
{
	vec_for_each(f, &audit->findings)
		if (&audit->checks.at[f->check] == check)
			return f;
	return NULL;
}

const char *audit_group_name(enum audit_group group)
{
	return groups[group].name;
}

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[OUTCOMES] = { "passed", "failed", "waived", "not checked" };

	return names[outcome];
}
