// SPDX-License-Identifier: GPL-2.0-only
/* What is wrong now: the verdict first, then evidence, cause and fix. */
#include "views/views.h"

static void show_lists(struct output *out, const struct finding_record *f)
{
	CLEANUP(freep) char *text = must(strdup(f->peers));
	const char *peers[FINDING_PEERS];
	char *rest = *text ? text : NULL;
	size_t n = 0;

	while (rest && n < FINDING_PEERS)
		peers[n++] = strsep(&rest, ",");
	output_texts(out, "peers", NULL, peers, n);
	for (n = 0; n < FINDING_PIDS && f->pids[n];)
		n++;
	output_numbers(out, "pids", f->pids, n);
}

static void tell_finding(struct output *out, const struct finding_record *f)
{
	static const char *const titles[] = { "INFO", "WARNING", "FAULT" };
	static const char *const whose[] = {
		[BLAME_JOB] = "the job's; do not drain the node",
		[BLAME_NODE] = "this node's",
		[BLAME_FABRIC] = "the peer's or the fabric's; do not drain the node",
	};
	const char *since = f->cleared ? " from %F %T" : " since %T";

	output_line(out, "%s %s%s%s: %s%s", f->waived ? "WAIVED" : titles[f->severity], f->code,
		    f->since ? text_local_time(f->since, since).s : "",
		    f->cleared > 0 ? text_local_time(f->cleared, ", cleared at %T").s :
		    f->cleared	   ? ", until its agent stopped" :
				     "",
		    f->summary, f->inferred ? " (inferred)" : "");
	output_line(out, "  evidence  %s", f->evidence);
	output_line(out, "  cause     %s (%s)", f->cause,
		    f->cause_observed ? "observed" : "inferred");
	output_line(out, "  fix       %s", f->fix);
	output_line(out, "  problem   %s", whose[f->blame]);
	if (f->waiver_reason[0])
		output_line(out, "  waiver    %s %s: %s", f->waived ? "until" : "expired on",
			    f->waiver_expires, f->waiver_reason);
}

void show_finding(struct output *out, const struct finding_record *f)
{
	if (out->rows)
		output_line(out, "%s", "");
	output_row(out);
	output_text(out, "code", NULL, f->code);
	output_text(out, "severity", NULL, severity_name(f->severity));
	output_text(out, "blame", NULL, blame_name(f->blame));
	output_text(out, "summary", NULL, f->summary);
	output_text(out, "expected_plane", NULL, or_null(f->expected_plane));
	output_text(out, "actual_plane", NULL, or_null(f->actual_plane));
	output_text(out, "netdev", NULL, or_null(f->netdev));
	output_text(out, "device", NULL, or_null(f->device));
	show_lists(out, f);
	show_identity(out, &f->owner, f->saved ? or_null(f->user) : user_name(f->owner.uid));
	output_bytes(out, "bytes", NULL, f->bytes);
	output_text(out, "since", NULL, f->since ? text_utc(f->since).s : NULL);
	output_flag(out, "open", !f->cleared);
	output_text(out, "cleared", NULL, f->cleared > 0 ? text_utc(f->cleared).s : NULL);
	output_text(out, "evidence", NULL, f->evidence);
	output_flag(out, "inferred", f->inferred);
	output_text(out, "cause", NULL, f->cause);
	output_flag(out, "cause_observed", f->cause_observed);
	output_text(out, "fix", NULL, f->fix);
	output_flag(out, "waived", f->waived);
	output_text(out, "waiver_reason", NULL, or_null(f->waiver_reason));
	output_text(out, "waiver_expires", NULL, or_null(f->waiver_expires));
	tell_finding(out, f);
}

void show_findings(struct output *out, const finding_list *findings)
{
	output_list(out, "findings");
	vec_for_each(finding, findings) {
		struct finding_record record = finding_record(finding);

		show_finding(out, &record);
	}
	output_list_end(out);
}

int view_findings(struct output *out, struct model *model)
{
	finding_list findings = { 0 };
	enum exit_code verdict;

	rules_evaluate(model, &findings);
	verdict = rules_verdict(model, &findings);
	if (!findings.n)
		output_line(
			out,
			verdict == EXIT_FINE ?
				"No findings." :
				"Cannot tell: nothing was found, but not everything can be seen.");

	show_findings(out, &findings);
	vec_free(&findings);

	show_map_source(out, model);
	if (!(model->s.tables.by_role[PS_ROLE_COMPUTE] & model->s.tables.hosted))
		output_line(out, "There is no compute plane, so no traffic counts as a GPU leak.");
	show_limits(out, model);
	return verdict;
}
