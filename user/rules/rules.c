// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "rules/rules.h"

static void (*const rules[])(const struct model *model, finding_list *findings) = {
	rule_misroutes, rule_verbs, rule_pause, rule_links, rule_map,
};

static int gravest_first(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;

	return COMPARE(y->severity, x->severity) ?:
		       strcmp(x->code, y->code)	 ?:
						   strverscmp(x->evidence, y->evidence);
}

void rules_finish(const struct model *model, finding_list *findings)
{
	vec_for_each(finding, findings)
		waive(model, finding);
	vec_sort(findings, gravest_first);
}

/* The tenants that they were drawn from are not saved, so they cannot be found again. */
static void recall(const struct model *model, finding_list *findings)
{
	vec_for_each(saved, &model->saved_findings) {
		struct finding *f = vec_push(findings);

		*f = (struct finding){
			saved->code,	saved->severity,	saved->blame,
			.saved = saved, .owner = &saved->owner, .waived = saved->waived
		};
		copy_name(f->summary, saved->summary);
	}
}

void rules_evaluate(const struct model *model, finding_list *findings)
{
	if (model->s.saved) {
		recall(model, findings);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		rules[i](model, findings);
	rules_finish(model, findings);
}

enum exit_code severity_verdict(enum severity worst, bool blind)
{
	if (worst == SEVERITY_INFO)
		return blind ? EXIT_UNKNOWN : EXIT_FINE;
	return worst == SEVERITY_FAULT ? EXIT_FAULT : EXIT_WARNING;
}

enum exit_code rules_verdict(const struct model *model, const finding_list *findings)
{
	enum severity worst = SEVERITY_INFO;

	vec_for_each(finding, findings)
		worst = MAX(worst, finding->severity);
	return severity_verdict(worst, model->blind.n);
}

static void record_offence(struct finding_record *r, const struct offence *offence)
{
	for (size_t i = 0; i < offence->nr_peers; i++)
		append_item(r->peers, ",", addr_text(&offence->peers[i]).s);
	if (!offence->nr_peers && offence->lid)
		append(r->peers, "lid:%u", offence->lid);
	r->bytes = offence->bytes.tx;
	ps_add(&r->bytes, offence->bytes.rx);
	r->since = offence->since;
	r->inferred = offence->inference;
}

struct finding_record finding_record(const struct finding *f)
{
	struct finding_record r = {
		.severity = f->severity,
		.blame = f->blame,
		.owner = f->owner ? *f->owner : NO_OWNER,
		.bytes = PS_UNKNOWN,
		.waived = f->waived,
		.cause_observed = f->cause_observed,
	};

	if (f->saved)
		return *f->saved;
	copy_name(r.code, f->code);
	copy_name(r.expected_plane, f->expected_plane ?: "");
	copy_name(r.actual_plane, f->actual_plane ?: "");
	copy_name(r.netdev, f->netdev ?: "");
	copy_name(r.device, f->device ?: "");
	copy_name(r.summary, f->summary);
	copy_name(r.evidence, f->evidence);
	copy_name(r.cause, f->cause);
	copy_name(r.fix, f->fix);
	memcpy(r.pids, f->pids, f->nr_pids * sizeof(*f->pids));
	if (f->offence)
		record_offence(&r, f->offence);
	if (f->waiver) {
		copy_name(r.waiver_reason, f->waiver->reason);
		copy_name(r.waiver_expires, f->waiver->expires);
	}
	return r;
}
